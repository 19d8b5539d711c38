/** Finds out what the Computer has. The guest hashes only the files whose stamp has changed. */

import { inBatches } from '../../content/batches.js';
import { CHANGED_MEANWHILE, type Content, isWithin, type Obstacle } from '../../wire/files.js';
import { familyOf, type Group, Groups } from '../../wire/groups.js';
import type { RootJournal } from '../stored/journal.js';
import type { Capture, Listing, LiveRoot } from './live-root.js';
import type { AgreedFile, SyncBase } from './sync-base.js';

export interface Reading {
  /** The subtrees that were read. They include all of each group that has changed. */
  scopes: string[];
  /** The sync base's files in those subtrees. */
  known: Map<string, AgreedFile>;
  computer: Map<string, Content>;
  /** The stamps and the modification times of the paths that were hashed. */
  stamps: Map<string, string | null>;
  times: Map<string, number>;
  obstacles: Obstacle[];
  /** The groups that have changed. Each was read at one instant. */
  groups: Groups;
}

interface Sources {
  root: LiveRoot;
  syncBase: SyncBase;
  journal: RootJournal;
  /** Paths that changed under an earlier read. The guest reads them from a copy. */
  restless: ReadonlySet<string>;
}

export async function read({ root, syncBase, journal, restless }: Sources, listing: Listing): Promise<Reading> {
  const { scopes, entries, obstacles } = listing;
  const known = syncBase.load(scopes);
  const reading: Reading = {
    ...{ scopes, known, obstacles, groups: new Groups() },
    ...{ computer: new Map(), stamps: new Map(), times: new Map() },
  };
  const changed = takeUnchanged(reading, entries);
  const [present, blocked] = [new Set(changed), new Set(obstacles.map(({ path }) => path))];
  // A scope that neither side has may be what held its group back, so the guest is asked about that too.
  for (const path of new Set([...known.keys(), ...scopes.filter(Boolean)]))
    if (!reading.computer.has(path) && !present.has(path) && !isWithin(path, blocked)) changed.push(path);

  // Only the store knows of a log that has just been deleted. It must go in the same entry as its database's change.
  const hasLog = (path: string) => familyOf(path).some((member) => member !== path && journal.catalogue.at(member));
  const found: Group[] = [];
  for (const batch of inBatches(changed)) {
    const paths = batch.filter((path) => !reading.groups.of(path));
    if (paths.length === 0) continue;
    const described = await root.describe(
      paths,
      paths.filter((path) => restless.has(path) || hasLog(path)),
    );
    takeDescribed(reading, described.entries);
    obstacles.push(...described.obstacles);
    found.push(...described.groups);
    if (described.groups.length > 0) reading.groups = new Groups(found);
  }
  if (found.length === 0) return reading;

  // Whatever the scan saw of these groups, it did not see at one instant.
  const { groups } = reading;
  for (const tree of [reading.computer, reading.stamps, reading.times])
    for (const path of tree.keys()) if (groups.of(path)) tree.delete(path);
  reading.obstacles = obstacles.filter(({ path }) => !groups.of(path));
  for (const group of groups.all) {
    const own = syncBase.load(group);
    for (const [path, file] of own) known.set(path, file);
    const stamps = [...own].map(([path, { stamp }]) => ({ path, stamp }));
    const captured = await root.capture(
      group,
      stamps,
      [...restless].filter((path) => path !== '' && groups.of(path) === group),
    );
    takeCapture(reading, group, captured);
  }
  return reading;
}

function takeCapture(reading: Reading, group: Group, { entries, described, obstacles }: Capture): void {
  for (const scope of group) reading.scopes.push(scope);
  for (const obstacle of obstacles) reading.obstacles.push(obstacle);
  takeDescribed(reading, described);
  for (const path of takeUnchanged(reading, entries))
    reading.obstacles.push({ path, reason: 'busy', detail: CHANGED_MEANWHILE });
}

/** Returns the other paths. */
function takeUnchanged({ known, computer }: Reading, entries: Listing['entries']): string[] {
  const changed: string[] = [];
  for (const { path, stamp } of entries) {
    const file = known.get(path);
    if (stamp !== null && file?.stamp === stamp) computer.set(path, file.content);
    else changed.push(path);
  }
  return changed;
}

function takeDescribed({ computer, stamps, times }: Reading, entries: Capture['described']): void {
  for (const { path, stamp, content, modifiedAtMs } of entries) {
    computer.set(path, content);
    stamps.set(path, stamp);
    if (content.type !== 'directory') times.set(path, modifiedAtMs);
  }
}
