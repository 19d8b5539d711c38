/**
 * Copies a checkpoint from a Computer to the store. Only new directory listings are fetched, so the cost follows the
 * size of the change.
 */

import { inParallel } from '../base/async.js';
import { ByteReader } from '../base/byte-reader.js';
import { type GuestLink, trust, unintelligible } from '../computers/link/guest-link.js';
import { SMALL_BYTES_MAX } from '../content/blobs.js';
import { ComputerError, codeOf } from '../protocol/errors.js';
import { CHECKPOINT_ENTRIES_MAX } from '../protocol/limits.js';
import type { CallResult } from '../wire/calls.js';
import { hashOf } from '../wire/files.js';
import { LISTING_BYTES_MAX, TOPS } from '../wire/trees.js';
import { inBatches } from '../workspace/batches.js';
import { TRANSFER_WIDTH } from '../workspace/sync/pass.js';
import { childrenOf, type Index, type Kind, type Placed, sizeOf } from './tree-index.js';

export interface Capture {
  link: GuestLink;
  known: Index;
  added: Index;
  /** For all of the User's checkpoints together. */
  bytesMax: number;
  signal?: AbortSignal;
}

export async function captureTree(capture: Capture, excluded: string[]): Promise<CallResult<'tree.scan'>> {
  const { link, known, added, bytesMax, signal } = capture;
  const scan = await link.call('tree.scan', { excluded }, { signal });
  let [reserved, entries] = [known.bytes, 0];
  const seen = { files: new Set<string>(), listings: new Set<string>() };
  const isNew =
    (kind: Kind) =>
    ({ hash, size, path }: Placed) => {
      if (size === 0 || known[kind].has(hash) || seen[kind].has(hash)) return false;
      seen[kind].add(hash);
      reserved += size;
      if (reserved > bytesMax) throw noRoom(bytesMax);
      if (++entries > CHECKPOINT_ENTRIES_MAX + Object.keys(TOPS).length) throw unintelligible('tree.list');
      if (kind === 'files' || size <= LISTING_BYTES_MAX) return true;
      throw new ComputerError(
        'limit-exceeded',
        `${JSON.stringify(path.slice(0, 1024))} has too many entries for a checkpoint.`,
      );
    };

  let level: Placed[] = [
    { ...scan.home, path: TOPS.home },
    { ...scan.workspace, path: TOPS.workspace },
  ];
  while (level.length > 0) {
    const batches = inBatches(level.filter(isNew('listings')), { sizeOf });
    level = [];
    for (const batch of batches) {
      const listings = await received(
        batch,
        link.stream('tree.list', { paths: batch.map(({ path }) => path) }, { signal }),
      );
      added.note('listings', await added.blobs.putPack(listings, added.written));
      const files: Placed[] = [];
      for (const directory of batch)
        for (const child of trust('tree.list', () =>
          childrenOf(directory, listings.get(directory.hash) ?? new Uint8Array()),
        ))
          (child.type === 'directory' ? level : files).push(child);
      await inParallel(inBatches(files.filter(isNew('files')), { sizeOf }), TRANSFER_WIDTH, (some) =>
        storeFiles(capture, some),
      );
    }
  }
  return scan;
}

async function storeFiles({ link, added, signal }: Capture, batch: Placed[]): Promise<void> {
  const bytes = link.stream('tree.read', { files: batch.map(({ path, size }) => ({ path, size })) }, { signal });
  const [first] = batch;
  if (!first || first.size <= SMALL_BYTES_MAX)
    return added.note('files', await added.blobs.putPack(await received(batch, bytes), added.written));
  const place = await added.blobs
    .putStream(bytes, added.written, first)
    .catch((error: unknown) => Promise.reject(codeOf(error) === 'conflict' ? changing(first) : error));
  added.note('files', [place]);
}

/**
 * Reads a batch from the guest. The guest's hashes are unverified, so this hashes the bytes and throws on a mismatch.
 */
async function received(batch: Placed[], chunks: AsyncIterable<Uint8Array>): Promise<Map<string, Uint8Array>> {
  const [reader, contents] = [new ByteReader(chunks), new Map<string, Uint8Array>()];
  try {
    for (const entry of batch) {
      const bytes = await reader.read(entry.size);
      if (bytes.length !== entry.size || hashOf(bytes) !== entry.hash) throw changing(entry);
      contents.set(entry.hash, bytes);
    }
    return contents;
  } finally {
    await reader.close();
  }
}

function changing({ path }: Placed): ComputerError {
  return new ComputerError(
    'conflict',
    `${JSON.stringify(path.slice(0, 1024))} keeps changing, so no checkpoint was made.`,
    { reason: 'files_changing' },
  );
}

function noRoom(bytesMax: number): ComputerError {
  return new ComputerError('limit-exceeded', `The User's checkpoints would take more than ${bytesMax} bytes.`, {
    reason: 'quota',
    hint: 'Delete checkpoints or files, or raise `workspace.quotaBytes`.',
  });
}
