/** Finds what has changed in a tree, from the times of its files. It reads no file. */
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import { CHECKPOINT_ENTRIES_MAX } from '../../protocol/limits.js';
import type { Content } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { TOPS, type TreeEntry } from '../../wire/trees.js';
import { modifiedAtMsOf, statOf, takeTurns, typeOf, UNSETTLED_MS } from '../files/inspect.js';
import { mappedInodes } from '../files/writers.js';
import { changedAtOf, reaching } from './access.js';

/** A walk considers yielding only once per this many entries, since that check costs as much as an unchanged file. */
const ENTRIES_PER_TURN = 128;

/** What a walk found at a path. A later walk keeps the same object for as long as nothing at or below the path changes. */
export interface Found {
  type: Content['type'];
  ino: number;
  mode: number;
  size: number;
  mtimeMs: number;
  /** `mtimeMs` is good for comparisons, but is rounded. This is exact, cut down to whole microseconds. */
  modifiedAtMs?: number;
  /** Null if the file could change without getting new times. */
  ctimeMs: number | null;
  /** A directory's, in the order of its listing. */
  children?: Map<string, Found>;
  /** The FIFOs and sockets directly in a directory. */
  skipped?: number;
  isPartial?: boolean;
  /** The file had been found before, and has changed since. */
  isRewritten?: boolean;
  /** Set once it has been hashed. */
  entry?: TreeEntry;
}

/** By the path of each top. */
export type Tree = Map<string, Found>;

/** The paths that belong in a checkpoint: all but those in `excluded`, and inside those only the `included`. */
export class Selection {
  readonly excluded: Set<string>;
  /** For each ancestor of an included path, the names that lead to such paths. */
  readonly ways = new Map<string, Set<string>>();
  readonly included: Set<string>;

  constructor({ excluded, included }: { excluded: string[]; included: string[] }) {
    this.excluded = new Set(excluded);
    this.included = new Set(included);
    for (const path of included)
      for (let child = path, parent = dirname(path); parent !== '/'; [child, parent] = [parent, dirname(parent)])
        this.ways.set(parent, (this.ways.get(parent) ?? new Set()).add(child.slice(parent.length + 1)));
  }
}

interface Walk {
  selection: Selection;
  signal: AbortSignal;
  only?: Set<string>;
  mapped: Set<number>;
  changed: Set<string>;
  entries: number;
}

/**
 * Resolves to the tree as it is now, and to the directories at or below which it differs from `before`. With
 * `only`, any other directory that `before` has is taken to be unchanged.
 */
export async function walk(
  before: Tree,
  options: Pick<Walk, 'selection' | 'signal' | 'only'>,
): Promise<{ tree: Tree; changed: Set<string> }> {
  const mapped = new Set([...(await mappedInodes())].map(Number));
  const state: Walk = { ...options, mapped, changed: new Set(), entries: 0 };
  const tree: Tree = new Map();
  for (const top of Object.values(TOPS))
    tree.set(top, await directory(state, top, lstatSync(top), before.get(top), false));
  return { tree, changed: state.changed };
}

async function directory(
  state: Walk,
  path: string,
  { ino, mode, mtimeMs }: Stats,
  before: Found | undefined,
  isPartial: boolean,
): Promise<Found> {
  const { selection, only } = state;
  if (before?.children && only && !only.has(path)) return before;
  const children = new Map<string, Found>();
  let [skipped, isSame] = [0, true];
  for (const name of isPartial ? [...(selection.ways.get(path) ?? [])].sort() : namesIn(path)) {
    const [child, known] = [`${path}/${name}`, before?.children?.get(name)];
    const isLeftOut = isPartial ? !selection.included.has(child) : selection.excluded.has(child);
    if (isLeftOut && !selection.ways.has(child)) continue;
    const stats = look(path, child, () => lstatSync(onDisk(child), { throwIfNoEntry: false }));
    const type = stats && typeOf(stats);
    if (stats && !type) skipped++;
    if (!stats || !type || (isLeftOut && type !== 'directory')) continue;
    const now =
      type === 'directory'
        ? await directory(state, child, stats, known, isLeftOut)
        : leaf(state, child, type, stats, known);
    children.set(name, now);
    isSame &&= now === known;
    if (++state.entries % ENTRIES_PER_TURN === 0) await pause(state);
  }
  // The times of these say nothing about the checkpoint's files, and would make an unchanged tree look new.
  const isTimeless = isPartial || Object.values(TOPS).includes(path);
  const time = isTimeless ? 0 : mtimeMs;
  const now = { mode: isPartial ? 0o755 : mode & 0o777, mtimeMs: time, skipped, isPartial };
  isSame &&= children.size === before?.children?.size && before.mode === now.mode && before.mtimeMs === time;
  if (isSame && before?.skipped === skipped && before.isPartial === isPartial) return before;
  state.changed.add(path);
  return {
    type: 'directory',
    ino,
    size: 0,
    ctimeMs: null,
    children,
    ...now,
    modifiedAtMs: isTimeless ? undefined : timeOf(path),
  };
}

function leaf({ mapped }: Walk, path: string, type: Content['type'], stats: Stats, known: Found | undefined): Found {
  const { ino, mode, size, mtimeMs } = stats;
  const ctimeMs = changedAtOf(stats);
  if (known?.ctimeMs === ctimeMs && known.mtimeMs === mtimeMs && known.ino === ino) return known;
  const isSettled = Date.now() - ctimeMs >= UNSETTLED_MS && !mapped.has(ino);
  const times = { mtimeMs, ctimeMs: isSettled ? ctimeMs : null, modifiedAtMs: timeOf(path) };
  return { type, ino, mode: mode & 0o777, size, ...times, isRewritten: known !== undefined };
}

/** Exact times make a walk much slower, so they are asked for only where something has changed. */
function timeOf(path: string): number | undefined {
  const stats = look(dirname(path), path, () => statOf(path));
  return stats && modifiedAtMsOf(stats);
}

function pause({ entries, signal }: Walk): Promise<void> {
  signal.throwIfAborted();
  if (entries <= CHECKPOINT_ENTRIES_MAX) return takeTurns();
  throw new ComputerError(
    'limit-exceeded',
    `A checkpoint holds at most ${CHECKPOINT_ENTRIES_MAX} files and directories.`,
  );
}

/** Decoding a name from its bytes is several times slower, so it is done only for names that are not plain ASCII. */
function namesIn(path: string): string[] {
  const names = look(path, path, () => readdirSync(onDisk(path), 'latin1')) ?? [];
  return names.map((name) => (/[\x80-\xff]/.test(name) ? decodeName(Buffer.from(name, 'latin1')) : name)).sort();
}

/** Undefined if `path` has just been removed. */
function look<T>(directory: string, path: string, work: () => T): T | undefined {
  try {
    return reaching(directory, work);
  } catch (error) {
    if (hasChanged(error)) return undefined;
    throw unreadable(path, error);
  }
}

/** Whether the error comes of a path that was removed or replaced after it had been found. */
export function hasChanged(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'EINVAL'].includes(codeOf(error) ?? '');
}

export function unreadable(path: string, error: unknown): unknown {
  if (error instanceof ComputerError) return error;
  return new ComputerError(
    'conflict',
    `${JSON.stringify(path.slice(0, 1024))} cannot be read (${codeOf(error)}), so no checkpoint was made.`,
    { reason: hasChanged(error) ? 'files_changing' : 'unreadable', hint: 'Make it readable, or remove it.' },
  );
}
