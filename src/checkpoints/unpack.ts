/** Copies a checkpoint from the store to a Computer. */

import { inParallel } from '../base/async.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import { CHECKPOINT_ENTRIES_MAX } from '../protocol/limits.js';
import { damaged } from '../stores/object-store.js';
import { inBatches } from '../workspace/batches.js';
import { TRANSFER_WIDTH } from '../workspace/sync/pass.js';
import type { StoredCheckpoint } from './checkpoint-store.js';
import { type Index, type Placed, sizeOf } from './tree-index.js';

/**
 * Git's lock files are skipped. The process that held a lock is not restored, so nothing would ever remove the file.
 */
const GIT_LOCK = /\/\.git\/.*\.lock$/;

export interface Unpacking {
  link: GuestLink;
  index: Index;
  checkpoint: StoredCheckpoint;
  excluded?: string[];
  signal?: AbortSignal;
}

/** Writes these directories of a checkpoint over what is there, and flushes them. */
export async function unpack({ link, index, checkpoint, excluded, signal }: Unpacking, tops: Placed[]): Promise<void> {
  const left = new Set(excluded);
  const directories: { path: string; mode: number }[] = [];
  // Many directories can share one listing, so a few listings from a hostile guest could expand to any number of files.
  const room = { entries: Math.min(checkpoint.entries, CHECKPOINT_ENTRIES_MAX), bytes: checkpoint.bytes };
  for (let level = tops, next: Placed[] = []; level.length > 0; [level, next] = [next, []]) {
    for (const entries of inBatches(level)) await link.call('tree.write', { entries }, { signal });
    for (const { path, mode } of level) directories.push({ path, mode });
    for await (const children of index.children(level)) {
      const files: Placed[] = [];
      for (const child of children)
        if (!left.has(child.path) && !GIT_LOCK.test(child.path))
          (child.type === 'directory' ? next : files).push(child);
      room.entries -= children.length;
      room.bytes -= files.reduce((sum, { size }) => sum + size, 0);
      if (room.entries < 0 || room.bytes < 0) throw damaged(`checkpoints/records/${checkpoint.checkpointId}.json`);
      await inParallel(inBatches(files, { sizeOf }), TRANSFER_WIDTH, async (entries) => {
        await link.call('tree.write', { entries }, { signal, upload: index.read('files', entries) });
      });
    }
  }
  // Children come first, since a parent's mode may deny access to them.
  await link.call('tree.seal', { directories: directories.reverse().filter(({ mode }) => mode !== 0o755) }, { signal });
}
