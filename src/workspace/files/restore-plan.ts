/** Works out the changes that bring a file, a folder or a root back to a past time. */
import type { Expired } from '../../protocol/methods/workspace.js';
import type { Writer } from '../../protocol/roots.js';
import { ancestorsOf, parentOf, sameContent } from '../../wire/files.js';
import { familyOf, leadersByName } from '../../wire/groups.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Change } from '../stored/changes.js';
import type { Version } from '../stored/facts.js';
import { Decline } from './answers.js';
import { conflictAt, NEW_DIRECTORY, requireEntryRoom } from './edits.js';
import { keptWithin } from './kept-paths.js';
import { Past, requireWhole } from './past.js';

export interface Restore {
  at: string;
  path?: string;
  partial: boolean;
  writer: Writer;
}

export interface RestorePlan {
  /** In an order that keeps the tree sound at every step. */
  changes: Change[];
  /** The path that holds all the changes. It is above the restored path if that needs new parents. */
  top?: string;
  /** How much more of the quota the root takes afterwards. */
  growthBytes: number;
  /** The changes as a user counts them: a directory counts only if nothing directly inside it changes. */
  counted: Change[];
  expired?: Expired;
}

/** The other files of a database that is restored by the name of one file. */
export function companionsOf({ histories }: Catalogue, top: string | undefined): string[] {
  const isFile = (path: string) => histories.get(path)?.every(({ content }) => content?.type !== 'directory');
  return top !== undefined && isFile(top) ? familyOf(top).filter((path) => path !== top && isFile(path)) : [];
}

export function planRestore(catalogue: Catalogue, { at, path: top, partial, writer }: Restore): RestorePlan {
  const past = new Past(catalogue, at);
  if (top !== undefined && !catalogue.at(top) && !past.at(top))
    throw new Decline('not-found', `Nothing is stored at ${JSON.stringify(top)}, now or at that time.`);
  const removals: Change[] = [];
  const writes = new Map<string, Change>();
  const write = ({ path, content, modifiedAtMs, writtenAt }: Version) =>
    writes.set(path, { path, content, modifiedAtMs: modifiedAtMs ?? Date.parse(writtenAt), writer });

  const makeDirectory = (path: string) => {
    const current = catalogue.at(path)?.content;
    if (path === '' || writes.has(path) || current?.type === 'directory') return;
    if (current && top?.startsWith(`${path}/`))
      throw conflictAt(catalogue, path, `is now a ${current.type}, not a directory. Restore or delete it first`);
    makeDirectory(parentOf(path));
    const found = past.at(path);
    if (typeof found === 'object') write(found);
    else writes.set(path, { path, content: NEW_DIRECTORY, writer });
  };

  const paths = [...keptWithin(catalogue, top), ...companionsOf(catalogue, top)];
  const unknown = paths.filter((path) => past.at(path) === 'expired');
  // Half of a database or a repository from another time would damage it, so it is skipped whole.
  const leaderOf = leadersByName((path) => catalogue.histories.has(path));
  const skipped = new Set(unknown.map(leaderOf));
  for (const path of paths) {
    const [found, current] = [past.at(path), catalogue.at(path)];
    if (found === 'expired' || sameContent(found?.content, current?.content)) continue;
    if (skipped.size > 0 && skipped.has(leaderOf(path))) unknown.push(path);
    else if (!found) removals.push({ path, writer });
    else {
      makeDirectory(parentOf(path));
      write(found);
    }
  }
  const expired = past.expiredIn(top ?? '', unknown);
  requireWhole(expired, partial);

  const changes = [...removals.reverse(), ...writes.values()];
  requireEntryRoom(catalogue, [...writes.keys()].filter((path) => !catalogue.at(path)).length - removals.length);
  const currentAt = (path: string) => catalogue.at(path)?.content;
  const parents = new Set(changes.map(({ path }) => parentOf(path)));
  return {
    changes,
    top: ancestorsOf(top ?? '').find((above) => writes.has(above)) ?? top,
    growthBytes: changes.reduce(
      (sum, { path, content }) => sum + (content?.size ?? 0) - (currentAt(path)?.size ?? 0),
      0,
    ),
    counted: changes.filter(
      ({ path, content }) => (content ?? currentAt(path))?.type !== 'directory' || !parents.has(path),
    ),
    expired,
  };
}
