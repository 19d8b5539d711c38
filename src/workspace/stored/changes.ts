/** What may be written to a journal. It always holds a sound tree: all that exists lies in directories that exist. */
import { randomBytes } from 'node:crypto';
import { ancestorsOf, type Content, parentOf } from '../../wire/files.js';
import type { Catalogue } from './catalogue.js';
import type { Version } from './page.js';

export type Change = Omit<Version, 'is' | 'generationId' | 'writtenAt'>;

/** Those of the changes that keep the tree sound, each after the ones before it. */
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

export function versionsOf(changes: Change[], entry: number): Version[] {
  const writtenAt = new Date().toISOString();
  const batch = `${entry}-${randomBytes(8).toString('hex')}`;
  return changes.map((change, index) => ({ is: 'version', ...change, generationId: `${batch}-${index}`, writtenAt }));
}
