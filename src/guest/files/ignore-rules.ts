import { closeSync, constants, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import ignore from 'ignore';
import { KiB } from '../../base/units.js';
import { statOf } from './inspect.js';

/** At the top of a root, in the syntax of `.gitignore`. Its rules come after the operator's, and so can undo them. */
const IGNORE_FILE = '.computerdignore';

/** The rest of a longer file is not read. */
const IGNORE_FILE_BYTES_MAX = 64 * KiB;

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

/** The matcher caches every answer, so a long-lived matcher would grow without bound. */
export function matcherOf(rules: string): IsIgnored {
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(rules);
  return (path, isDirectory) => path !== '' && path !== IGNORE_FILE && matcher.ignores(isDirectory ? `${path}/` : path);
}
