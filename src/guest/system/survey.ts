/** Walks the system directories, in a time that follows what has changed where the file system allows that. */
import { type Stats, statfsSync, statSync } from 'node:fs';
import { MINUTE_MS } from '../../base/units.js';
import { takeTurns } from '../files/inspect.js';
import { APT_SETTINGS, CHROMIUM_POLICY } from '../gateway/trust.js';
import { entriesIn, entryAt } from './files.js';
import { SCRIPTS } from './places.js';

/** dpkg's database is last, so an interrupted capture records no package without its files. */
const TOPS = ['/usr', '/etc', '/var'];

/** Ours, the engine's, or of no lasting value. */
const LEFT_OUT = new Set([
  ...[SCRIPTS, '/usr/bin/sudo', '/etc/hosts', '/etc/hostname', '/etc/resolv.conf', '/etc/mtab'],
  ...[CHROMIUM_POLICY, APT_SETTINGS],
  ...['/var/tmp', '/var/lib/xkb', '/var/lib/apt/lists', '/var/cache/apt'],
]);

/** Here only directories count, since programs fail without them. */
export const PASSING = /^\/var\/(log|cache(?!\/debconf))\//;

const OVERLAY = 0x794c7630;

export interface Survey {
  /** All that may have changed, with parents first. */
  entries: Map<string, Stats>;
  /** The directories that could not be read. */
  unread: string[];
}

export async function survey(): Promise<Survey> {
  const found: Survey = { entries: new Map(), unread: [] };
  // The first change below a directory makes an overlay copy that directory, which renews its ctime. So nothing has
  // changed below a directory that is older than the container.
  const imageMs = statfsSync('/').type === OVERLAY ? statSync('/').birthtimeMs - MINUTE_MS : 0;
  const visit = async (directory: string) => {
    const entries = entriesIn(directory);
    if (!entries) found.unread.push(directory);
    for (const entry of entries ?? []) {
      const path = `${directory}/${entry.name}`;
      const stats = LEFT_OUT.has(path) || (!entry.isDirectory() && PASSING.test(path)) ? undefined : entryAt(path);
      if (!stats || stats.ctimeMs < imageMs) continue;
      found.entries.set(path, stats);
      if (stats.isDirectory()) await visit(path);
    }
    await takeTurns();
  };
  for (const top of TOPS) if (entryAt(top)?.isDirectory()) await visit(top);
  return found;
}
