import type { BigIntStats } from 'node:fs';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { SECOND_MS } from '../../base/units.js';
import { type CallItem, type CallParams, FILE_BATCH_MAX } from '../../wire/calls.js';
import { CHANGED_MEANWHILE, listed, type Obstacle } from '../../wire/files.js';
import type { Call } from '../server.js';
import { hasGrown, isSame } from './describe.js';
import { contentOf, fingerprintOf, modifiedAtMsOf, peek, takeTurns, unreadable } from './inspect.js';
import { InstantFinder, type Tools, type View } from './instant.js';
import type { OpenRoot } from './roots.js';

/** After its writers were paused, the watcher leaves a group alone for at least this long. */
const REST_AFTER_PAUSE_MS = 2 * SECOND_MS;

type Batch = CallItem<'root.capture'>;

/** Lists a group, and hashes its changed files, as they were at one instant. */
export async function capture(
  root: OpenRoot,
  { scopes, restless, fileBytesMax }: CallParams<'root.capture'>,
  { upload, signal, emit }: Call<Batch>,
  tools: Tools,
): Promise<void> {
  const lines = (await text(upload)).split('\n').filter(Boolean);
  const stamps = lines.flatMap((line) => z.array(listed).parse(JSON.parse(line)));
  const known = new Map(stamps.map(({ path, stamp }) => [path, stamp]));
  const finder = new InstantFinder(root, { scopes, known, restless: new Set(restless), fileBytesMax }, tools);
  const batch: Batch = { entries: [], described: [], obstacles: [] };

  const work = async () => {
    root.hints?.forget(scopes);
    const view = await finder.find(signal);
    if (!view) {
      batch.obstacles = scopes.map((path) => ({ path, reason: 'busy', detail: finder.problem }));
      return;
    }
    batch.obstacles = view.obstacles;
    for (const [path, stats] of view.entries) {
      if (!finder.isChanged(view, path, stats)) batch.entries.push({ path, stamp: fingerprintOf(stats) });
      else {
        const read = await readAsOf(root, view, path, stats, signal);
        if ('reason' in read) batch.obstacles.push(read);
        else batch.described.push(read);
      }
      await takeTurns();
    }
  };
  const restMsMin = () => (finder.hasPaused ? REST_AFTER_PAUSE_MS : 0);
  await (root.hints ? root.hints.resting(scopes, work, restMsMin) : work());

  const next = <T>(items: T[]) => items.splice(0, FILE_BATCH_MAX);
  while (Object.values(batch).some(({ length }) => length > 0))
    await emit({ entries: next(batch.entries), described: next(batch.described), obstacles: next(batch.obstacles) });
}

/** A file without a copy is read where it is, which counts only if it still has the bytes that it had in the view. */
async function readAsOf(
  { copies, hints }: OpenRoot,
  { writers }: View,
  path: string,
  stats: BigIntStats,
  signal: AbortSignal,
): Promise<Batch['described'][number] | Obstacle> {
  const changed: Obstacle = { path, reason: 'busy', detail: CHANGED_MEANWHILE };
  try {
    const content = await contentOf(copies.locate(path), stats, signal);
    if (!copies.get(path) && !stats.isDirectory()) {
      const now = peek(copies.locate(path));
      if (!now || !(isSame(stats, now) || (hasGrown(stats, now) && writers.isAppendedTo(stats)))) return changed;
    }
    if (writers.isMapped(stats)) hints?.revisit(path);
    const stamp = writers.isMapped(stats) ? null : fingerprintOf(stats);
    return { path, content, stamp, modifiedAtMs: modifiedAtMsOf(stats) };
  } catch (error) {
    signal.throwIfAborted();
    return unreadable(path, error)[0] ?? changed;
  }
}
