/** Imported before Playwright, which looks for signs of its platform as it loads. What it may not see is not there. */
import fs from 'node:fs';

const { existsSync } = fs;

fs.existsSync = (path) => {
  try {
    return existsSync(path);
  } catch {
    return false;
  }
};
