/**
 * Copies a checkpoint from a Computer to the store. It descends only into directories that differ from an earlier
 * checkpoint's, so the cost follows the size of the change.
 */

import { inParallel } from '../base/async.js';
import { ByteReader } from '../base/byte-reader.js';
import { type GuestLink, trust, unintelligible } from '../computers/link/guest-link.js';
import { inBatches, sizeOf, TRANSFER_WIDTH } from '../content/batches.js';
import { fetchFiles, type Source } from '../content/fetch.js';
import { readListings } from '../content/listings.js';
import type { ContentReader } from '../content/reader.js';
import type { Upload } from '../content/upload.js';
import { ComputerError, ignoring } from '../protocol/errors.js';
import { CHECKPOINT_ENTRIES_MAX } from '../protocol/limits.js';
import { type Address, sizeOfAll } from '../wire/chunks.js';
import { decodeListing, LISTING_BYTES_MAX, TOPS, type TreeEntry } from '../wire/trees.js';
import type { Placed } from './unpack.js';

export type Tops = Record<keyof typeof TOPS, TreeEntry>;

/** Where a checkpoint's bytes go. */
export interface Destination {
  upload: Upload;
  reader: ContentReader;
  /** An earlier checkpoint, which is not collected during the capture. */
  base?: Tops;
  /** Throws if this many more bytes do not fit. */
  admit(bytes: number): Promise<void>;
}

/** An entry, and what the base has at its path. */
type Compared = Placed & { before?: TreeEntry };

const identityOf = ({ type, hash, size, chunks }: TreeEntry) => `${type === 'directory'} ${hash} ${size} ${chunks}`;

export async function captureTree(
  link: GuestLink,
  destination: Destination,
  scan: Tops,
  signal?: AbortSignal,
): Promise<void> {
  const seen = new Set<string>();
  const isNew = (entry: Compared) => {
    const identity = identityOf(entry);
    if (entry.size === 0 || seen.has(identity) || (entry.before && identityOf(entry.before) === identity)) return false;
    if (seen.add(identity).size > CHECKPOINT_ENTRIES_MAX + Object.keys(TOPS).length) throw unintelligible('tree.list');
    if (entry.type !== 'directory' || entry.size <= LISTING_BYTES_MAX) return true;
    throw new ComputerError('limit-exceeded', `${quoted(entry)} has too many entries for a checkpoint.`);
  };
  const source: Source = {
    async *read(files) {
      await destination.admit(sizeOfAll(files));
      yield* link.stream('tree.read', { files }, { signal });
    },
    cut: (file) => link.stream('tree.cut', { file }, { signal }),
  };

  let level: Compared[] = [
    { ...scan.home, path: TOPS.home, before: destination.base?.home },
    { ...scan.workspace, path: TOPS.workspace, before: destination.base?.workspace },
  ];
  while (level.length > 0) {
    const batches = inBatches(level.filter(isNew), { sizeOf });
    level = [];
    for (const batch of batches) {
      const listings = link.stream('tree.list', { paths: batch.map(({ path }) => path) }, { signal });
      const files: Compared[] = [];
      for (const child of await storeListings(destination, batch, listings))
        (child.type === 'directory' ? level : files).push(child);
      await inParallel(inBatches(files.filter(isNew), { sizeOf }), TRANSFER_WIDTH, async (some) => {
        const addresses = await fetchFiles(destination.upload, source, some);
        for (const file of some) requireSame(file, addresses.get(file.hash));
      });
    }
  }
}

/** Resolves to the entries of these directories. */
async function storeListings(
  { upload, reader, admit }: Destination,
  directories: Compared[],
  listings: AsyncIterable<Uint8Array>,
): Promise<Compared[]> {
  const earlier = await entriesBefore(reader, directories);
  await admit(sizeOfAll(directories));
  const [received, children] = [new ByteReader(listings), [] as Compared[]];
  try {
    for (const directory of directories) {
      const bytes = await received.read(directory.size);
      requireSame(directory, await upload.addBytes(bytes));
      for (const entry of trust('tree.list', () => decodeListing(bytes))) {
        const path = `${directory.path}/${entry.name}`;
        children.push({ ...entry, path, before: earlier.get(path) });
      }
    }
    return children;
  } finally {
    await received.close();
  }
}

/** What the base has in these directories, by path. A damaged base only means that more is compared. */
async function entriesBefore(reader: ContentReader, directories: Compared[]): Promise<Map<string, TreeEntry>> {
  const found = new Map<string, TreeEntry>();
  const wanted = directories.flatMap(({ before, path }) => (before?.type === 'directory' ? { ...before, path } : []));
  try {
    for await (const batch of readListings(reader, wanted))
      for (const [{ path }, entries] of batch) for (const entry of entries) found.set(`${path}/${entry.name}`, entry);
  } catch (error) {
    ignoring('provider-failure')(error);
  }
  return found;
}

/** The guest's hashes are unverified until its bytes have been hashed here. */
function requireSame(entry: Placed, stored: Address | undefined): void {
  if (stored?.hash === entry.hash && stored.size === entry.size && stored.chunks === entry.chunks) return;
  throw new ComputerError('conflict', `${quoted(entry)} keeps changing, so no checkpoint was made.`, {
    reason: 'files_changing',
  });
}

function quoted({ path }: Placed): string {
  return JSON.stringify(path.slice(0, 1024));
}
