import { lstatSync } from 'node:fs';
import { basename } from 'node:path';
import { Mutex } from '../../base/async.js';
import { KiB, MiB } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import { type Address, chunkOf, decodeChunks, type HashedFile, listOf } from '../../wire/chunks.js';
import { cutBytes, UNCUT_BYTES_MAX } from '../../wire/cutting.js';
import { ancestorsOf, hashOf } from '../../wire/files.js';
import { onDisk } from '../../wire/names.js';
import { encodeListing, TOPS, type TreeEntry } from '../../wire/trees.js';
import type { DiskGuard } from '../files/disk-guard.js';
import { contentOf, takeTurns } from '../files/inspect.js';
import { cutOf } from '../files/read.js';
import type { Freezer } from '../processes/freezer.js';
import { opening } from './access.js';
import { Copies } from './copies.js';
import { loadTree, saveTree } from './saved-tree.js';
import { type Found, hasChanged, Selection, type Tree, unreadable, walk } from './walk.js';

/** A live scan tries this often to freeze for only the directories that are changing. Then it freezes for a whole walk. */
const SHORT_FREEZES_MAX = 3;

/** Opening a file costs about as much as hashing this many bytes. */
const FILE_COST_BYTES = 16 * KiB;

/** The tree is saved on the volume once the next guest would have this much to hash again. */
const UNSAVED_BYTES_MAX = 16 * MiB;

export interface Tools {
  freezer: Freezer;
  disk: DiskGuard;
}

/** Hashes the Computer's files. It remembers its last scan, and reads only what has changed since. */
export class Scanner {
  readonly copies = new Copies();
  readonly #tools: Tools;
  /** A scan that was cancelled may still be running. */
  readonly #mutex = new Mutex();
  #tree?: Tree;
  #unsavedBytes = 0;

  constructor(tools: Tools) {
    this.#tools = tools;
  }

  scan({ isLive, ...paths }: CallParams<'tree.scan'>, signal: AbortSignal): Promise<CallResult<'tree.scan'>> {
    return this.#mutex.run(async () => {
      const options = { selection: new Selection(paths), signal };
      this.copies.clear();
      this.#tree = (await walk(this.#tree ?? (await loadTree()), options)).tree;
      if (isLive) this.#tree = await this.#atOneMoment(this.#tree, options);
      const totals = { entries: -this.#tree.size, bytes: 0, skipped: 0 };
      const entryAt = (path: string) => this.#entryOf(path, this.#find(path) as Found, signal);
      const tops = { home: await entryAt(TOPS.home), workspace: await entryAt(TOPS.workspace) };
      for (const top of this.#tree.values()) count(top, totals);
      return { ...tops, ...totals };
    });
  }

  /** Only hashes that the store has are saved. A wrong one, as after a power cut, could otherwise fail every checkpoint. */
  finish({ isStored }: CallParams<'tree.finish'>): Promise<void> {
    return this.#mutex.run(async () => {
      this.copies.clear();
      if (!isStored || !this.#tree || this.#unsavedBytes < UNSAVED_BYTES_MAX) return;
      await saveTree(this.#tree);
      this.#unsavedBytes = 0;
    });
  }

  listingOf(path: string): Buffer {
    return encodeListing([...(this.#find(path)?.children?.values() ?? [])].flatMap(({ entry }) => entry ?? []));
  }

  cutOf(file: HashedFile, signal: AbortSignal): Promise<Buffer> {
    const path = this.copies.sourceOf(file.path);
    return opening(path, () => cutOf('/', { ...file, path }, signal));
  }

  #find(path: string): Found | undefined {
    let found: Found | undefined;
    for (const step of [...ancestorsOf(path), path])
      found = this.#tree?.get(step) ?? found?.children?.get(basename(step));
    return found;
  }

  /**
   * The tree as it was at one moment, although programs run. If two walks agree, nothing needs to be frozen. Otherwise
   * programs are frozen while the changing directories are walked and their changed files copied. A further walk then
   * proves that the other directories had not changed.
   */
  async #atOneMoment(first: Tree, options: { selection: Selection; signal: AbortSignal }): Promise<Tree> {
    const { signal } = options;
    await this.#hashAhead(unhashedIn(first), signal);
    let { tree, changed: changing } = await walk(first, options);
    for (let round = 0; changing.size > 0; round++) {
      this.copies.clear();
      await this.#hashAhead(
        unhashedIn(tree).filter(([, { isRewritten }]) => !isRewritten),
        signal,
      );
      const bytes = unhashedIn(tree).reduce((sum, [, { size }]) => sum + size, 0);
      if (!(await this.#tools.disk.hasRoomFor(bytes)))
        throw new ComputerError('limit-exceeded', 'The disk has no room for a copy of the files that keep changing.', {
          reason: 'disk_full',
        });
      const only = round < SHORT_FREEZES_MAX ? changing : undefined;
      const still = await this.#tools.freezer.during(async () => {
        const found = await walk(tree, { ...options, only });
        await this.copies.make(
          unhashedIn(found.tree).filter(([, { type }]) => type === 'file'),
          signal,
        );
        return found;
      }, signal);
      if (!only) return still.tree;
      const seen = new Set([...changing, ...still.changed]);
      const later = await walk(still.tree, options);
      if ([...later.changed].every((path) => seen.has(path))) return still.tree;
      [tree, changing] = [later.tree, new Set([...seen, ...later.changed])];
    }
    return tree;
  }

  /** A file that changes meanwhile gets new times, so the next walk drops its hash. */
  async #hashAhead(leaves: [string, Found][], signal: AbortSignal): Promise<void> {
    for (const [path, found] of leaves)
      await this.#hash(path, found, signal).catch((error: unknown) => {
        if (!hasChanged(error)) throw unreadable(path, error);
      });
  }

  async #entryOf(path: string, found: Found, signal: AbortSignal): Promise<TreeEntry> {
    if (found.entry) return found.entry;
    if (!found.children)
      return this.#hash(path, found, signal).catch((error) => Promise.reject(unreadable(path, error)));
    const entries: TreeEntry[] = [];
    for (const [name, child] of found.children)
      entries.push(child.entry ?? (await this.#entryOf(`${path}/${name}`, child, signal)));
    const listing = encodeListing(entries);
    const chunks = listing.length > UNCUT_BYTES_MAX ? listOf(cutBytes(listing).map(chunkOf)).top : undefined;
    return note(path, found, { hash: hashOf(listing), size: listing.length, chunks });
  }

  async #hash(path: string, found: Found, signal: AbortSignal): Promise<TreeEntry> {
    const source = this.copies.sourceOf(path);
    const read = () => contentOf(source, lstatSync(onDisk(source), { bigint: true }), signal);
    const { type, hash, size } = await opening(source, read);
    if (type !== found.type) throw Object.assign(new Error('It was replaced.'), { code: 'ENOENT' });
    const cut = size > UNCUT_BYTES_MAX && (await this.cutOf({ path, hash, size }, signal));
    this.#unsavedBytes += size + FILE_COST_BYTES;
    await takeTurns();
    return note(path, found, { hash, size, chunks: cut ? listOf(decodeChunks(cut)).top : undefined });
  }
}

function note(path: string, found: Found, address: Address): TreeEntry {
  found.entry = {
    name: basename(path),
    type: found.type,
    ...address,
    mode: found.mode,
    modifiedAtMs: found.modifiedAtMs,
    isPartial: found.isPartial || undefined,
  };
  return found.entry;
}

/** The files and links that are still to be hashed. */
function unhashedIn(tree: Tree, prefix = '', leaves: [string, Found][] = []): [string, Found][] {
  for (const [name, found] of tree) {
    if (found.entry) continue;
    if (found.children) unhashedIn(found.children, `${prefix}${name}/`, leaves);
    else leaves.push([prefix + name, found]);
  }
  return leaves;
}

function count(
  { children, entry, skipped = 0 }: Found,
  totals: { entries: number; bytes: number; skipped: number },
): void {
  totals.entries++;
  totals.skipped += skipped;
  if (children) for (const child of children.values()) count(child, totals);
  else totals.bytes += entry?.size ?? 0;
}
