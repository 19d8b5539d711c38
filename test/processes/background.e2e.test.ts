import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { startRemoteHost } from '../support/proxies.js';

const inspected = (bot, processId, more = {}) => expect.poll(() => bot.process.inspect({ processId, ...more }));

test('processes are launched, inspected and listed, each Bot under its own ids', async ({ host, bot }) => {
  const processId = '../my job';
  const launched = await bot.process.launch({
    processId,
    command: 'echo $A $DISPLAY; echo é >&2; sleep 300',
    env: { A: 'out' },
    cwd: '/tmp',
  });
  expect(launched).toMatchObject({ processId, generation: 1, cwd: '/tmp' });
  await inspected(bot, processId).toMatchObject({
    ...launched,
    status: 'running',
    alive: true,
    logTail: 'out :1\né\n',
  });
  expect((await bot.process.inspect({ processId, tailBytes: 2 })).logTail).toBe('\n');
  expect(await sh(bot, `kill -0 ${launched.pid}; cat ${launched.logPath}`)).toBe('out :1\né');
  expect(await failure(bot.process.launch({ processId, command: 'true' }))).toMatchObject({ code: 'conflict' });

  const other = await host.open('other');
  expect(await failure(other.process.inspect({ processId }))).toMatchObject({ code: 'not-found' });
  for (const exitCode of [3, 4]) {
    await other.process.launch({ processId, command: `echo ${exitCode}; exit ${exitCode}` });
    await inspected(other, processId).toMatchObject({
      status: 'exited',
      alive: false,
      exitCode,
      logTail: `${exitCode}\n`,
    });
  }
  expect((await bot.process.list()).processes).toMatchObject([{ processId, status: 'running' }]);
});

test('a stop asks first, then kills the whole group', async ({ bot }) => {
  await bot.process.launch({ processId: 'polite', command: 'trap "echo bye; exit 7" TERM; echo up; sleep 300 & wait' });
  await bot.process.launch({ processId: 'deaf', command: 'trap "" TERM; setsid sleep 300 & echo up; sleep 300' });
  for (const processId of ['polite', 'deaf']) await inspected(bot, processId).toMatchObject({ logTail: 'up\n' });
  expect(await bot.process.stop({ processId: 'polite' })).toMatchObject({
    status: 'exited',
    exitCode: 7,
    logTail: 'up\nbye\n',
  });
  expect(await bot.process.stop({ processId: 'deaf', graceMs: 200 })).toMatchObject({
    status: 'exited',
    signal: 'SIGKILL',
  });
  expect(await sh(bot, 'pgrep -c sleep || true')).toBe('0');
  expect(await bot.process.stop({ processId: 'polite' })).toMatchObject({ exitCode: 7 });
});

test('a long log loses its middle', async ({ bot }) => {
  const { logPath } = await bot.process.launch({ processId: 'p', command: 'seq 3000000' });
  await inspected(bot, 'p', { tailBytes: 8 }).toMatchObject({ status: 'exited', logTail: '3000000\n' });
  const [first, size, cut] = (
    await sh(bot, `head -n1 ${logPath}; wc -c <${logPath}; grep -o '[0-9]* bytes cut' ${logPath}`)
  ).split('\n');
  expect(first).toBe('1');
  expect(Number(size)).toBeLessThanOrEqual(4 * 2 ** 20);
  expect(Number(size) - `\n[${cut}]\n`.length + Number.parseInt(cut, 10)).toBe(
    Number(await sh(bot, 'seq 3000000 | wc -c')),
  );
});

test('a process outlives the daemon, and its exit is not missed', async ({ startHost }) => {
  const host = await startRemoteHost(startHost);
  const bot = await host.open();
  await bot.process.launch({ processId: 'across', command: 'until [ -e go ]; do sleep 0.02; done; echo done; exit 3' });
  await bot.process.launch({
    processId: 'meanwhile',
    command: 'while pgrep socat >/dev/null; do sleep 0.02; done; exit 4',
  });
  const events = host.client.events.watch();
  await events.next();
  await host.crashAndRestart();
  await events.next();
  expect((await events.next()).value).toMatchObject({ type: 'process.exited', processId: 'meanwhile', exitCode: 4 });
  await sh(bot, 'touch go');
  await inspected(bot, 'across').toMatchObject({ exitCode: 3, logTail: 'done\n' });
  expect(await host.containers()).toHaveLength(1);
});

test('after a rebind or in hibernation a process is unknown unless its exit was recorded', async ({ bot }) => {
  await bot.process.launch({ processId: 'ended', command: 'echo last words; exit 2' });
  await bot.process.launch({ processId: 'cut', command: 'echo so far; sleep 300' });
  await inspected(bot, 'ended').toMatchObject({ status: 'exited' });
  await bot.computer.rebind();
  expect(await bot.process.inspect({ processId: 'cut' })).toMatchObject({
    status: 'unknown',
    alive: false,
    generation: 1,
    logTail: 'so far\n',
  });

  await bot.computer.hibernate();
  expect(await bot.process.inspect({ processId: 'ended' })).toMatchObject({
    status: 'exited',
    exitCode: 2,
    logTail: 'last words\n',
  });
  expect(await bot.process.stop({ processId: 'cut' })).toMatchObject({ status: 'unknown' });
  expect((await bot.process.list()).processes.map(({ status }) => status)).toEqual(['exited', 'unknown']);
  expect(await bot.computer.get()).toMatchObject({ state: 'hibernated' });
});

test('a launch that fails starts nothing, and keeps the last log', async ({ bot }) => {
  await bot.process.launch({ processId: 'p', command: 'echo first' });
  await inspected(bot, 'p').toMatchObject({ status: 'exited' });
  expect(await failure(bot.process.launch({ processId: 'p', command: 'sleep 300', cwd: '/nowhere' }))).toMatchObject({
    code: 'invalid-request',
  });
  await sh(bot, 'chmod -R a-w ~/.computerd/logs');
  expect((await failure(bot.process.launch({ processId: 'p', command: 'sleep 300' }))).message).toContain(
    'Nothing was launched',
  );
  expect(await sh(bot, 'pgrep -c sleep || true')).toBe('0');
  expect(await bot.process.inspect({ processId: 'p' })).toMatchObject({ logTail: 'first\n' });
});
