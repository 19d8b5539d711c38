/** Moves the unsynced paths that a checkpoint has brought into their roots, once the sync has restored those. */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import { SECOND_MS } from '../../base/units.js';
import { ignoring } from '../../protocol/errors.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { GRAFTS, type Graft, graft } from '../../wire/trees.js';
import { contentOf, modeOf, peek, statOf, takeTurns } from '../files/inspect.js';
import { unlocking } from '../files/replace.js';
import { reaching } from './access.js';

const PLAN = `${GRAFTS}/plan.json`;

const run = promisify(execFile);

export function planGrafts(grafts: Graft[]): Promise<void> {
  return writeFile(PLAN, JSON.stringify(grafts), { flush: true });
}

/** Resolves to whether no graft is left. A graft that was made has no source any more, so this may be repeated. */
export async function makeGrafts(unreadyMounts: string[], signal: AbortSignal): Promise<boolean> {
  const plan = await readFile(PLAN, 'utf8').catch(ignoring('ENOENT'));
  const grafts = z.array(graft).parse(JSON.parse(plan ?? '[]'));
  const ready = grafts.filter(({ mount }) => !unreadyMounts.includes(mount));
  for (const one of ready) {
    if (await hasPlace(one, signal)) move(one);
    await takeTurns();
  }
  if (ready.length < grafts.length) return false;
  await run('chmod', ['-R', 'u+rwX', GRAFTS]).catch(() => {});
  await rm(GRAFTS, { recursive: true, force: true });
  return true;
}

/** No directory is made for a graft, since that would bring back one that was deleted. */
async function hasPlace({ from, to, replaces, replacesUpToMs }: Graft, signal: AbortSignal): Promise<boolean> {
  const [parent, present] = [dirname(to), peek(to)];
  if (!peek(parent)?.isDirectory() || decodeName(realpathSync.native(onDisk(parent), 'buffer')) !== parent)
    return false;
  if (present && from && replacesUpToMs !== undefined) return clear(from, to, replacesUpToMs);
  return !present || (replaces !== undefined && (await contentOf(to, present, signal)).hash === replaces);
}

/** Moves the directory `to` aside, unless `from` has taken its place already, or a program has since written in it. */
async function clear(from: string, to: string, upToMs: number): Promise<boolean> {
  if (!reaching(dirname(from), () => statOf(from))) return false;
  const newer = await run('find', [
    to,
    '!',
    '-type',
    'd',
    '-newermt',
    `@${upToMs / SECOND_MS}`,
    '-print',
    '-quit',
  ]).catch(() => undefined);
  if (newer?.stdout !== '') return false;
  move({ from: to, to: `${GRAFTS}/${randomUUID()}` });
  return true;
}

function move({ from, to }: Pick<Graft, 'from' | 'to'>): void {
  if (!from) {
    unlocking(to, () => rmSync(onDisk(to), { force: true }));
    return;
  }
  const stats = reaching(dirname(from), () => statOf(from));
  if (!stats) return;
  // A directory gets a new parent only if it is writable itself.
  const isClosed = stats.isDirectory() && !(modeOf(stats) & 0o200);
  reaching(dirname(from), () => {
    if (isClosed) chmodSync(onDisk(from), 0o700);
    unlocking(from, () => unlocking(to, () => renameSync(onDisk(from), onDisk(to))));
  });
  if (isClosed) chmodSync(onDisk(to), modeOf(stats));
}
