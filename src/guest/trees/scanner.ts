import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import { CHECKPOINT_ENTRIES_MAX } from '../../protocol/limits.js';
import type { CallResult } from '../../wire/calls.js';
import { chunkOf, decodeChunks, listOf } from '../../wire/chunks.js';
import { cutBytes, UNCUT_BYTES_MAX } from '../../wire/cutting.js';
import { hashOf } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { encodeListing, TOPS, type TreeEntry } from '../../wire/trees.js';
import { contentOf, statOf, takeTurns, typeOf, UNSETTLED_MS } from '../files/inspect.js';
import { cutOf } from '../files/read.js';
import { mappedInodes } from '../files/writers.js';

/** The scan considers yielding only once per this many entries, since that check costs as much as an unchanged file. */
const ENTRIES_PER_TURN = 128;

/** A cached entry, which is valid for as long as the file has this inode and these times. */
interface Known extends Pick<Stats, 'ino' | 'mtimeMs' | 'ctimeMs'> {
  entry: TreeEntry;
}

interface Directory {
  entry: TreeEntry;
  /** In the listing's order. */
  children: Map<string, Known>;
}

interface Scan {
  excluded: Set<string>;
  mapped: Set<number>;
  signal: AbortSignal;
  found: Map<string, Directory>;
  totals: { entries: number; bytes: number; skipped: number };
}

/** Hashes the Computer's files. It remembers its last scan, and reads only what has changed since. */
export class Scanner {
  #directories = new Map<string, Directory>();

  async scan(excluded: string[], signal: AbortSignal): Promise<CallResult<'tree.scan'>> {
    const mapped = new Set([...(await mappedInodes())].map(Number));
    const totals = { entries: 0, bytes: 0, skipped: 0 };
    const scan: Scan = { excluded: new Set(excluded), mapped, signal, found: new Map(), totals };
    const top = (path: string) => this.#directory(scan, path, lstatSync(path));
    const tops = { home: await top(TOPS.home), workspace: await top(TOPS.workspace) };
    this.#directories = scan.found;
    return { ...tops, ...totals };
  }

  listingOf(path: string): Buffer {
    return listingOf(this.#directories.get(path)?.children ?? new Map());
  }

  async #directory(scan: Scan, path: string, { mode }: Stats): Promise<TreeEntry> {
    const before = this.#directories.get(path);
    const children = new Map<string, Known>();
    let isSame = before?.entry.mode === (mode & 0o777);
    for (const name of namesIn(path)) {
      const child = `${path}/${name}`;
      if (scan.excluded.has(child)) continue;
      const known = before?.children.get(name);
      const stats = look(child, () => lstatSync(onDisk(child), { throwIfNoEntry: false }));
      if (stats && !typeOf(stats)) scan.totals.skipped++;
      if (!stats || !typeOf(stats)) continue;
      const now = known && isUnchanged(known, stats) ? known : await this.#child(scan, child, name, stats);
      if (!now) continue;
      children.set(name, now);
      isSame &&= now.entry === known?.entry;
      if (!stats.isDirectory()) scan.totals.bytes += now.entry.size;
      if (++scan.totals.entries % ENTRIES_PER_TURN === 0) await pause(scan);
    }
    const entry =
      before && isSame && children.size === before.children.size
        ? before.entry
        : entryOf(path, mode, listingOf(children));
    scan.found.set(path, { entry, children });
    return entry;
  }

  async #child(scan: Scan, path: string, name: string, stats: Stats): Promise<Known | undefined> {
    const { ino, mtimeMs, ctimeMs } = stats;
    if (stats.isDirectory())
      return { ino, mtimeMs, ctimeMs: Number.NaN, entry: await this.#directory(scan, path, stats) };
    const isSettled = Date.now() - ctimeMs >= UNSETTLED_MS && !scan.mapped.has(ino);
    const exact = statOf(path);
    if (!exact) return undefined;
    const content = await contentOf(path, exact, scan.signal).catch((error: unknown) =>
      Promise.reject(unreadable(path, error)),
    );
    const cut = content.size > UNCUT_BYTES_MAX && (await cutOf('/', { ...content, path }, scan.signal));
    await takeTurns();
    return {
      ino,
      mtimeMs,
      ctimeMs: isSettled ? ctimeMs : Number.NaN,
      entry: {
        name,
        ...content,
        chunks: cut ? listOf(decodeChunks(cut)).top : undefined,
        modifiedAtMs: Math.round(mtimeMs),
      },
    };
  }
}

function isUnchanged({ ino, mtimeMs, ctimeMs }: Known, stats: Stats): boolean {
  return ctimeMs === stats.ctimeMs && mtimeMs === stats.mtimeMs && ino === stats.ino;
}

function pause({ totals, signal }: Scan): Promise<void> {
  signal.throwIfAborted();
  if (totals.entries <= CHECKPOINT_ENTRIES_MAX) return takeTurns();
  throw new ComputerError(
    'limit-exceeded',
    `A checkpoint holds at most ${CHECKPOINT_ENTRIES_MAX} files and directories.`,
  );
}

/** Decoding a name from its bytes is several times slower, so it is done only for names that are not plain ASCII. */
function namesIn(path: string): string[] {
  return look(path, () => {
    const names = readdirSync(onDisk(path), 'latin1');
    return names.map((name) => (/[\x80-\xff]/.test(name) ? decodeName(Buffer.from(name, 'latin1')) : name)).sort();
  });
}

function listingOf(children: Map<string, Known>): Buffer {
  return encodeListing([...children.values()].map(({ entry }) => entry));
}

function entryOf(path: string, mode: number, listing: Buffer): TreeEntry {
  const chunks = listing.length > UNCUT_BYTES_MAX ? listOf(cutBytes(listing).map(chunkOf)).top : undefined;
  return {
    name: basename(path),
    type: 'directory',
    hash: hashOf(listing),
    size: listing.length,
    mode: mode & 0o777,
    chunks,
  };
}

function look<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw unreadable(path, error);
  }
}

function unreadable(path: string, error: unknown): unknown {
  if (error instanceof ComputerError) return error;
  return new ComputerError(
    'conflict',
    `${JSON.stringify(path.slice(0, 1024))} cannot be read (${codeOf(error)}), so no checkpoint was made.`,
    {
      reason: codeOf(error) === 'ENOENT' ? 'files_changing' : 'unreadable',
      hint: 'Make it readable, or remove it.',
    },
  );
}
