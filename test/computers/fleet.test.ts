// Sleep, the cap, crashes and leases, on an engine in memory and a clock that the tests move.
import { expect, onTestFinished, test } from 'vitest';
import { delay } from '../../src/base/async.js';
import { finish, pass, useClock } from '../support/memory/clock.js';
import { World, writeFile } from '../support/memory/world.js';

const [SECOND, MINUTE] = [1000, 60_000];
const ALLOWED = () => {};

function start(options) {
  useClock();
  const world = new World(options).start();
  onTestFinished(() => world.crash());
  const open = async (userId) => {
    const computer = await world.computers.of(userId);
    await finish(computer.lifecycle.wake());
    return computer;
  };
  return { world, open, engine: world.engines[0] };
}

const statesOf = (...computers) => computers.map(({ lifecycle }) => lifecycle.state);
const lease = ({ leases }) =>
  leases.acquire({ ownerId: 'o', holder: 'human', scope: 'desktop-gui', ttlMs: 10 * MINUTE });

test('an idle Computer pauses and then hibernates, and a restart of the daemon puts neither off', async () => {
  const { world, open } = start({ idle: { pauseAfterMs: 5 * MINUTE, hibernateAfterMs: 60 * MINUTE } });
  const computer = await open('ada');
  await finish(writeFile(computer.lifecycle.backend, 'file'));
  await pass(5 * MINUTE - 2 * SECOND);
  expect(statesOf(computer)).toEqual(['running']);
  await pass(4 * SECOND);
  expect([world.containers[0].state, [...world.synced.get('ada').keys()]]).toEqual(['paused', ['/workspace/file']]);

  await pass(50 * MINUTE);
  world.start();
  await pass(4 * MINUTE);
  expect(world.containers).toMatchObject([{ state: 'paused' }]);
  await pass(MINUTE);
  expect(world.containers).toEqual([]);
  expect(world.statesOf('ada')).toEqual(['starting', 'running', 'paused', 'stopping', 'hibernated']);
});

test('idleness counts from the end of a lease, and files that cannot be stored keep the container', async () => {
  const { world, open } = start({ idle: { hibernateAfterMs: MINUTE } });
  const [leased, stuck] = [await open('leased'), await open('stuck')];
  lease(leased);
  world.unstorable.add('stuck');
  await pass(10.5 * MINUTE);
  expect(statesOf(leased, stuck)).toEqual(['running', 'running']);
  world.unstorable.clear();
  await pass(MINUTE);
  expect(statesOf(leased, stuck)).toEqual(['hibernated', 'hibernated']);
});

test("an idle Bot's browser closes once, and then its desktop, while another Bot works", async () => {
  const { world, open } = start({ idle: { browserAfterMs: MINUTE, desktopAfterMs: 3 * MINUTE } });
  const { lifecycle, activity } = await open('ada');
  const { desktops } = lifecycle.backend;
  await finish(Promise.all(['idle', 'busy'].map((botId) => desktops.open(botId))));
  activity.begin('busy');
  const closings = () => world.containers[0].guest.calls.filter((name) => name.endsWith('.close'));
  await pass(2 * MINUTE);
  expect(closings()).toEqual(['browser.close']);
  await pass(2 * MINUTE);
  expect(closings()).toEqual(['browser.close', 'desktop.close']);
  expect(desktops.list()).toMatchObject([{ tenant: { botId: 'busy' } }]);
});

test('at the cap the longest idle Computer that can hibernate does, and otherwise the call is refused', async () => {
  const { world, open } = start({ runningMax: 3 });
  const computers = [];
  for (const userId of ['stuck', 'older', 'newer']) {
    computers.push(await open(userId));
    await pass(SECOND);
  }
  world.unstorable.add('stuck');
  const fourth = await open('fourth');
  expect(statesOf(...computers)).toEqual(['running', 'hibernated', 'running']);
  lease(computers[2]);
  fourth.activity.begin('bot');
  await expect(open('fifth')).rejects.toMatchObject({ reason: 'host_full' });
  expect(world.containers).toHaveLength(3);
});

test("a hung guest's container is removed, and counts against the cap until it is", async () => {
  const { world, open, engine } = start({ runningMax: 1 });
  const hung = await open('hung');
  world.containers[0].guest.isHung = true;
  engine.refusesRemoval = true;
  await pass(MINUTE);
  expect([hung.lifecycle.state, hung.record.lastLoss.cause]).toEqual(['lost', 'unresponsive']);
  await expect(open('other')).rejects.toMatchObject({ reason: 'host_full' });
  engine.refusesRemoval = false;
  await pass(5 * MINUTE);
  expect(world.containers).toEqual([]);
  await open('other');
});

test('a last sync that fails leaves the Computer hibernated with unstored files, and never lost', async () => {
  const { world, open } = start();
  const { lifecycle } = await open('ada');
  const { guest } = world.containers[0];
  world.unstorable = { has: () => guest.isQuiesced };
  await expect(finish(lifecycle.hibernate({ force: false }, ALLOWED))).rejects.toMatchObject({ reason: 'sync_failed' });
  expect([lifecycle.state, lifecycle.isSynced, world.containers]).toEqual(['hibernated', false, []]);
  world.unstorable = new Set();
  await finish(lifecycle.hibernate({ force: false }, ALLOWED));
  expect([lifecycle.isSynced, world.statesOf('ada').includes('lost')]).toEqual([true, false]);
});

test('each further early crash doubles the wait for the next start, and a stable backend ends that', async () => {
  const { world, open, engine } = start();
  const crash = async () => {
    await open('ada');
    engine.kill(world.containers[0]);
    await pass(1);
  };
  for (let count = 0; count < 2; count++) await crash();
  for (const seconds of [5, 10, 20]) {
    await crash();
    await pass((seconds - 1) * SECOND);
    await expect(open('ada')).rejects.toMatchObject({ reason: 'crash_loop' });
    await pass(SECOND);
  }
  await open('ada');
  await pass(MINUTE);
  await crash();
  expect((await open('ada')).lineage.recent(1)).toMatchObject([{ reason: 'recovered', backendGeneration: 7 }]);
});

test('a guest of another protocol level is replaced once its lease has run out', async () => {
  const { world, open } = start();
  lease(await open('ada'));
  world.containers[0].guest.level--;
  world.start();
  await expect(open('ada')).rejects.toMatchObject({ code: 'updating' });
  await pass(11 * MINUTE);
  expect((await world.computers.of('ada')).lineage.recent(1)).toMatchObject([{ reason: 'updated' }]);
  expect(world.statesOf('ada')).toEqual(['starting', 'running', 'updating', 'running']);
});

test('volumes are not named for their User, and are found without the database, also after a renewal', async () => {
  const { world, open, engine } = start();
  const { lifecycle, record } = await open('ada');
  const [first] = engine.volumes.keys();
  await finish(lifecycle.renew({ reason: 'reprovisioned', fill: (standby) => writeFile(standby, 'file') }));
  expect([first, ...engine.volumes.keys()].map((id) => id.includes(record.id))).toEqual([false, false]);
  world.state.run('DELETE FROM computers');
  world.start();
  await open('ada');
  expect(world.containers).toHaveLength(1);
  expect([...world.containers[0].guest.files.keys()]).toEqual(['/workspace/file']);
});

test('a Computer that waits for room is not itself asked to leave', async () => {
  const { world, open } = start({ runningMax: 2 });
  const [lost, busy] = [await open('lost'), await open('busy')];
  busy.activity.begin('bot');
  const replacing = lost.lifecycle.replace(lost.lifecycle.backend);
  const waking = (await world.computers.of('new')).lifecycle.wake();
  const outcomes = await finish(Promise.allSettled([replacing, waking]));
  expect(outcomes).toMatchObject([{ value: { generation: 2 } }, { reason: { reason: 'host_full' } }]);
});

test('a hibernation fails for as long as its container cannot be removed', async () => {
  const { open, engine } = start();
  const { lifecycle } = await open('ada');
  engine.refusesRemoval = true;
  for (const force of [false, true])
    await expect(finish(lifecycle.hibernate({ force }, ALLOWED))).rejects.toThrow('cannot be removed');
});

test('without the database, a destroy still removes the volumes', async () => {
  const { world, open, engine } = start();
  await open('ada');
  world.state.run('DELETE FROM computers');
  world.start();
  await finish((await world.computers.of('ada')).lifecycle.destroy({ force: false, purge: false }, ALLOWED));
  expect([engine.containers.size, engine.volumes.size]).toEqual([0, 0]);
});

test('without the database, the removal of old containers spares one that has just been started', async () => {
  const { world, open } = start();
  for (let index = 0; index < 64; index++) await open(`user ${index}`);
  world.state.run('DELETE FROM computers');
  world.start({ through: (effect, name) => delay(name === 'remove' ? SECOND : 1).then(effect) });
  const { lifecycle } = await finish(world.computers.of('user 63'));
  await finish(lifecycle.wake());
  await pass(MINUTE);
  expect([lifecycle.state, world.containers.length]).toEqual(['running', 1]);
});
