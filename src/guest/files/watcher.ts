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

/** Reports paths that may have changed. They are only hints: a full scan finds whatever is missed. */
export function watchRoot(directory: string, mount: string, report: (event: GuestEvent) => void): () => Promise<void> {
  const held = new Map<string, { first: number; last: number }>();
  let timer: NodeJS.Timeout | undefined;
  const release = () => {
    const now = performance.now();
    const paths = [...held]
      .filter(([, { first, last }]) => now - last >= QUIET_MS || now - first >= HOLD_MS_MAX)
      .map(([path]) => path);
    for (const path of paths) held.delete(path);
    if (paths.length > 0) report({ type: 'files-changed', mount, paths });
    timer = held.size > 0 ? setTimeout(release, QUIET_MS / 4) : undefined;
  };
  const hint = (absolute: string) => {
    const inside = relative(directory, absolute);
    // The empty path stands for the whole root.
    const path = held.size < HINTS_MAX - 1 && relativePath.safeParse(inside).success ? inside : '';
    const now = performance.now();
    held.set(path, { first: held.get(path)?.first ?? now, last: now });
    timer ??= setTimeout(release, QUIET_MS / 4);
  };

  let failed = false;
  const watcher = watch(directory, {
    ignoreInitial: true,
    followSymlinks: false,
    atomic: false,
    ignorePermissionErrors: true,
  })
    .on('all', (_, path) => hint(path))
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
