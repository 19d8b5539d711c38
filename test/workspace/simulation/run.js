import assert from 'node:assert/strict';
import { collect } from '../../../src/workspace/stored/collect.js';
import { randomFrom } from '../../support/random.js';
import { ACTIONS } from './actions.js';
import { checkCheckpointsAreKept } from './checkpoints.js';
import { catalogueOf, checkBytes, checkConverged, checkNoGarbage, checkNothingIsLost } from './checks.js';
import { checkGroups } from './groups.js';
import { Machine, ROOTS } from './machine.js';
import { checkMoments } from './restores.js';
import { Scheduler } from './scheduler.js';

export function newCounts() {
  const names =
    'lostRequests lostReplies lateRequests checkpoints stalls crashes refusals conflicts expiries deletedBlobs snapshots' +
    ' restores expiredRestores groupEntries';
  return Object.fromEntries(names.split(' ').map((name) => [name, 0]));
}

/**
 * One seeded run. With `crashAt` its only fault is that every daemon crashes at that step. Resolves to the number of
 * steps that it took before the faults stopped, and adds what happened to `seen`.
 */
export async function simulate(seed, { actions = 40, crashAt, seen = newCounts() } = {}) {
  const random = randomFrom(seed);
  const scheduler = new Scheduler(random, seen);
  const objects = new Map();
  const owners = () => [...objects.keys()].filter((key) => key.includes('/owners/')).sort();
  const world = {
    ...{ random, scheduler, objects, seen, acknowledged: [], answered: [], checkpoints: new Set(), machines: [] },
    moments: [],
    retention: { historyMs: Infinity, bytesMax: Infinity, versionsMax: random.pick([0, 1, Infinity, Infinity]) },
    sliceEntriesMax: random.pick([1, 3, Infinity]),
    claims: () => owners().length,
    owner: () => JSON.parse(objects.get(owners().at(-1)) ?? '{}').instanceId,
  };
  world.machines.push(new Machine('first', world));
  try {
    await wreakHavoc(world, actions, crashAt);
    const { steps } = scheduler;
    await recover(world);
    return steps;
  } catch (error) {
    error.message = `Seed ${seed}${crashAt === undefined ? '' : `, crash at step ${crashAt}`}: ${error.message}`;
    throw error;
  } finally {
    for (const { state } of world.machines) state.close();
  }
}

async function wreakHavoc(world, actions, crashAt) {
  const { random, scheduler, machines, seen } = world;
  const [faultRate, pace] = [random.pick([0, 0.01, 0.03, 0.1]), random.pick([0.01, 0.03, 0.1])];
  scheduler.faultRate = crashAt === undefined ? faultRate : 0;
  const failures = [];
  for (let left = actions; left > 0 || !scheduler.isIdle; await scheduler.step()) {
    for (const machine of machines) {
      if (crashAt === undefined ? !random.chance(faultRate / 20) : crashAt !== scheduler.steps) continue;
      machine.restart();
      seen.crashes++;
    }
    if (left === 0 || !(scheduler.isIdle || random.chance(pace))) continue;
    left--;
    Promise.resolve(random.pick(ACTIONS)(world, random.pick(machines))).catch((error) => failures.push(error));
    await new Promise(setImmediate);
  }
  if (failures.length > 0) throw failures[0];
}

/** The faults have stopped. Each machine in turn becomes the owner, and must come to hold what the store does. */
async function recover(world) {
  const { scheduler, machines, objects, seen } = world;
  scheduler.faultRate = 0;
  await checkBytes(world);
  for (const machine of machines) {
    await scheduler.finish(machine.user.ownerEpoch.takeBack());
    assert.deepEqual((await scheduler.finish(machine.sync.full())).problems, []);
    await checkConverged(world, machine);
    const { counts } = await scheduler.finish(machine.sync.full());
    assert(
      Object.values(counts).every((count) => count === 0),
      'a second sync found work',
    );
  }
  await scheduler.finish(collect(machines.at(-1).user, world.retention));
  await checkNoGarbage(world);
  await checkCheckpointsAreKept(world, machines.at(-1));
  await checkBytes(world);
  await checkNothingIsLost(world);
  await checkMoments(world);
  checkGroups(world, await catalogueOf(world, ROOTS[0]));
  seen.snapshots += Number([...objects.keys()].some((key) => key.includes('/snapshots/')));
}
