// What shells, callers and the daemons' own timers do, each with its share of the whole.

import { codeOf } from '../../../src/protocol/errors.js';
import { hashOf } from '../../../src/wire/files.js';
import { collect } from '../../../src/workspace/stored/collect.js';
import { makeOrDeleteCheckpoint } from './checkpoints.js';
import { transaction } from './groups.js';
import { largeBytes } from './large.js';
import { Machine, ROOTS, USER } from './machine.js';
import { rememberMoment, restoreMoment } from './restores.js';

const PATHS = ['a', 'b', 'c', 'd', 'd/a', 'd/b', 'd/e', 'd/e/a'];
const CALLER = { principal: { id: 'admin', scopes: [] }, operation: { signal: new AbortController().signal } };

/** Mostly new, sometimes like another file's, and sometimes cut into chunks. */
function someBytes({ random, scheduler }) {
  const text = random.chance(0.3) ? random.pick(['', 'x', 'y']) : `${scheduler.steps} ${random.below(1e9)}`;
  return random.chance(0.05) ? largeBytes(random, text) : Buffer.from(text);
}

function shell(edit) {
  return (world, machine) => {
    const paths = [world.random.pick(PATHS), world.random.pick(PATHS)];
    edit(machine.directory, paths, world);
    // The watcher misses some.
    if (world.random.chance(0.7)) return machine.sync.hinted(paths);
  };
}

function api(method, paramsOf) {
  return async (world, machine) => {
    const { random } = world;
    const { root, key } = ROOTS[Number(random.chance(0.2))];
    const { catalogue } = machine.user.journal(key);
    const path = random.pick(PATHS);
    const expectedGenerationId = random.chance(0.7) ? (catalogue.at(path)?.generationId ?? null) : undefined;
    const params = { userId: USER, root, path, expectedGenerationId, ...paramsOf(world, catalogue) };
    const [ownerBefore, claimsBefore] = [world.owner(), world.claims()];
    const { status, generation } = await machine.writes[method](params, CALLER);
    if (status === 'refused') world.seen.refusals++;
    if (status !== 'ok') return;
    if (ownerBefore !== machine.name && world.claims() === claimsBefore)
      throw new Error('A displaced daemon has written.');
    if (method !== 'resolve')
      world.answered.push({ ...generation, root, expectedGenerationId, hash: params.bytes && hashOf(params.bytes) });
  };
}

/** A fault may fail any of these. Nothing else may. */
function unlessFaulted(error) {
  if (!['provider-unavailable', 'conflict'].includes(codeOf(error))) throw error;
}

async function collection(world, machine) {
  const { process, user } = machine;
  if (process.isCollecting) return;
  process.isCollecting = true;
  const done = await collect(user, world.retention).catch(unlessFaulted);
  world.seen.expiries += done?.expiredVersions ?? 0;
  world.seen.deletedBlobs += done?.deletedBlobs ?? 0;
  process.isCollecting = false;
}

const SHARES = [
  [16, shell((directory, [path], world) => directory.put(path, someBytes(world), world.random.pick([0o644, 0o755])))],
  [4, shell((directory, [path]) => directory.remove(path))],
  [2, shell((directory, [path]) => directory.put(path))],
  [3, shell((directory, [from, to]) => directory.move(from, to))],
  [1, shell((directory) => directory.swapForEmpty())],
  [10, transaction(someBytes)],
  [14, api('write', (world) => ({ type: 'file', bytes: someBytes(world) }))],
  [4, api('delete', ({ random }) => ({ recursive: random.chance(0.5) }))],
  [
    2,
    api('resolve', ({ random }, catalogue) => ({
      generationId: random.pick([...catalogue.openConflicts.keys()]) ?? 'none',
      keep: random.pick(['store', 'computer']),
      expectedGenerationId: undefined,
    })),
  ],
  [6, ({ random }, { sync }) => sync.full({ routine: random.chance(0.5) })],
  [5, collection],
  [4, makeOrDeleteCheckpoint],
  [4, rememberMoment],
  [4, restoreMoment],
  [1, (world) => world.machines.length === 1 && world.machines.push(new Machine('second', world))],
  [1, (_, { user }) => user.ownerEpoch.takeBack().catch(unlessFaulted)],
];

export const ACTIONS = SHARES.flatMap(([share, action]) => Array(share).fill(action));
