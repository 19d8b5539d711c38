import { accessSync, type BigIntStats, chmodSync, constants, readdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { type CallItem, type CallParams, FILE_BATCH_MAX } from '../../wire/calls.js';
import { ancestorsOf, isWithin, type Obstacle, parentOf } from '../../wire/files.js';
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

function* visit(walk: Walk, path: string, deep: boolean): Generator<Finding> {
  const absolute = path === '' ? walk.directory : `${walk.directory}/${path}`;
  try {
    if (walk.readOnly) clearWay(absolute);
    const stats = statOf(absolute);
    if (!stats) return;
    if (!walk.readOnly && stats.isFile() && isTransient(path, presenceIn(walk.directory))) return;
    if (deep && walk.isIgnored(path, stats.isDirectory()))
      return yield { path, reason: 'ignored', detail: 'it is ignored' };
    if (!typeOf(stats)) return yield { path, reason: 'special', detail: 'it is a FIFO, a socket or a device' };
    // An unreadable directory is reported as an obstacle. If its mode were stored, nothing could be restored into it.
    if (stats.isDirectory()) accessSync(onDisk(absolute), constants.R_OK | constants.X_OK);
    if (path !== '') yield { path, stats };
    if (!deep || !stats.isDirectory()) return;
    for (const name of readdirSync(onDisk(absolute), 'buffer'))
      yield* visit(walk, path === '' ? decodeName(name) : `${path}/${decodeName(name)}`, true);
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
    for (const ancestor of new Set(scopes.flatMap(ancestorsOf))) yield* visit(how, ancestor, false);
    for (const scope of scopes) yield* visit(how, scope, true);
  }
  return { scopes, findings: findings() };
}

export async function scan(
  root: OpenRoot,
  wanted: CallParams<'root.scan'>,
  emit: (batch: Batch) => Promise<void>,
): Promise<string[]> {
  const { scopes, findings } = walk(root, wanted.scopes, new Set(wanted.kept));
  root.hints?.forget(scopes);
  let batch: Batch = { entries: [], obstacles: [] };
  let count = 0;
  for (const finding of findings) {
    if ('reason' in finding) batch.obstacles.push(finding);
    else batch.entries.push({ path: finding.path, stamp: stampOf(finding.stats) });
    await takeTurns();
    if (++count % FILE_BATCH_MAX !== 0) continue;
    await emit(batch);
    batch = { entries: [], obstacles: [] };
  }
  await emit(batch);
  return scopes;
}
