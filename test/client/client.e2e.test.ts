import { readFileSync } from 'node:fs';
import { createClient } from 'computerd/client';
import { build } from 'esbuild';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { daemonProxy } from '../support/proxies.js';

const untilSleeping = (bot) => sh(bot, 'until pgrep -fx "sleep 300"; do sleep 0.02; done');

test('an AbortSignal cancels the call in the Computer', async ({ bot }) => {
  const controller = new AbortController();
  const running = failure(bot.exec.run({ command: 'sleep 300' }, { signal: controller.signal }));
  await untilSleeping(bot);
  controller.abort();
  expect(await running).toMatchObject({ name: 'ComputerError', code: 'aborted', progress: { started: true } });
  expect(await sh(bot, 'pgrep -c sleep || true')).toBe('0');
  expect(await failure(bot.exec.run({ command: 'touch ran' }, { signal: controller.signal }))).toMatchObject({
    code: 'aborted',
  });
  expect(await sh(bot, 'ls')).toBe('');
});

test('closing a handle ends its calls and streams, and no others', async ({ host, bot }) => {
  const other = await host.open();
  const stream = bot.screen.watch();
  await stream.next();
  const ends = [failure(bot.exec.run({ command: 'sleep 300' })), failure(stream.next())];
  await untilSleeping(other);
  bot.close();
  for (const end of [...ends, failure(bot.screen.capture())]) expect(await end).toMatchObject({ code: 'aborted' });
  expect(await sh(other, 'pgrep -c sleep || true')).toBe('0');
});

test('after a dropped connection reads are repeated, and streams resume', async ({ host, bot }) => {
  const proxy = await daemonProxy(host.url);
  const distant = await host.connect({ url: proxy.url }).open(host.ids);
  const stream = distant.screen.watch();
  await stream.next();
  await sh(bot, 'pkill -STOP Xvfb');
  const capture = distant.screen.capture();
  await distant.computer.get();
  proxy.cut();
  await sh(bot, 'pkill -CONT Xvfb');
  expect(await capture).toMatchObject({ width: 1280 });
  expect((await stream.next()).value).toMatchObject({ key: true });
});

test('a wrong token, a wrong address and a daemon that stays away are told apart', async ({ host }) => {
  expect(await failure(host.connect({ token: 'wrong' }).computer.list())).toMatchObject({ code: 'unauthorized' });
  expect(() => createClient({ url: 'localhost:7420', token: 'x' })).toThrow(/^url: /);
  const impatient = host.connect({ reconnectMs: 100 });
  await impatient.computer.list();
  await host.stop();
  for (const client of [impatient, host.connect()]) {
    expect(await failure(client.computer.list())).toMatchObject({
      code: 'provider-unavailable',
      reason: 'daemon_unreachable',
    });
  }
});

test('the SDK bundles for a browser', async () => {
  const entry = JSON.parse(readFileSync('package.json', 'utf8')).exports['./client'].default;
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    platform: 'browser',
    format: 'esm',
    write: false,
  });
  expect(outputFiles[0].text).not.toMatch(/\bBuffer\.|["']node:/);
});
