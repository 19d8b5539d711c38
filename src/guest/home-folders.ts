/** `~/Desktop`, `~/Documents` and `~/Downloads`. Their files are synced like those of any root. */
import { lstatSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOME } from '../wire/guest.js';

const USER_DIRS = `XDG_DESKTOP_DIR="$HOME/Desktop"
XDG_DOCUMENTS_DIR="$HOME/Documents"
XDG_DOWNLOAD_DIR="$HOME/Downloads"
`;

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

/** A root must be a directory. So a link or a file in a folder's place is renamed, such as to `Downloads.1`. */
export function makeWayFor(mounts: string[]): void {
  for (const path of mounts.map((mount) => join(HOME, mount))) {
    if (entryAt(path)?.isDirectory() !== false) continue;
    let copy = 1;
    while (entryAt(`${path}.${copy}`)) copy++;
    renameSync(path, `${path}.${copy}`);
  }
}

/** Without this file, GTK's choosers do not offer the folders, and its applications save in the home directory. */
export function announceFolders(): void {
  try {
    mkdirSync(join(HOME, '.config'), { recursive: true });
    writeFileSync(join(HOME, '.config/user-dirs.dirs'), USER_DIRS, { flag: 'wx' });
  } catch {
    // The User's own file stays, and a full volume must not keep a desktop from opening.
  }
}
