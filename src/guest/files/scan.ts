import { accessSync, type BigIntStats, chmodSync, constants, readdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { type CallItem, type CallParams, FILE_BATCH_MAX } from '../../wire/calls.js';
import { ancestorsOf, childOf, isWithin, type Obstacle, parentOf } from '../../wire/files.js';
import { isTransient } from '../../wire/groups.js';
import { decodeName, onDisk } from '../../wire/names.js';
import type { IsIgnored } from './ignore-rules.js';
import { modeOf, peek, presenceIn, stampOf, statOf, takeTurns, typeOf, unreadable } from './inspect.js';
import { unlocking } from './replace.js';
import type { OpenRoot } from './roots.js';

type Batch = CallItem<'root.scan'>;
type Finding = { path: string; stats: BigIntStats } | Obstacle;

interface Walk {
  directory: string;
  readOnly: boolean;
  isIgnored: IsIgnored;
}

/**
 * Nothing may block the restore of a read-only root. So unreadable entries are made readable, and special files, such
 * as FIFOs, are removed.
 */
function clearWay(absolute: string): void {
  const stats = statOf(absolute);
  if (!stats) return;
  const needed = stats.isDirectory() ? 0o500 : 0o400;
  if (!typeOf(stats)) unlocking(absolute, () => unlinkSync(onDisk(absolute)));
  else if ((modeOf(stats) & needed) !== needed) chmodSync(onDisk(absolute), modeOf(stats) | needed);
}

/** Visits `levels` levels below the path too. An ancestor of a scope has -1, and is never ignored. */
function* visit(walk: Walk, path: string, levels: number): Generator<Finding> {
  const absolute = path === '' ? walk.directory : `${walk.directory}/${path}`;
  try {
    if (walk.readOnly) clearWay(absolute);
    const stats = statOf(absolute);
    if (!stats) return;
    if (!walk.readOnly && stats.isFile() && isTransient(path, presenceIn(walk.directory))) return;
    if (levels >= 0 && walk.isIgnored(path, stats.isDirectory()))
      return yield { path, reason: 'ignored', detail: 'it is ignored' };
    if (!typeOf(stats)) return yield { path, reason: 'special', detail: 'it is a FIFO, a socket or a device' };
    // An unreadable directory is reported as an obstacle. If its mode were stored, nothing could be restored into it.
    if (stats.isDirectory()) accessSync(onDisk(absolute), constants.R_OK | constants.X_OK);
    if (path !== '') yield { path, stats };
    if (levels <= 0 || !stats.isDirectory()) return;
    for (const name of readdirSync(onDisk(absolute), 'buffer'))
      yield* visit(walk, childOf(path, decodeName(name)), levels - 1);
  } catch (error) {
    yield* unreadable(path, error);
  }
}

/** Widens each scope to its first ancestor that is no longer a directory, and drops scopes that lie inside another. */
function widen(root: string, scopes: string[]): string[] {
  const isDirectory = (path: string) => peek(join(root, path))?.isDirectory();
  const widened = new Set(scopes.map((scope) => ancestorsOf(scope).find((above) => !isDirectory(above)) ?? scope));
  return [...widened].filter((scope) => scope === '' || !isWithin(parentOf(scope), widened));
}

/** Finds what is in the scopes, and the directories above them. Paths in `kept` are never ignored. */
export function walk(
  { directory, readOnly, rules }: OpenRoot,
  wanted: string[],
  kept: ReadonlySet<string>,
): { scopes: string[]; findings: Iterable<Finding> } {
  const matches = rules.matcher();
  const isIgnored: IsIgnored = (path, isDirectory) => !kept.has(path) && matches(path, isDirectory);
  const how = { directory, readOnly, isIgnored };
  const scopes = widen(directory, wanted);
  function* findings() {
    for (const ancestor of new Set(scopes.flatMap(ancestorsOf))) yield* visit(how, ancestor, -1);
    for (const scope of scopes) yield* visit(how, scope, Infinity);
  }
  return { scopes, findings: findings() };
}

/** Finds a directory and its own entries. */
export function walkEntries({ directory, readOnly }: OpenRoot, path: string, isIgnored: IsIgnored): Iterable<Finding> {
  return visit({ directory, readOnly, isIgnored }, path, 1);
}

export async function scan(
  root: OpenRoot,
  wanted: CallParams<'root.scan'>,
  emit: (batch: Batch) => Promise<void>,
): Promise<string[]> {
  const { scopes, findings } = walk(root, wanted.scopes, new Set(wanted.kept));
  root.hints?.forget(scopes);
  await emitFindings(findings, emit, (path) => root.watcher?.watches.ensure(path));
  return scopes;
}

export async function emitFindings(
  findings: Iterable<Finding>,
  emit: (batch: Batch, isLast: boolean) => Promise<void>,
  onDirectory?: (path: string) => void,
): Promise<void> {
  let batch: Batch = { entries: [], obstacles: [] };
  let count = 0;
  for (const finding of findings) {
    if ('reason' in finding) batch.obstacles.push(finding);
    else batch.entries.push({ path: finding.path, stamp: stampOf(finding.stats) });
    if ('stats' in finding && finding.stats.isDirectory()) onDirectory?.(finding.path);
    await takeTurns();
    if (++count % FILE_BATCH_MAX !== 0) continue;
    await emit(batch, false);
    batch = { entries: [], obstacles: [] };
  }
  await emit(batch, true);
}
