import { basename, join } from 'node:path';
import { delay } from '../../base/async.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { GuestEvent } from '../../wire/calls.js';
import { relativePath } from '../../wire/files.js';
import { Hints } from './hints.js';
import type { IgnoreRules, IsIgnored } from './ignore-rules.js';
import { peek } from './inspect.js';
import { Watches } from './watches.js';

/** A matcher remembers its answers, so it is replaced after this many. */
const MATCHES_MAX = 10_000;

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
  readonly hints: Hints;
  problem?: string;
  readonly watches: Watches;
  readonly #directory: string;
  #reclaiming?: NodeJS.Timeout;
  #lastRenameAt = -Infinity;
  /** For each caller of `shrinksWithin`, the paths that have appeared or vanished an odd number of times. */
  readonly #tallies = new Set<Set<string>>();

  constructor({ directory, mount, rules, report, onChange }: WatcherOptions) {
    this.#directory = directory;
    this.hints = new Hints(directory, (changes) => report({ type: 'files-changed', mount, ...changes }));
    let [matches, asked] = [rules.matcher(), 0];
    const isIgnored: IsIgnored = (path, isDirectory) => {
      if (++asked % MATCHES_MAX === 0) matches = rules.matcher();
      return matches(path, isDirectory);
    };
    const hint = (path: string) => {
      if (isIgnored(path, false)) return;
      onChange();
      this.hints.add(relativePath.safeParse(path).success ? path : '');
      if (basename(path) === 'index') this.#reclaiming ??= setTimeout(reclaim, RECLAIM_MS);
    };
    const reclaim = () => {
      this.#reclaiming = undefined;
      for (const path of rules.reclaim()) hint(path);
    };
    this.watches = new Watches(directory, {
      isIgnored: (path) => isIgnored(path, true),
      onWatched: hint,
      onEvent: (path, isRename) => {
        hint(path);
        if (!isRename) return;
        this.#lastRenameAt = performance.now();
        for (const tally of this.#tallies) if (!tally.delete(path)) tally.add(path);
      },
      onError: (error) => {
        const problem = (codeOf(error) ?? messageOf(error)).slice(0, 256);
        if (!this.problem) report({ type: 'watcher-failed', problem });
        this.problem = problem;
      },
    });
  }

  /** Whether more paths vanish than appear in the given time. It does not wait if none has done either for that long. */
  async shrinksWithin(milliseconds: number, signal: AbortSignal): Promise<boolean> {
    if (performance.now() - this.#lastRenameAt > milliseconds) return false;
    const tally = new Set<string>();
    this.#tallies.add(tally);
    await delay(milliseconds, signal).finally(() => this.#tallies.delete(tally));
    return [...tally].filter((path) => !peek(join(this.#directory, path))).length > tally.size / 2;
  }

  close(): void {
    clearTimeout(this.#reclaiming);
    this.hints.close();
    this.watches.close();
  }
}
