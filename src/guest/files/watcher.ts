import { relative } from 'node:path';
import { watch } from 'chokidar';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { SECOND_MS } from '../../protocol/limits.js';
import { type GuestEvent, HINTS_MAX } from '../../wire/calls.js';
import { relativePath } from '../../wire/files.js';

/** A path is reported once it has been quiet this long, so that a file is not stored at every stage of its writing. */
const QUIET_MS = 100;

/** A path that is never quiet is reported this often. */
const HOLD_MS_MAX = 10 * SECOND_MS;

/** Each version is stored whole, so a large file that keeps growing is reported no faster than this. */
const BYTES_PER_MS = 100;

/** Reports paths that may have changed. They are only hints: a full scan finds whatever is missed. */
export function watchRoot(directory: string, mount: string, report: (event: GuestEvent) => void): () => Promise<void> {
  const held = new Map<string, { first: number; last: number; size: number }>();
  const resting = new Map<string, number>();
  let timer: NodeJS.Timeout | undefined;
  const release = () => {
    const now = performance.now();
    const paths: string[] = [];
    let next = Infinity;
    for (const [path, until] of resting) if (until <= now) resting.delete(path);
    for (const [path, { first, last, size }] of held) {
      const due = Math.max(Math.min(last + QUIET_MS, first + HOLD_MS_MAX), resting.get(path) ?? 0);
      if (due > now) next = Math.min(next, due);
      else {
        paths.push(path);
        held.delete(path);
        resting.set(path, now + size / BYTES_PER_MS);
      }
    }
    if (paths.length > 0) report({ type: 'files-changed', mount, paths });
    timer = next === Infinity ? undefined : setTimeout(release, Math.min(QUIET_MS, Math.max(next - now, QUIET_MS / 4)));
  };
  const hint = (absolute: string, size = 0) => {
    const inside = relative(directory, absolute);
    // The empty path stands for the whole root.
    const path = held.size < HINTS_MAX - 1 && relativePath.safeParse(inside).success ? inside : '';
    const now = performance.now();
    held.set(path, { first: held.get(path)?.first ?? now, last: now, size: path === '' ? 0 : size });
    // A deletion stores nothing, and so need not wait.
    if (size === 0) resting.delete(path);
    timer ??= setTimeout(release, QUIET_MS);
  };

  let failed = false;
  const watcher = watch(directory, {
    ignoreInitial: true,
    followSymlinks: false,
    atomic: false,
    alwaysStat: true,
    ignorePermissionErrors: true,
  })
    .on('all', (_, path, stats) => hint(path, stats?.isFile() ? stats.size : 0))
    // What changed while the watches were being set raised no event.
    .on('ready', () => hint(directory))
    .on('error', (error) => {
      if (!failed) report({ type: 'watcher-failed', problem: (codeOf(error) ?? messageOf(error)).slice(0, 256) });
      failed = true;
    });
  return () => {
    clearTimeout(timer);
    return watcher.close();
  };
}
