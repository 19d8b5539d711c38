// What a Computer keeps on record does not grow for ever.
import { expect, test } from 'vitest';
import { Activity } from '../../src/computers/activity.js';
import { Tenants } from '../../src/computers/tenants.js';
import { Fence } from '../../src/fence/fence.js';
import { Leases } from '../../src/fence/leases.js';
import { Experiments } from '../../src/forks/experiments.js';
import { State } from '../../src/state/state.js';

test('past 1,024 Bots another is refused, until a stop forgets all but the latest, who keep their displays', () => {
  const tenants = new Tenants(new State(':memory:'), 'computer');
  for (let index = 1; index <= 1024; index++) tenants.ensure(`bot ${index}`);
  expect(() => tenants.ensure('another')).toThrow('1024 Bots');
  tenants.ensure('bot 1');
  tenants.trim();
  expect(tenants.list()).toHaveLength(256);
  expect(['bot 1', 'bot 1024', 'another'].map((botId) => tenants.ensure(botId).display)).toEqual([':1', ':1024', ':2']);
});

test('old experiments are forgotten, unless one of their forks is still there', () => {
  const kept = new Experiments(new State(':memory:'), 'user');
  for (const [id, status] of Object.entries({ old: 'discarded', open: 'open', latest: 'discarded' })) {
    kept.experiments.put(id, { experimentId: id });
    kept.candidates.put(id, { forkId: id, experimentId: id, status });
    kept.noteAuthor(id, { tokenId: 'token' });
  }
  kept.trim(1);
  expect(kept.experiments.recent().map(({ experimentId }) => experimentId)).toEqual(['latest', 'open']);
  expect([kept.candidates.find('old'), kept.authorsOf('old')]).toEqual([undefined, []]);
});

test('leases on ever new Bots keep the ledger small, move no working Bot, and lower no epoch', () => {
  const state = new State(':memory:');
  const leases = new Leases({ state, computerId: 'c', fence: new Fence(), announce() {}, tenantIds: () => ['busy'] });
  const acquire = (botId) =>
    leases.acquire({ botId, scope: 'bot', ownerId: 'o', holder: 'agent', ttlMs: 60_000 }).lease;
  acquire('held');
  const epochs = [];
  for (let index = 0; index < 2100; index++) {
    leases.end([acquire(`bot ${index}`)], 'released');
    epochs.push(leases.epochOf(`bot ${index}`));
  }
  expect(JSON.parse(state.one('SELECT ledger FROM control').ledger).epochs.length).toBeLessThan(100);
  expect([leases.epochOf('busy'), leases.epochOf('held')]).toEqual([0, 1]);
  expect(epochs.filter((epoch, index) => leases.epochOf(`bot ${index}`) < epoch)).toEqual([]);
  for (let index = 1; index < 256; index++) acquire(`bot ${index}`);
  expect(() => acquire('another')).toThrow('256 leases');
  expect(leases.acquire({ botId: 'another', scope: 'bot', ownerId: 'o', holder: 'human', ttlMs: 1000 }).isNew).toBe(
    true,
  );
  leases.close();
});

test('a Bot that was forgotten among many is never taken for older or more unchanged than it is', () => {
  const [fence, activity, before] = [new Fence(), new Activity(0), performance.now() - 1];
  for (let index = 0; index < 1024; index++) fence.invalidate('displayId', `bot ${index}`);
  expect(fence.changedSince(before, ['displayId'], 'stranger')).toBeUndefined();
  fence.invalidate('displayId', 'one more');
  for (const botId of ['bot 0', 'stranger']) expect(fence.changedSince(before, ['displayId'], botId)).toBe('displayId');

  const startedAt = Date.now();
  for (let index = 0; index < 1024; index++) activity.begin(`bot ${index}`)();
  expect(activity.usedAt('stranger')).toBe(0);
  activity.touch('one more');
  for (const botId of ['bot 0', 'stranger']) expect(activity.usedAt(botId)).toBeGreaterThanOrEqual(startedAt);
});
