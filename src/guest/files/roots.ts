import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import type { GuestEvent } from '../../wire/calls.js';
import { HOME } from '../../wire/guest.js';
import { statOf } from './inspect.js';
import { flush } from './replace.js';
import { watchRoot } from './watcher.js';

/** Markers are kept outside the roots, so that a new root is an empty directory. */
const MARKERS = `${HOME}/.computerd/markers`;
export const STAGING = `${HOME}/.computerd/staging`;

/** Tells a directory from another that has taken its place, even one that was given the same inode. */
async function identityOf(directory: string): Promise<string | undefined> {
  const stats = await statOf(directory);
  return stats?.isDirectory() ? `${stats.ino}:${stats.birthtimeNs}` : undefined;
}

function markerFile(mount: string): string {
  return join(MARKERS, createHash('sha256').update(mount).digest('hex'));
}

/** The durable roots that the host has opened: their markers and their watchers. */
export class Roots {
  readonly #open = new Map<string, { identity: string; stopWatching: () => Promise<void> }>();
  readonly #report: (event: GuestEvent) => void;

  constructor(report: (event: GuestEvent) => void) {
    this.#report = report;
    rmSync(STAGING, { recursive: true, force: true });
  }

  /** Resolves to the root's marker. */
  async open(mount: string): Promise<string | null> {
    const directory = join(HOME, mount);
    await Promise.all([directory, MARKERS, STAGING].map((path) => mkdir(path, { recursive: true })));
    const identity = await identityOf(directory);
    if (!identity || (await realpath(directory)) !== directory) {
      throw new ComputerError(
        'provider-failure',
        `${directory} is reached through a link, and links are not followed.`,
      );
    }
    const previous = this.#open.get(mount);
    if (previous?.identity !== identity) {
      await previous?.stopWatching();
      this.#open.set(mount, { identity, stopWatching: watchRoot(directory, mount, this.#report) });
    }
    const [marked, marker] = (await readFile(markerFile(mount), 'utf8').catch(ignoring('ENOENT')))?.split(' ') ?? [];
    return marked === identity && marker ? marker : null;
  }

  async mark(mount: string, marker: string): Promise<void> {
    await this.directoryOf(mount);
    const staged = join(STAGING, marker);
    await writeFile(staged, `${this.#open.get(mount)?.identity} ${marker}`);
    await flush(staged);
    await rename(staged, markerFile(mount));
    await flush(MARKERS);
  }

  /** Throws if the root is no longer the directory that was opened, since its files would then look deleted. */
  async directoryOf(mount: string): Promise<string> {
    const directory = join(HOME, mount);
    const identity = await identityOf(directory);
    if (identity && identity === this.#open.get(mount)?.identity) return directory;
    throw new ComputerError('conflict', 'The root was replaced during the sync.');
  }
}
