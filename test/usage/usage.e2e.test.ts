// @module-tag own-daemon
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { PAUSING, until } from '../computers/idle.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { KILL_GUEST } from '../support/memory/guest.js';

const MiB = 2 ** 20;

const usageOf = async (host, period) => (await host.client.usage.get({ userId: host.userId, ...period })).users[0];
const expectNear = (measured, truth) =>
  expect(Math.abs(measured / truth - 1), `${measured} for ${truth}`).toBeLessThan(0.05);
const burn = (seconds) => `python -c 'import time\nwhile time.process_time() < ${seconds}: pass'`;

/** The kernel's own counters, as the container sees them under either version of cgroups. */
async function countersOf(bot) {
  const read = `cd /sys/fs/cgroup
    if [ -e cpu.stat ]; then
      echo $(awk '/^usage_usec/ { print $2 "000" }' cpu.stat) $(cat memory.current) $(awk '/^inactive_file/ { print $2 }' memory.stat)
    else
      echo $(cat cpuacct/cpuacct.usage memory/memory.usage_in_bytes) $(awk '/^total_inactive_file/ { print $2 }' memory/memory.stat)
    fi`;
  const [nanoseconds, bytes, cache] = (await sh(bot, read)).split(' ').map(Number);
  return { cpuMs: nanoseconds / 1e6, memoryMiB: (bytes - cache) / MiB };
}

test("usage is within 5% of the containers' own counters, across a crash, a rebind and a hibernation", async ({
  host,
  bot,
}) => {
  const startedAt = Date.parse((await (await host.container()).inspect()).State.StartedAt);
  await bot.process.launch({
    processId: 'hold',
    command: `python -c 'import time; held = b"x" * (600 << 20); print("held"); time.sleep(300)'`,
  });
  await bot.process.wait({ processId: 'hold', pattern: 'held' });
  await usageOf(host);
  const from = new Date().toISOString();
  await bot.process.launch({ processId: 'burn', command: burn(3) });
  await host.stop('SIGKILL');
  await sleep(6000);
  await host.start();
  await bot.process.wait({ processId: 'burn' });
  const first = await countersOf(bot);
  const to = new Date().toISOString();
  const held = await usageOf(host, { from, to });
  expectNear(held.runningMs, Date.parse(to) - Date.parse(from));
  expectNear(held.memoryMiBSeconds, (first.memoryMiB * held.runningMs) / 1000);
  expectNear((await usageOf(host)).cpuMs, first.cpuMs);
  expectNear((await usageOf(host, { to })).runningMs, Date.parse(to) - startedAt);

  // What a container uses in its last moments counts too.
  await sh(bot, burn(2));
  const last = await countersOf(bot);
  await bot.computer.rebind();
  await sh(bot, burn(2));
  const second = await countersOf(bot);
  await bot.computer.hibernate();
  const asleep = await usageOf(host);
  expect(asleep.cpuMs).toBeGreaterThanOrEqual(last.cpuMs + second.cpuMs);
  expect(asleep.cpuMs).toBeLessThan(last.cpuMs + second.cpuMs + 2000);
  await host.crashAndRestart();
  expect(await usageOf(host)).toMatchObject({ runningMs: asleep.runningMs, cpuMs: asleep.cpuMs, unmeasuredMs: 0 });
  const [before, after] = [await usageOf(host, { to }), await usageOf(host, { from: to })];
  expect(Math.abs(before.cpuMs + after.cpuMs - asleep.cpuMs)).toBeLessThanOrEqual(1);
  expect(await host.containers()).toEqual([]);
});

test('a container that is killed counts to its end, and a crash of the daemon loses no call', async ({ host, bot }) => {
  const container = await host.container();
  for (const kill of [() => container.kill(), () => failure(sh(bot, KILL_GUEST))]) {
    await sh(bot, 'true');
    const [before, first] = [await usageOf(host), await countersOf(bot)];
    await sh(bot, burn(2));
    const last = await countersOf(bot);
    await kill();
    await until(bot, 'lost');
    expect((await usageOf(host)).cpuMs - before.cpuMs).toBeGreaterThan(last.cpuMs - first.cpuMs);
  }

  const { calls } = await usageOf(host);
  for (let count = 0; count < 20; count++) await bot.computer.get();
  await host.crashAndRestart();
  expect((await usageOf(host)).calls).toBe(calls + 20);
});

test('paused time is told apart, and a container that dies while the daemon is away counts until then', async ({
  startHost,
}) => {
  const host = await startHost(PAUSING);
  const bot = await host.open();
  await until(bot, 'paused');
  await expect.poll(async () => (await usageOf(host)).pausedMs).toBeGreaterThan(0);
  const paused = await usageOf(host);
  await expect.poll(async () => (await usageOf(host)).pausedMs).toBeGreaterThan(paused.pausedMs + 500);
  expect((await usageOf(host)).runningMs).toBe(paused.runningMs);

  await bot.process.launch({ processId: 'awake', command: 'sleep 300', keepAwakeMs: 300_000 });
  const [container, from] = [await host.container(), new Date()];
  await host.stop('SIGKILL');
  await sleep(2000);
  await container.kill();
  await container.wait();
  const lastedMs = Date.parse((await container.inspect()).State.FinishedAt) - from;
  await sleep(2000);
  await host.start();
  const { runningMs, unmeasuredMs } = await usageOf(host, { from: from.toISOString() });
  expectNear(runningMs, lastedMs);
  expect(unmeasuredMs).toBe(runningMs);
});

test('calls and stored bytes are counted for each User, who sees only their own, until a purge', async ({ host }) => {
  const write = (userId, bytes) =>
    host.client.workspace.write({ userId, root: { kind: 'user-files' }, path: 'file', bytes });
  await write('ada', randomBytes(3 * MiB));
  for (let count = 0; count < 5; count++) await write('bob', 'small');
  await failure(host.client.computer.get({ userId: 'nobody' }));
  await expect.poll(async () => (await host.client.usage.get({ userId: 'bob' })).users[0].calls).toBe(5);
  const { users } = await host.client.usage.get({ to: new Date().toISOString() });
  expect(users).toMatchObject([
    { userId: 'ada', calls: 1, runningMs: 0 },
    { userId: 'bob', calls: 5 },
  ]);
  expectNear(users[0].storedBytes, 3 * MiB);
  const to = new Date().toISOString();
  await write('ada', randomBytes(MiB));
  expectNear((await host.client.usage.get()).users[0].storedBytes, 4 * MiB);
  expect((await host.client.usage.get({ to })).users).toEqual(users);
  expect((await host.cli(['usage', 'ada', '--from', '1h ago'])).stdout).toMatch(
    /^USER +RUNNING.*\nada +0\.0 s.* 4 MiB +0 B +2\n$/,
  );

  const ada = host.connect({ token: (await host.client.token.create({ userId: 'ada' })).token });
  expect((await ada.usage.get({ userId: 'ada' })).users).toHaveLength(1);
  for (const params of [{}, { userId: 'bob' }])
    expect(await failure(ada.usage.get(params))).toMatchObject({ code: 'forbidden' });
  expect((await failure(host.client.usage.get({ from: to, to: '2020-01-01T00:00:00Z' }))).message).toContain(
    'to: must not',
  );
  await host.client.computer.destroy({ userId: 'ada', purge: true });
  expect((await host.client.usage.get()).users).toMatchObject([{ userId: 'bob' }]);
});
