/**
 * Playwright probes files to detect its platform as it loads, and the permission model makes those probes throw. This
 * module is imported first, and reports a forbidden path as missing.
 */
import fs from 'node:fs';

const { existsSync } = fs;

fs.existsSync = (path) => {
  try {
    return existsSync(path);
  } catch {
    return false;
  }
};
