import { expect } from 'vitest';
import { openTerminal, sh, stateOf, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { filesOf, UNWATCHED } from '../support/workspace.js';
import { afterAnIdleTime, PAUSING, statusOf, until } from './idle.js';

test('an idle Computer is synced and paused, and any use wakes it as it was', async ({ startHost }) => {
  const host = await startHost({ ...PAUSING, sync: { watch: false, scanIntervalMs: 1000 } });
  const bot = await host.open();
  await bot.process.launch({ processId: 'idle', command: 'sleep 300' });
  await openTerminal(bot, 'cat');
  const { revision } = await bot.screen.capture();
  await sh(bot, 'echo unsynced >file');
  await expect.poll(() => statusOf(host)).toBe('paused');
  expect(await stored(bot, 'file')).toBe('unsynced\n');

  await filesOf(host.client).put('meanwhile', 'written');
  expect((await bot.process.list()).processes).toMatchObject([{ status: 'running', paused: true }]);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'skipped' });
  expect((await bot.computer.doctor()).summary).toContain('passed');
  const events = host.client.events.watch({ userId: 'user' });
  const { cursor } = (await events.next()).value;
  await afterAnIdleTime(host);
  expect(await sh(bot, 'cat meanwhile', { expect: revision })).toBe('written');
  const woken = (await events.next()).value;
  expect(woken).toMatchObject({ state: 'running' });
  expect(woken.cursor, 'it was woken before the command').toBeGreaterThan(cursor + 4);
});

test('idle for longer it hibernates, but not while a file cannot be stored', async ({ startHost }) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000, hibernateAfterMs: 4000 }, ...UNWATCHED });
  const stuck = await host.open('bot', 'stuck');
  await sh(stuck, 'touch closed; chmod 0 closed');
  const bot = await host.open();
  await sh(bot, "(trap 'echo saved >file; exit' TERM; while :; do sleep 0.1; done) &");
  await until(bot, 'paused');
  await until(bot, 'hibernated');
  expect(await stored(bot, 'file')).toBe('saved\n');
  await until(stuck, 'paused');
  expect(await host.warnings()).toEqual(['sync-failing']);
  expect(await sh(bot, 'cat file')).toBe('saved');
});

test('a call, a stream, a lease, a request for help and a launch that asks for it keep it awake', async ({
  sharedHost,
}) => {
  const host = await sharedHost(PAUSING);
  const keepers = {
    call: (bot, signal) => void bot.exec.run({ command: 'sleep 300' }, { signal }).catch(() => {}),
    stream: (bot, signal) => bot.screen.watch({}, { signal }).next(),
    help: (bot, signal) => void bot.control.request({ reason: 'Help', timeoutMs: 300_000 }, { signal }).catch(() => {}),
    lease: (bot) => bot.control.acquire({ ownerId: 'ada', holder: 'human' }),
    launch: (bot) => bot.process.launch({ processId: 'job', command: 'sleep 300', keepAwakeMs: 300_000 }),
  };
  const over = new AbortController();
  const bots = {};
  for (const [name, keep] of Object.entries(keepers)) {
    bots[name] = await host.open('bot', name);
    await keep(bots[name], over.signal);
  }
  const brief = await host.open('bot', 'brief');
  await brief.process.launch({ processId: 'job', command: 'sleep 300', keepAwakeMs: 2000 });
  await until(brief, 'paused');
  expect(await Promise.all(Object.values(bots).map(stateOf))).toEqual(Array(5).fill('running'));

  over.abort();
  await host.crashAndRestart();
  await afterAnIdleTime(host);
  expect([await stateOf(bots.lease), await stateOf(bots.launch)]).toEqual(['running', 'running']);
  await bots.lease.control.release({ force: true });
  await bots.launch.process.stop({ processId: 'job' });
  for (const bot of Object.values(bots)) await until(bot, 'paused');
});

test('at the cap the longest idle Computer makes room, and a busy or leased one never does', async ({ startHost }) => {
  const host = await startHost({ computer: { runningMax: 2 }, ...UNWATCHED });
  const open = (userId) => host.open('bot', userId);
  const [first, second] = [await open('first'), await open('second')];
  await sh(second, 'echo kept >file');
  await sh(first, 'true');
  const third = await open('third');
  expect(await Promise.all([first, second, third].map(stateOf))).toEqual(['running', 'hibernated', 'running']);
  expect(await stored(second, 'file')).toBe('kept\n');

  const { id: leaseId } = await first.control.acquire({ ownerId: 'ada', holder: 'human' });
  const stream = third.screen.watch();
  await stream.next();
  expect(await failure(open('fourth'))).toMatchObject({ code: 'limit-exceeded', reason: 'host_full', retryable: true });
  await first.computer.rebind();

  await first.control.release({ leaseId });
  await stream.return();
  const outcomes = await Promise.allSettled(['second', 'fourth', 'fifth', 'sixth'].map(open));
  expect(outcomes.map(({ reason }) => reason?.reason).sort()).toEqual(['host_full', 'host_full', undefined, undefined]);
  expect(await host.containers()).toHaveLength(2);
});

test('a process that keeps writing does not keep it awake, and goes on with the new files after any wake', async ({
  sharedHost,
}) => {
  const host = await sharedHost(PAUSING);
  const bot = await host.open();
  const command = 'for ((n = 0; ; n++)); do echo $n >file-$n; [ ! -e stop ] || exit 7; sleep 0.02; done';
  await bot.process.launch({ processId: 'writer', command });
  await expect.poll(async () => afterAnIdleTime(host).then(() => statusOf(host))).toBe('paused');
  await filesOf(host.client).put('stop', '');
  await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  await expect.poll(() => bot.process.inspect({ processId: 'writer' })).toMatchObject({ exitCode: 7 });
});
