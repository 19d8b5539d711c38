/**
 * The changes that may be written to a journal. A journal always holds a sound tree, which means that every existing
 * path has existing directories above it.
 */
import { randomBytes } from 'node:crypto';
import { ancestorsOf, type Content, parentOf } from '../../wire/files.js';
import type { Catalogue } from './catalogue.js';
import type { Version } from './facts.js';

export type Change = Omit<Version, 'is' | 'generationId' | 'writtenAt'>;

/**
 * Drops the changes that would make the tree unsound. Each is judged as if the accepted changes before it were applied.
 */
export function soundChanges(catalogue: Catalogue, changes: Change[]): Change[] {
  const changed = new Map<string, Content | undefined>();
  const filled = new Set<string>();
  const contentAt = (path: string) => (changed.has(path) ? changed.get(path) : catalogue.at(path)?.content);
  return changes.filter(({ path, content, conflict }) => {
    if (conflict) return true;
    if (content && ancestorsOf(path).some((above) => contentAt(above)?.type !== 'directory')) return false;
    if (content?.type !== 'directory' && (filled.has(path) || [...catalogue.childrenOf(path)].some(contentAt)))
      return false;
    changed.set(path, content);
    if (content) filled.add(parentOf(path));
    return true;
  });
}

/**
 * The versions get a time later than `latestMs`, whatever the clock says. So a time names exactly one state of the root,
 * and the millisecond before an entry names the state before that entry.
 */
export function versionsOf(changes: Change[], entry: number, latestMs = 0): Version[] {
  const writtenAt = new Date(Math.max(Date.now(), latestMs + 1)).toISOString();
  const batch = `${entry}-${randomBytes(8).toString('hex')}`;
  return changes.map((change, index) => ({ is: 'version', ...change, generationId: `${batch}-${index}`, writtenAt }));
}
