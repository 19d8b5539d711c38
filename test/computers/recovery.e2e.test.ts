import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { GUEST_PID, openTerminal, sh, startInside, stateOf, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { Canvas, decode, digest } from '../support/pixels.js';
import { startRemoteHost } from '../support/proxies.js';

const REPLACED = { code: 'revision-invalidated', reason: 'backend_replaced' };

test('after kill -9 of the daemon, the next one adopts the container with its windows', async ({ host, bot }) => {
  await openTerminal(bot, 'cat >typed');
  await startInside(bot, 'x', ['paint', 900, 500, 200, 200, 3]);
  const region = { x: 900, y: 500, width: 200, height: 200 };
  const before = await bot.screen.capture({ region });
  const containers = await host.containers();
  const viewer = new Canvas().follow(bot.screen.watch());
  await expect.poll(() => viewer.frames.length).toBeGreaterThan(0);

  await host.crashAndRestart();

  const after = await bot.screen.capture({ region });
  expect(after.revision).toMatchObject({ backendGeneration: 1, displayId: before.revision.displayId });
  expect(digest((await decode(after.bytes)).pixels)).toBe(digest((await decode(before.bytes)).pixels));
  expect(await host.containers()).toEqual(containers);
  await bot.input.act({
    actions: [
      { type: 'click', x: 100, y: 100 },
      { type: 'type', text: 'still here\n' },
    ],
  });
  await expect.poll(() => stored(bot, 'typed')).toBe('still here\n');
  await expect.poll(() => viewer.frames.filter(({ key }) => key).length).toBeGreaterThan(1);
});

test('a file written while no daemon ran is stored without a call', async ({ host, bot }) => {
  const container = await host.container();
  await host.stop('SIGKILL');
  const exec = await container.exec({ Cmd: ['sh', '-c', `echo meanwhile >${bot.tenant.directory}/file`] });
  await exec.start({ Detach: true });
  await expect.poll(async () => (await exec.inspect()).ExitCode).toBe(0);
  await host.start();
  await expect.poll(() => stored(bot, 'file')).toBe('meanwhile\n');
});

test('a killed container fails the call in flight, and is replaced on next use', async ({ host, bot }) => {
  const running = failure(bot.exec.run({ command: 'echo kept >/workspace/file; sleep 300' }));
  await sh(bot, 'until [ -s /workspace/file ]; do sleep 0.02; done');
  await (await host.container()).kill();
  expect(await running).toMatchObject(REPLACED);
  expect(await stateOf(bot)).toBe('lost');
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
  expect(await bot.computer.get()).toMatchObject({ state: 'running', backendGeneration: 2 });
  expect(await host.containers()).toHaveLength(1);
});

test.for([
  ['dies', 'KILL'],
  ['hangs', 'STOP'],
])('a guest that %s is replaced', async ([, signal], { host, bot }) => {
  expect(await failure(bot.exec.run({ command: `kill -${signal} ${GUEST_PID}; sleep 300` }))).toMatchObject(REPLACED);
  await expect.poll(() => host.containers()).toEqual([]);
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(2);
});

test("a container restarted behind the daemon's back is a rebind", async ({ host, bot }) => {
  const container = await host.container();
  await host.stop();
  await container.restart({ t: 0 });
  await host.start();
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(2);
  expect(await host.containers()).not.toContain(container.id);
});

test('a dead Xvfb is replaced, without a rebind and without touching other Bots', async ({ host, bot }) => {
  const other = await host.open('other');
  const [before, others] = await Promise.all([bot.screen.capture(), other.screen.capture()]);
  const viewer = new Canvas().follow(bot.screen.watch());
  await expect.poll(() => viewer.frames.length).toBe(1);

  await sh(other, `pkill -KILL -f '^Xvfb ${bot.tenant.display} '`);
  expect(await viewer.ended).toMatchObject({ code: 'revision-invalidated', reason: 'display_changed' });
  const after = await bot.screen.capture();
  expect(after.revision.backendGeneration).toBe(1);
  expect(after.revision.displayId).not.toBe(before.revision.displayId);
  expect((await other.screen.capture()).revision.displayId).toBe(others.revision.displayId);
});

test('a dead window manager is started again', async ({ bot }) => {
  const pid = await sh(bot, 'pgrep openbox; pkill -KILL openbox');
  await expect.poll(() => sh(bot, `pgrep openbox | grep -cvx ${pid} || true`)).toBe('1');
});

test('a broken link to a living guest is no rebind', async ({ startHost }) => {
  const bot = await (await startRemoteHost(startHost)).open();
  expect(await failure(bot.exec.run({ command: 'pkill -KILL socat; sleep 300' }))).toMatchObject({
    code: 'outcome-unknown',
  });
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(1);
  await expect.poll(() => sh(bot, 'pgrep -c sleep || true')).toBe('0');
});

test('two daemons share an engine without touching each other', async ({ startHost }) => {
  const hosts = [await startHost(), await startHost()];
  const bots = await Promise.all(hosts.map((host) => host.open()));
  await sh(bots[0], 'touch first');
  await hosts[1].crashAndRestart();
  expect(await sh(bots[1], 'ls')).toBe('');
  await bots[1].computer.destroy();
  expect(await sh(bots[0], 'ls', { expect: { backendGeneration: 1 } })).toBe('first');
});

test('without its database the daemon still reclaims its container, and finds its volumes', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  await sh(bot, 'echo kept >/workspace/file');
  await host.stop();
  rmSync(join(host.stateDir, 'state.db'));
  await host.start();
  await expect.poll(() => host.containers()).toEqual([]);
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
});

test("killing one's own Node programs leaves the guest alone", async ({ bot }) => {
  await sh(bot, 'pkill "[n]ode" || pkill -f "[n]ode" || true');
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(1);
});
