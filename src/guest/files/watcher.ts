import { join } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { GuestEvent } from '../../wire/calls.js';
import { parentOf, relativePath } from '../../wire/files.js';
import { Hints } from './hints.js';
import type { IsIgnored } from './ignore-rules.js';
import { peek } from './inspect.js';

/** A matcher remembers its answers, so it is replaced after this many. */
const MATCHES_MAX = 10_000;

/** Node puts this character into a file name that is not valid UTF-8. The resulting name matches no file. */
const REPLACEMENT_CHARACTER = '\ufffd';

interface WatcherOptions {
  directory: string;
  mount: string;
  matcher(): IsIgnored;
  report(event: GuestEvent): void;
  onChange(): void;
}

/** Reports paths that may have changed. They are only hints: a full scan finds whatever is missed. */
export class RootWatcher {
  readonly ready: Promise<unknown>;
  problem?: string;
  #stopWaiting = () => {};
  readonly #watcher: FSWatcher;
  readonly #hints: Hints;

  constructor({ directory, mount, matcher, report, onChange }: WatcherOptions) {
    this.#hints = new Hints(directory, (paths) => report({ type: 'files-changed', mount, paths }));
    const inside = (absolute: string) =>
      `${absolute}/`.startsWith(`${directory}/`) ? absolute.slice(directory.length + 1) : undefined;
    let [matches, asked] = [matcher(), 0];
    const isIgnored: IsIgnored = (path, isDirectory) => {
      if (++asked % MATCHES_MAX === 0) matches = matcher();
      return matches(path, isDirectory);
    };
    const hint = (absolute: string) => {
      let path = inside(absolute);
      if (path === undefined || isIgnored(path, false)) return;
      while (path.includes(REPLACEMENT_CHARACTER)) path = parentOf(path);
      onChange();
      this.#hints.add(relativePath.safeParse(path).success ? path : '');
    };

    // chokidar watches only the directories, and changes to files are taken from its raw kernel events. Tracking files
    // would cost chokidar time and memory for each, and it drops changes that keep the same size and mtime.
    const directories = new Set<string>();
    this.#watcher = watch(directory, {
      ignoreInitial: true,
      followSymlinks: false,
      atomic: false,
      ignorePermissionErrors: true,
      ignored(absolute, stats) {
        const path = inside(absolute);
        if (!path || directories.has(absolute)) return false;
        if (!(stats ?? peek(absolute))?.isDirectory() || isIgnored(path, true)) return true;
        directories.add(absolute);
        return false;
      },
    })
      // Files may have been created in a new directory before its watch was set.
      .on('addDir', (path) => hint(path))
      .on('unlinkDir', (path) => directories.delete(path))
      .on('raw', (_, name, details) => {
        const { watchedPath } = details as { watchedPath?: string };
        if (watchedPath) hint(join(watchedPath, name ?? ''));
      });
    this.ready = new Promise<void>((resolve) => {
      this.#stopWaiting = resolve;
      this.#watcher
        .on('ready', () => {
          // Changes made while the watches were being set raised no event, so the whole root is reported.
          this.#hints.add('');
          onChange();
          resolve();
        })
        .on('error', (error) => {
          const problem = (codeOf(error) ?? messageOf(error)).slice(0, 256);
          if (!this.problem) report({ type: 'watcher-failed', problem });
          this.problem = problem;
          resolve();
        });
    });
  }

  close(): Promise<void> {
    this.#hints.close();
    this.#stopWaiting();
    return this.#watcher.close();
  }
}
