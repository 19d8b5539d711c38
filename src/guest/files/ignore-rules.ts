import { closeSync, constants, openSync, readSync } from 'node:fs';
import { join, relative } from 'node:path';
import ignore from 'ignore';
import { LRUCache } from 'lru-cache';
import { KiB } from '../../base/units.js';
import { isGitDirectory, scopesAround } from '../../wire/groups.js';
import { trackedIn } from './git-index.js';
import { presenceIn, statOf } from './inspect.js';

/** At the top of a root, in the syntax of `.gitignore`. Its rules come after the operator's, and so can undo them. */
const IGNORE_FILE = '.computerdignore';

/** The rest of a longer file is not read. */
const IGNORE_FILE_BYTES_MAX = 64 * KiB;

/** If git begins to track an ignored path that has been forgotten, only a full scan finds that out. */
const REMEMBERED_PATHS_MAX = 1000;

export type IsIgnored = (path: string, isDirectory: boolean) => boolean;

export function readRules(root: string, defaults: string[]): string {
  const rules = defaults.join('\n');
  const path = join(root, IGNORE_FILE);
  try {
    if (!statOf(path)?.isFile()) return rules;
    const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const buffer = Buffer.allocUnsafe(IGNORE_FILE_BYTES_MAX);
      return `${rules}\n${new TextDecoder().decode(buffer.subarray(0, readSync(file, buffer)))}`;
    } finally {
      closeSync(file);
    }
  } catch {
    // The scan reports a file that cannot be read.
    return rules;
  }
}

/** The ignore rules of one root. They never apply to a git directory, nor to what git tracks. */
export class IgnoreRules {
  readonly #directory: string;
  /** The paths that were last found to be ignored. */
  readonly #leftOut = new LRUCache<string, true>({ max: REMEMBERED_PATHS_MAX });

  constructor(
    directory: string,
    readonly text: string,
  ) {
    this.#directory = directory;
  }

  /** The matcher caches every answer, so a long-lived matcher would grow without bound. */
  matcher(): IsIgnored {
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(this.text);
    return (path, isDirectory) => {
      if (path === '' || path === IGNORE_FILE || !matcher.ignores(isDirectory ? `${path}/` : path)) return false;
      if (this.#belongsToGit(path)) return false;
      this.#leftOut.set(path, true);
      return true;
    };
  }

  /** The paths that were left out, but that git has begun to track since. */
  reclaim(): string[] {
    const paths = [...this.#leftOut.keys()].filter((path) => this.#belongsToGit(path));
    for (const path of paths) this.#leftOut.delete(path);
    return paths;
  }

  #belongsToGit(path: string): boolean {
    const has = presenceIn(this.#directory);
    const isTrackedFrom = (top: string) => trackedIn(join(this.#directory, top))?.has(relative(`/${top}`, `/${path}`));
    return scopesAround(path).some((top) => isGitDirectory(top, has) || isTrackedFrom(top));
  }
}
