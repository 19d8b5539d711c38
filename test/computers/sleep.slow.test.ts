import { expect } from 'vitest';
import { browserOf, browserPids, serveSite } from '../support/browser.js';
import { GUEST_PID, sh, stateOf } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { afterAnIdleTime, PAUSING, statusOf, until } from './idle.js';

test('a paused Computer stays so through a restart or a crash, and is lost if it is killed', async ({ sharedHost }) => {
  const host = await sharedHost(PAUSING);
  const bot = await host.open();
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    await expect.poll(() => statusOf(host)).toBe('paused');
    await host.stop(signal);
    await host.start();
    await afterAnIdleTime(host);
    expect(await statusOf(host)).toBe('paused');
    await sh(bot, 'true', { expect: { backendGeneration: 1 } });
  }
  await expect.poll(() => statusOf(host)).toBe('paused');
  await (await host.container()).remove({ force: true });
  await until(bot, 'lost');
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(2);
});

test("an idle Bot's browser and then its desktop are reclaimed, and its logins stay", async ({ startHost }) => {
  const host = await startHost({ idle: { browserAfterMs: 3000, desktopAfterMs: 8000 } });
  const [idle, busy] = [await host.open('idle'), await host.open('busy')];
  await busy.screen.watch().next();
  const { revision } = await busy.screen.capture();
  await serveSite(busy);
  await browserOf(idle).signIn('ada');
  const desktops = async () => (await busy.computer.get()).tenants.map(({ desktopRunning }) => desktopRunning);
  await expect.poll(() => browserPids(busy)).toEqual([]);
  expect(await desktops()).toEqual([true, true]);
  await expect.poll(desktops).toEqual([false, true]);
  expect(await browserOf(idle).who()).toBe('ada');
  await sh(busy, 'true', { expect: revision });
});

test('inspecting a running process is use and resumes a paused Computer, but wakes no hibernated one', async ({
  startHost,
}) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000, hibernateAfterMs: 5000 } });
  const bot = await host.open();
  await bot.process.launch({ processId: 'build', command: 'while sleep 0.05; do echo step; done' });
  const inspect = () => bot.process.inspect({ processId: 'build', tailBytes: 65_536 });
  await until(bot, 'paused');
  expect(await inspect()).toMatchObject({ status: 'running', paused: false });
  expect(await stateOf(bot)).toBe('running');

  const witness = await host.open('bot', 'witness');
  await expect.poll(() => inspect().then(() => stateOf(witness)), { interval: 200 }).toBe('hibernated');
  const { logTail } = await inspect();
  await expect.poll(async () => (await inspect()).logTail.length).toBeGreaterThan(logTail.length);

  await until(bot, 'hibernated');
  expect(await inspect()).toMatchObject({ alive: false, paused: false });
  expect(await stateOf(bot)).toBe('hibernated');
});

test('at the cap, a guest that hangs does not hold up the start of another', async ({ startHost }) => {
  const host = await startHost({ computer: { runningMax: 2 } });
  const [hung, idle] = [await host.open('bot', 'hung'), await host.open('bot', 'idle')];
  await host.besideGuest(['sh', '-c', `kill -STOP ${await sh(hung, `echo ${GUEST_PID}`)}`], 'hung');
  await sh(idle, 'true');
  await host.open();
  expect([await stateOf(hung), await stateOf(idle)]).toEqual(['running', 'hibernated']);
  await (await host.container('hung')).kill();
});
