import { type BigIntStats, constants, rmSync } from 'node:fs';
import { copyFile, open } from 'node:fs/promises';
import { join } from 'node:path';
import { onDisk } from '../../wire/names.js';
import { fingerprintOf } from './inspect.js';
import { stagingPath } from './staging.js';

interface Copy {
  location: string;
  /** The file's fingerprint before it was copied. While the file still has it, the copy is exact. */
  fingerprint: string;
  tookMs: number;
}

/** Copies of one root's files in the staging area. Until they are dropped, the host is given a copy for its file. */
export class Copies {
  readonly #directory: string;
  readonly #copies = new Map<string, Copy>();

  constructor(directory: string) {
    this.#directory = directory;
  }

  get(path: string): Copy | undefined {
    return this.#copies.get(path);
  }

  /** Where to read the bytes of a path. */
  locate(path: string): string {
    return this.#copies.get(path)?.location ?? join(this.#directory, path);
  }

  async make(path: string, stats: BigIntStats): Promise<void> {
    this.drop([path]);
    const [location, startedAt] = [stagingPath(), performance.now()];
    // Given the path, `copyFile` would follow a link or wait on a FIFO that has just taken the file's place.
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    const file = await open(onDisk(join(this.#directory, path)), flags);
    try {
      if (!(await file.stat()).isFile()) return;
      await copyFile(`/proc/self/fd/${file.fd}`, location, constants.COPYFILE_FICLONE);
      this.#copies.set(path, { location, fingerprint: fingerprintOf(stats), tookMs: performance.now() - startedAt });
    } finally {
      await file.close();
    }
  }

  /** Without `paths`, drops all. */
  drop(paths: Iterable<string> = this.#copies.keys()): void {
    for (const path of paths) {
      const copy = this.#copies.get(path);
      if (copy) rmSync(copy.location, { force: true });
      this.#copies.delete(path);
    }
  }
}
