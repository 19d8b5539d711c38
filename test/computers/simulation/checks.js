// What must hold of the lifecycle, whatever has happened.
import { expect } from 'vitest';
import { USERS } from './actions.js';

const recordsOf = ({ state }) => state.all('SELECT record FROM computers').map(({ record }) => JSON.parse(record));

/** For each write of a record. */
export function checkWrite({ world, harmed, hasHadFault, problems }, record) {
  const before = recordsOf(world).find(({ id }) => id === record.id);
  const isNewlyLost = record.status.name === 'lost' && before?.status.guest;
  if (isNewlyLost && !hasHadFault && !harmed.has(before.status.guest.guestId))
    problems.push(`${record.userId} is stored as lost, though its guest was well`);
  if (record.backendGeneration < before?.backendGeneration) problems.push(`${record.userId}'s generation fell`);
}

/** Once every Computer has been idle for long, nothing is left that no record names, and no container at all. */
export function checkAtRest({ world }) {
  const records = recordsOf(world);
  expect(world.containers.map(({ containerId }) => containerId)).toEqual([]);
  expect(records.filter(({ status }) => status.guest || status.hasContainer)).toEqual([]);
  const sets = records.flatMap(({ volumeSets }) => volumeSets);
  expect(sets.filter(({ use }) => use === 'standby')).toEqual([]);
  for (const { id, volumes } of world.engines)
    expect([...volumes.keys()].filter((one) => !sets.some((set) => set.providerId === id && set.id === one))).toEqual(
      [],
    );
  // A Computer that says that all is stored must be right.
  for (const { userId, status, volumeSets, assignment } of records.filter(({ status }) => !status.isUnsynced)) {
    const current = volumeSets.find(({ use, providerId }) => use === 'current' && providerId === assignment.providerId);
    const files = world.engines.find(({ id }) => id === current?.providerId)?.volumes.get(current.id) ?? new Map();
    const unstored = [...files.keys()].filter((path) => !world.synced.get(userId)?.has(path));
    expect(unstored, `${userId} is ${status.name}`).toEqual([]);
  }
}

/**
 * Each Computer wakes, and has never had two guests under one generation. Every acknowledged file is on it or in a
 * destroy's checkpoint, and no destroyed file has come back.
 */
export async function checkEachUser({ world, written, destroyed, forfeited }) {
  const setAside = new Set(world.checkpoints.flatMap(({ reason, paths }) => (reason === 'destroy' ? paths : [])));
  for (const userId of USERS) {
    const { files } = world.containerOf(await (await world.computers.of(userId)).lifecycle.wake()).guest;
    const isKept = (path) => files.has(path) || setAside.has(path) || forfeited.has(path);
    expect([...files.keys()].filter((path) => destroyed.has(path))).toEqual([]);
    expect((written.get(userId) ?? []).filter((path) => !isKept(path))).toEqual([]);
    expect(world.containers.length).toBeLessThanOrEqual(world.runningMax);

    const backends = world.backends.filter((backend) => backend.userId === userId);
    for (const [index, { generation, guestId }] of backends.slice(1).entries()) {
      const before = backends[index];
      expect(Math.sign(generation - before.generation)).toBe(guestId === before.guestId ? 0 : 1);
    }
  }
}
