/** Copies a checkpoint from the store to a Computer. */

import { inParallel } from '../base/async.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import { inBatches, sizeOf, TRANSFER_WIDTH } from '../content/batches.js';
import { readListings } from '../content/listings.js';
import type { ContentReader } from '../content/reader.js';
import { ComputerError } from '../protocol/errors.js';
import { CHECKPOINT_ENTRIES_MAX } from '../protocol/limits.js';
import type { Checkpoint } from '../protocol/methods/checkpoint.js';
import { HOME } from '../wire/guest.js';
import type { TreeEntry } from '../wire/trees.js';
import { HOME_FOLDERS } from '../workspace/layout-entries.js';

/** An entry, and its absolute path on a Computer. */
export type Placed = TreeEntry & { path: string };

/** Yields the entries of these directories, one batch of listings at a time. */
export async function* childrenOf(reader: ContentReader, directories: Placed[]): AsyncGenerator<Placed[]> {
  for await (const batch of readListings(reader, directories))
    yield batch.flatMap(([{ path }, entries]) => entries.map((entry) => ({ ...entry, path: `${path}/${entry.name}` })));
}

/**
 * Git's lock files are skipped. The process that held a lock is not restored, so nothing would ever remove the file.
 */
const GIT_LOCK = /\/\.git\/.*\.lock$/;

/**
 * A checkpoint has all of a home folder only if that was not a root yet, so the files may be nowhere else. They are
 * unpacked, and the sync adds them to the root. Where the store has another version, they become conflicts.
 */
function isWholeHomeFolder(entry: Placed): boolean {
  return !('isPartial' in entry) && HOME_FOLDERS.some(({ mount }) => entry.path === `${HOME}/${mount}`);
}

export interface Unpacking {
  link: GuestLink;
  reader: ContentReader;
  checkpoint: Checkpoint;
  excluded?: string[];
  signal?: AbortSignal;
}

/** Writes these directories of a checkpoint over what is there, and flushes them. */
export async function unpack({ link, reader, checkpoint, excluded, signal }: Unpacking, tops: Placed[]): Promise<void> {
  const left = new Set(excluded);
  const directories: { path: string; mode: number }[] = [];
  // Many directories can share one listing, so a few listings from a hostile guest could expand to any number of files.
  const room = { entries: Math.min(checkpoint.entries, CHECKPOINT_ENTRIES_MAX), bytes: checkpoint.bytes };
  for (let level = tops, next: Placed[] = []; level.length > 0; [level, next] = [next, []]) {
    for (const entries of inBatches(level)) await link.call('tree.write', { entries }, { signal });
    for (const { path, mode } of level) directories.push({ path, mode });
    for await (const children of childrenOf(reader, level)) {
      const files: Placed[] = [];
      for (const child of children)
        if ((!left.has(child.path) || isWholeHomeFolder(child)) && !GIT_LOCK.test(child.path))
          (child.type === 'directory' ? next : files).push(child);
      room.entries -= children.length;
      room.bytes -= files.reduce((sum, { size }) => sum + size, 0);
      if (room.entries < 0 || room.bytes < 0)
        throw new ComputerError('provider-failure', 'The checkpoint is damaged: it holds more than its record says.');
      await inParallel(inBatches(files, { sizeOf }), TRANSFER_WIDTH, async (entries) => {
        await link.call('tree.write', { entries }, { signal, upload: reader.batch(entries) });
      });
    }
  }
  // Children come first, since a parent's mode may deny access to them.
  await link.call('tree.seal', { directories: directories.reverse().filter(({ mode }) => mode !== 0o755) }, { signal });
}
