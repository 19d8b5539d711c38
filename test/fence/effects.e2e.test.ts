import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openTerminal, sh, text, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { daemonProxy } from '../support/proxies.js';

const GATED = 'echo ran >>count; until [ -e go ]; do sleep 0.02; done; echo done';
const untilStarted = (bot) => sh(bot, 'until [ -s count ]; do sleep 0.02; done');

test('a repeat gets the recorded result, at once or after a crash, and other parameters a conflict', async ({
  host,
  bot,
}) => {
  const params = { effectId: 'e', command: 'echo ran >>count; echo $RANDOM $A', env: { A: 'hunter2', B: '' } };
  const [first, twin] = await Promise.all([bot.exec.run(params), bot.exec.run(params)]);
  await host.crashAndRestart();
  const later = await bot.exec.run({ ...params, env: { B: '', A: 'hunter2' } });
  expect([text(twin.stdout), text(later.stdout)]).toEqual([text(first.stdout), text(first.stdout)]);
  expect(await failure(bot.exec.run({ ...params, command: 'true' }))).toMatchObject({ code: 'conflict' });
  expect(await sh(bot, 'cat count')).toBe('ran');

  expect(await sh(await host.open('other'), 'echo mine', { effectId: 'e' })).toBe('mine');
  for (const name of readdirSync(host.stateDir).filter((file) => file.startsWith('state.db'))) {
    expect(readFileSync(join(host.stateDir, name)).includes('hunter2')).toBe(false);
  }
});

test('an effect whose outcome was lost never runs again', async ({ host, bot }) => {
  const calls = [failure(bot.exec.run({ command: GATED, effectId: 'e' })), failure(bot.exec.run({ command: GATED }))];
  await sh(bot, 'until [ "$(cat count | wc -l)" = 2 ]; do sleep 0.02; done', { strict: false });
  await host.crashAndRestart();
  for (const call of calls) expect(await call).toMatchObject({ code: 'outcome-unknown' });
  expect(await failure(bot.exec.run({ command: GATED, effectId: 'e' }))).toMatchObject({ code: 'outcome-unknown' });
  expect(await sh(bot, 'cat count')).toBe('ran\nran');
});

test('after a dropped connection the SDK rejoins the call, which runs once', async ({ host, bot }) => {
  const proxy = await daemonProxy(host.url);
  const call = host
    .connect({ url: proxy.url })
    .exec.run({ ...host.ids, command: GATED, stream: true }, { onItem() {} });
  await untilStarted(bot);
  proxy.cut();
  await sh(bot, 'touch go');
  expect(text((await call).stdout)).toBe('done\n');
  expect(await sh(bot, 'cat count')).toBe('ran');
});

test('an effect that nobody rejoins is aborted', async ({ host, bot }) => {
  const controller = new AbortController();
  const params = { ...host.ids, command: 'echo ran >count; exec sleep 300', effectId: 'e' };
  const posted = failure(host.post('exec.run', params, { signal: controller.signal }));
  await untilStarted(bot);
  controller.abort();
  await posted;
  await expect.poll(() => sh(bot, 'pgrep -cfx "sleep 300" || true')).toBe('0');
  expect(await failure(host.client.exec.run(params))).toMatchObject({ code: 'aborted', progress: { started: true } });
});

test('a retry is pinned to the revision of its first try, whether or not the daemon saw that', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  const sentAt = Date.now();
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  const params = { command: 'touch ran', effectId: 'seen' };
  expect(await failure(bot.exec.run(params))).toMatchObject({ code: 'human-control-active' });
  await bot.control.release({ leaseId });

  expect(await failure(bot.exec.run(params))).toMatchObject({ reason: 'control_epoch_changed' });
  const unseen = { ...params, effectId: 'unseen', effectAgeMs: Date.now() - sentAt + 200 };
  expect(await failure(bot.exec.run(unseen))).toMatchObject({ reason: 'control_epoch_changed' });
  expect(await failure(bot.exec.run({ ...params, effectId: 'ancient', effectAgeMs: 3_600_000 }))).toMatchObject({
    code: 'outcome-unknown',
  });
  const sinceStart = Date.now() - Date.parse((await host.client.daemon.status()).startedAt);
  const beforeDaemon = { ...params, effectId: 'earlier', effectAgeMs: sinceStart + 20_000 };
  expect((await failure(bot.exec.run(beforeDaemon))).message).toContain('restarted before this call arrived');
  expect(await sh(bot, 'ls')).toBe('');
});

test('neither a frame nor a token is replayed', async ({ host, bot }) => {
  const params = { effectId: 'e', actions: [type('a')], capture: true };
  const [first, again] = [await bot.input.act(params), await bot.input.act(params)];
  expect(again.capture.capturedAt > first.capture.capturedAt).toBe(true);
  await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  const duringTakeover = await bot.input.act(params);
  expect([duringTakeover.actionsRun, duringTakeover.capture]).toEqual([1, undefined]);

  await host.client.token.create({ effectId: 'e' });
  expect(await failure(host.client.token.create({ effectId: 'e' }))).toMatchObject({ reason: 'result_not_kept' });
  expect((await host.client.token.list()).tokens).toHaveLength(1);
});

test('an effect that a guard refused may be tried again, and an upload cannot be an effect', async ({ bot }) => {
  await openTerminal(bot, 'sleep 300', 'first');
  const params = { effectId: 'e', actions: [type('a')], app: 'second' };
  expect(await failure(bot.input.act(params))).toMatchObject({ code: 'target-mismatch' });
  await openTerminal(bot, 'sleep 300', 'second');
  expect(await bot.input.act(params)).toMatchObject({ actionsRun: 1 });
  expect(await failure(bot.file.write({ path: 'f', effectId: 'u' }, { upload: [] }))).toMatchObject({
    code: 'invalid-request',
  });
});
