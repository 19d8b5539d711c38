import { basename, join } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { delay } from '../../base/async.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { GuestEvent } from '../../wire/calls.js';
import { parentOf, relativePath } from '../../wire/files.js';
import { Hints } from './hints.js';
import type { IgnoreRules, IsIgnored } from './ignore-rules.js';
import { peek } from './inspect.js';

/** A matcher remembers its answers, so it is replaced after this many. */
const MATCHES_MAX = 10_000;

/** Node puts this character into a file name that is not valid UTF-8. The resulting name matches no file. */
const REPLACEMENT_CHARACTER = '\ufffd';

/** After git has written an index, the ignored paths are checked against it this much later. */
const RECLAIM_MS = 100;

interface WatcherOptions {
  directory: string;
  mount: string;
  rules: IgnoreRules;
  report(event: GuestEvent): void;
  onChange(): void;
}

/** Reports paths that may have changed. They are only hints: a full scan finds whatever is missed. */
export class RootWatcher {
  readonly ready: Promise<unknown>;
  readonly hints: Hints;
  problem?: string;
  #stopWaiting = () => {};
  readonly #watcher: FSWatcher;
  #reclaiming?: NodeJS.Timeout;
  #lastRenameAt = -Infinity;
  /** For each caller of `shrinksWithin`, the paths that have appeared or vanished an odd number of times. */
  readonly #tallies = new Set<Set<string>>();

  constructor({ directory, mount, rules, report, onChange }: WatcherOptions) {
    this.hints = new Hints(directory, (changes) => report({ type: 'files-changed', mount, ...changes }));
    const inside = (absolute: string) =>
      `${absolute}/`.startsWith(`${directory}/`) ? absolute.slice(directory.length + 1) : undefined;
    let [matches, asked] = [rules.matcher(), 0];
    const isIgnored: IsIgnored = (path, isDirectory) => {
      if (++asked % MATCHES_MAX === 0) matches = rules.matcher();
      return matches(path, isDirectory);
    };
    const hint = (absolute: string) => {
      let path = inside(absolute);
      if (path === undefined || isIgnored(path, false)) return;
      while (path.includes(REPLACEMENT_CHARACTER)) path = parentOf(path);
      onChange();
      this.hints.add(relativePath.safeParse(path).success ? path : '');
      if (basename(path) === 'index') this.#reclaiming ??= setTimeout(reclaim, RECLAIM_MS);
    };
    const reclaim = () => {
      this.#reclaiming = undefined;
      for (const path of rules.reclaim()) {
        const absolute = join(directory, path);
        if (peek(absolute)?.isDirectory()) this.#watcher.add(absolute);
        hint(absolute);
      }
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
      .on('raw', (event, name, details) => {
        const { watchedPath } = details as { watchedPath?: string };
        if (!watchedPath) return;
        const absolute = join(watchedPath, name ?? '');
        hint(absolute);
        if (event !== 'rename') return;
        this.#lastRenameAt = performance.now();
        for (const tally of this.#tallies) if (!tally.delete(absolute)) tally.add(absolute);
      });
    this.ready = new Promise<void>((resolve) => {
      this.#stopWaiting = resolve;
      this.#watcher
        .on('ready', () => {
          // Changes made while the watches were being set raised no event, so the whole root is reported.
          this.hints.add('');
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

  /** Whether more paths vanish than appear in the given time. It does not wait if none has done either for that long. */
  async shrinksWithin(milliseconds: number, signal: AbortSignal): Promise<boolean> {
    if (performance.now() - this.#lastRenameAt > milliseconds) return false;
    const tally = new Set<string>();
    this.#tallies.add(tally);
    await delay(milliseconds, signal).finally(() => this.#tallies.delete(tally));
    return [...tally].filter((path) => !peek(path)).length > tally.size / 2;
  }

  close(): Promise<void> {
    clearTimeout(this.#reclaiming);
    this.hints.close();
    this.#stopWaiting();
    return this.#watcher.close();
  }
}
