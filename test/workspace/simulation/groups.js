// Files that belong together: a database with its log, and a directory like git's.
import assert from 'node:assert/strict';
import { isWithin } from '../../../src/wire/files.js';
import { familyOf, Groups } from '../../../src/wire/groups.js';
import { entryOf } from '../../../src/workspace/stored/facts.js';

/** Each group's scopes, and the files that its program writes. */
const STORES = [
  { scopes: familyOf('db'), members: ['db', 'db-wal'] },
  { scopes: ['r/.git'], members: ['r/.git/head', 'r/.git/pack', 'r/.git/o/1', 'r/.git/o/2'] },
];

export const GROUPS = new Groups(STORES.map(({ scopes }) => scopes));

/** A group's files as text, from pairs of a path and its content. */
function stateOf(group, files) {
  const own = files.filter(([path, content]) => content?.type === 'file' && isWithin(path, new Set(group)));
  return `${group[0]}: ${own.map(([path, { hash }]) => `${path} ${hash.slice(0, 12)}`).sort()}`;
}

/** The state of each group in a directory. */
export function statesIn({ files }) {
  const contents = [...files].map(([path, { content }]) => [path, content]);
  return GROUPS.all.map((group) => stateOf(group, contents));
}

/** A program changes and deletes several members at once. The watcher reports only some of them. */
export function transaction(someBytes) {
  return (world, { directory, sync }) => {
    const { random } = world;
    const changed = random.pick(STORES).members.filter(() => random.chance(0.7));
    for (const path of changed) {
      if (random.chance(0.25)) directory.remove(path);
      else directory.put(path, someBytes(world));
    }
    directory.noteStates();
    return sync.hinted(changed.filter(() => random.chance(0.6)));
  };
}

/** After each entry of the journal, each group must be in a state that a Computer had at some instant. */
export function checkGroups({ machines, retention, seen }, catalogue) {
  // Once versions have expired, the journal no longer shows the states in between.
  if (retention.versionsMax !== Infinity) return;
  const real = new Set(machines.flatMap(({ directory }) => [...directory.groupStates]));
  const versions = [...catalogue.versions.values()];
  const entries = new Map(versions.map(({ generationId }) => [entryOf(generationId), []]));
  for (const version of versions) entries.get(entryOf(version.generationId)).push(version);
  const stored = new Map();
  for (const entry of entries.values()) {
    const changes = entry.filter(({ conflict }) => !conflict);
    for (const { path, content } of changes) stored.set(path, content);
    for (const group of GROUPS.all) {
      const state = stateOf(group, [...stored]);
      assert(real.has(state), `the store held a mixed state of a group, ${state}`);
      if (changes.filter(({ path }) => GROUPS.of(path) === group).length > 1) seen.groupEntries++;
    }
  }
}
