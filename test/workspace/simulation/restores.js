// Restores, checked against copies of the tree that were taken while it was current.
import assert from 'node:assert/strict';
import { isWithin } from '../../../src/wire/files.js';
import { isoOf, Past } from '../../../src/workspace/files/past.js';
import { restore } from '../../../src/workspace/files/restores.js';
import { SyncReport } from '../../../src/workspace/sync/sync-report.js';
import { catalogueOf } from './checks.js';
import { layout, ROOTS, USER } from './machine.js';

const treeOf = (catalogue) => new Map(catalogue.sortedPaths.map((path) => [path, catalogue.at(path).content]));

export function rememberMoment({ moments, random }, { user }) {
  const address = ROOTS[Number(random.chance(0.2))];
  const { catalogue } = user.journal(address.key);
  if (catalogue.latestMs > 0) moments.push({ address, at: isoOf(catalogue.latestMs), tree: treeOf(catalogue) });
}

export async function restoreMoment(world, { user, sync }) {
  const { random, moments, retention, seen } = world;
  if (moments.length === 0) return;
  const { address, at, tree } = random.pick(moments);
  const path = random.pick([undefined, undefined, 'a', 'd', 'd/e', 'd/e/a']);
  const now = () => treeOf(user.journal(address.key).catalogue);
  const isMounted = address === ROOTS[0] && random.chance(0.7);
  let before;
  let after;
  const result = await restore(
    { layout, users: { of: () => user } },
    { userId: USER, root: address.root, at, path, partial: random.chance(0.5), force: random.chance(0.5) },
    // The signal is checked in the same turn in which the entry is composed.
    { principal: { id: 'admin', scopes: [] }, operation: { signal: { throwIfAborted: () => (before = now()) } } },
    {
      store: async () => (isMounted ? sync.full() : undefined),
      async update() {
        after = now();
        return (isMounted ? await sync.full() : new SyncReport()).summary();
      },
    },
  );
  if (result.status === 'expired' || result.expired) {
    assert(retention.versionsMax < Infinity, 'a restore missed versions, though none can expire');
    seen.expiredRestores++;
  }
  if (result.status !== 'ok') return;
  for (const one of new Set([...tree.keys(), ...after.keys()])) {
    if (!isWithin(one, new Set([path ?? ''])) || result.expired?.paths.includes(one)) continue;
    assert.deepEqual(after.get(one), tree.get(one), `${one} was not restored`);
  }
  if (!result.undo) return;
  seen.restores++;
  moments.push({ address, at: result.undo.at, tree: before });
}

/** Each remembered time, the undo times too, still names its tree, except for paths that are known to have expired. */
export async function checkMoments(world) {
  for (const address of ROOTS) {
    const catalogue = await catalogueOf(world, address);
    for (const { at, tree } of world.moments.filter((moment) => moment.address === address)) {
      const past = new Past(catalogue, at);
      for (const path of new Set([...tree.keys(), ...catalogue.histories.keys()])) {
        const found = past.at(path);
        if (found === 'expired') assert(world.retention.versionsMax < Infinity, `${path} cannot have expired`);
        else assert.deepEqual(found?.content, tree.get(path), `${path} is wrong at ${at}`);
      }
    }
  }
}
