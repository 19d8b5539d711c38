import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { methods } from '../../src/protocol/methods.js';
import { sh, startInside } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { callByName } from '../support/params.js';
import { Canvas } from '../support/pixels.js';

const REPLACED = { code: 'revision-invalidated', reason: 'backend_replaced' };

test('a rebind fails a running exec and a running capture', async ({ host, bot }) => {
  const before = await host.containers();
  const exec = failure(bot.exec.run({ command: 'touch /tmp/up; sleep 300; echo late >late' }));
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  // While another client has grabbed the X server, a capture cannot finish.
  await startInside(bot, 'x', ['grab']);
  const capture = failure(bot.screen.capture());
  await sh(bot, 'true');

  expect(await bot.computer.rebind()).toEqual({ backendGeneration: 2 });
  expect(await exec).toMatchObject({ ...REPLACED, retryable: false, progress: { started: true } });
  expect(await capture).toMatchObject({ ...REPLACED, retryable: true });
  expect(await sh(bot, 'ls; pgrep -c sleep || true')).toBe('0');
  expect(await host.containers()).not.toEqual(before);
  expect(await host.containers()).toHaveLength(1);
});

test('no frame of the old backend is sent after a rebind', async ({ host, bot }) => {
  await startInside(bot, 'x', ['animate', 0, 0, 400, 300, 1]);
  const response = await host.post('screen.watch', { ...host.ids, maxFps: 60 });
  const lines = response.text();
  const viewer = new Canvas().follow(bot.screen.watch({ maxFps: 60 }));
  await expect.poll(() => viewer.frames.length).toBeGreaterThan(5);

  // Sent on one socket, so the second call is answered after the rebind has begun.
  const rebound = bot.computer.rebind();
  await bot.computer.get();
  const begunAt = new Date().toISOString();
  await rebound;

  expect(await viewer.ended).toMatchObject(REPLACED);
  const messages = (await lines)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(messages.pop().error).toMatchObject(REPLACED);
  for (const frame of [...viewer.frames, ...messages.map(({ item }) => item)]) {
    expect(frame.backendGeneration).toBe(1);
    expect(frame.capturedAt <= begunAt).toBe(true);
  }
  expect((await bot.screen.watch().next()).value).toMatchObject({ key: true, backendGeneration: 2 });
});

test('a call pinned to an earlier backend or display is refused before it runs', async ({ bot }) => {
  const first = await bot.screen.capture();
  await bot.desktop.close();
  expect(await failure(bot.exec.run({ command: 'touch ran', expect: first.revision }))).toMatchObject({
    reason: 'display_changed',
  });
  await bot.computer.hibernate();
  expect(await failure(bot.exec.run({ command: 'touch ran', expect: first.revision }))).toMatchObject(REPLACED);
  expect(await bot.computer.get()).toMatchObject({ state: 'hibernated' });
  await bot.computer.rebind();
  expect(await failure(bot.exec.run({ command: 'touch ran', expect: first.revision }))).toMatchObject(REPLACED);
  expect(await failure(bot.computer.rebind({ expect: first.revision }))).toMatchObject(REPLACED);
  expect(await sh(bot, 'ls', { expect: (await bot.screen.capture()).revision })).toBe('');
});

test('the generations go on rising after a restart, and with only the store and the key', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  await sh(bot, 'echo carried >file');
  await bot.computer.rebind();
  expect(await host.stop()).toBe(0);
  await host.start();
  expect(await bot.computer.rebind()).toEqual({ backendGeneration: 3 });
  await host.client.computer.assign({ userId: 'user', configuration: { display: { width: 640, height: 480 } } });
  await host.client.computer.destroy({ userId: 'user' });
  await host.stop();

  const old = host.stateDir;
  host.stateDir = join(host.directory, 'new-state');
  for (const name of ['store', 'secret-key', 'admin-token'])
    cpSync(join(old, name), join(host.stateDir, name), { recursive: true });
  rmSync(old, { recursive: true });
  await host.start();
  const other = await host.open('other');
  expect(other.opened).toMatchObject({ backendGeneration: 4, assignment: { generation: 2 }, screen: { width: 640 } });
  expect(await sh(await host.open(), 'cat file')).toBe('carried');
});

test('after an assignment an old handle is stale on every operation', async ({ host, bot }) => {
  expect(await host.client.computer.assign({ userId: host.userId })).toEqual({
    ...bot.opened.assignment,
    generation: 2,
  });
  // Those that need a fork are tried with the forks.
  const needsFork = ({ params }) => !params.shape.forkId.safeParse(undefined).success;
  for (const [name] of Object.entries(methods).filter(
    ([, method]) => method.needs !== 'daemon' && !needsFork(method),
  )) {
    expect(await failure(callByName(bot, name)), name).toMatchObject({ code: 'stale-assignment' });
  }
  expect(await host.containers()).toEqual([]);
  expect((await host.open()).opened).toMatchObject({ assignment: { generation: 2 }, backendGeneration: 2 });
});

test('assigning an unknown provider changes nothing', async ({ bot }) => {
  expect(await failure(bot.computer.assign({ providerId: 'nowhere' }))).toMatchObject({
    code: 'provider-unavailable',
    retryable: false,
  });
  expect(await bot.computer.get()).toMatchObject({
    state: 'running',
    assignment: { generation: 1 },
    backendGeneration: 1,
  });
});
