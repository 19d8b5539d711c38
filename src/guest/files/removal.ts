/**
 * `rm -rf` removes a root's files before the root itself. Until the directory goes, that looks like a deletion of those
 * files. So no deletion is stored while the removing is still going on.
 */
import { resolve } from 'node:path';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { decodeName } from '../../wire/names.js';
import { programOf, readProc, userProcesses } from '../processes/tree.js';
import type { OpenRoot } from './roots.js';
import { linkOf } from './writers.js';

/** The root must not shrink for this long, and for a little longer with each path that is to be deleted. */
const CALM_MS_MIN = 100;
const CALM_MS_PER_PATH = 5;
const CALM_MS_MAX = SECOND_MS;

const LOOKS_MAX = 3;

/** If the removing outlasts those looks, the whole root is reported again after this long. */
const RETRY_MS = 2 * SECOND_MS;

/** Resolves to whether files have stopped being removed from the root. `count` of them are known to be gone. */
export async function awaitCalm(root: OpenRoot, count: number, signal: AbortSignal): Promise<boolean> {
  const calmMs = Math.min(CALM_MS_MIN + count * CALM_MS_PER_PATH, CALM_MS_MAX);
  for (let look = 0; look < LOOKS_MAX; look++) {
    if (isBeingRemoved(root.directory)) await delay(calmMs, signal);
    else if (!(await root.watcher?.shrinksWithin(calmMs, signal))) return true;
  }
  root.hints?.add('', RETRY_MS);
  return false;
}

/** Finds an `rm` of the directory even if it stands still, as it does during a takeover, or if nothing is watched. */
function isBeingRemoved(directory: string): boolean {
  return userProcesses().some(({ pid }) => {
    if (programOf(pid) !== 'rm') return false;
    const [, ...words] = decodeName(Buffer.from(readProc(pid, 'cmdline'), 'latin1')).split('\0');
    const cwd = linkOf(pid, 'cwd');
    return words.some((word) => word !== '' && `${directory}/`.startsWith(`${resolve(cwd, word)}/`));
  });
}
