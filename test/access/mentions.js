import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The files below `directory` that hold the word. */
export function filesWith(word, directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== 'lock')
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => readFileSync(path).includes(word));
}
