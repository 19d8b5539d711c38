import { chmodSync, constants, copyFileSync, mkdirSync, rmSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { onDisk } from '../../wire/names.js';
import { READ_BYTES, takeTurns } from '../files/inspect.js';
import { STAGING } from '../files/staging.js';
import { isLocked, opening } from './access.js';
import { type Found, unreadable } from './walk.js';

const COPIES = `${STAGING}/checkpoint`;

/** Copies of the files that were changing at a checkpoint's moment. They are hashed and sent while programs go on. */
export class Copies {
  readonly #byPath = new Map<string, string>();

  /** Where to read what `path` held at the checkpoint's moment. */
  sourceOf(path: string): string {
    return this.#byPath.get(path) ?? path;
  }

  async make(files: [path: string, found: Found][], signal: AbortSignal): Promise<void> {
    mkdirSync(COPIES, { recursive: true });
    for (const [path, { size }] of files) {
      signal.throwIfAborted();
      const copy = `${COPIES}/${this.#byPath.size}`;
      const copying = [onDisk(path), copy, constants.COPYFILE_FICLONE] as const;
      try {
        if (size > READ_BYTES && !isLocked(path)) await copyFile(...copying);
        else opening(path, () => copyFileSync(...copying));
        chmodSync(copy, 0o600);
      } catch (error) {
        throw unreadable(path, error);
      }
      this.#byPath.set(path, copy);
      await takeTurns();
    }
  }

  clear(): void {
    this.#byPath.clear();
    rmSync(COPIES, { recursive: true, force: true });
  }
}
