import { expect } from 'vitest';
import { sh, stateOf } from '../support/computer.js';
import { baseImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';

const assign = (host, configuration) => host.client.computer.assign({ userId: host.userId, configuration });

test('a Computer that keeps crashing is not started for a while, and says why', async ({ host, bot }) => {
  for (let crash = 0; crash < 3; crash++)
    await failure(sh(bot, 'echo "last words" >/proc/1/fd/1; kill -KILL $PPID; sleep 300'));
  expect(await failure(sh(bot, 'true'))).toMatchObject({
    ...{ code: 'provider-unavailable', reason: 'crash_loop', retryable: true },
    message: expect.stringMatching(/3 times in a row.*exited with 137. last words/),
  });
  await expect.poll(() => host.warnings()).toEqual(['crash-loop']);
  await host.open('bot', 'other');
  await expect.poll(() => sh(bot, 'echo back').catch(({ reason }) => reason)).toBe('back');

  await failure(sh(bot, 'kill -KILL $PPID; sleep 300'));
  expect((await failure(sh(bot, 'true'))).message).toMatch(/4 times in a row, and is not started for (9|10) s/);
  await bot.computer.rebind();
  await expect.poll(() => host.warnings()).toEqual([]);
});

test('a kill for want of memory is reported as one, for a command and for the guest', async ({ host }) => {
  await assign(host, { resources: { memoryMiB: 256 } });
  const bot = await host.open();
  await bot.process.launch({ processId: 'bystander', command: 'exec sleep 300' });
  const HOG = 'head -c 1G /dev/zero | tail -c 1G >/dev/null';
  expect(await bot.exec.run({ command: HOG })).toMatchObject({ exitCode: 137, killedFor: 'memory' });
  expect((await bot.exec.run({ command: 'kill -KILL $$' })).killedFor).toBeUndefined();
  expect((await bot.process.stop({ processId: 'bystander' })).killedFor).toBeUndefined();
  await bot.process.launch({ processId: 'hog', command: HOG });
  await expect.poll(() => bot.process.inspect({ processId: 'hog' })).toMatchObject({ killedFor: 'memory' });
  expect(await host.cli(['exec', host.userId, HOG])).toMatchObject({
    stderr: expect.stringContaining('ran out of memory'),
  });

  const events = host.client.events.watch();
  await events.next();
  expect(
    await failure(sh(bot, `echo 1000 >/proc/$PPID/oom_score_adj; echo 0 >/proc/$$/oom_score_adj; ${HOG}`)),
  ).toMatchObject({
    reason: 'backend_replaced',
    message: expect.stringContaining('ran out of memory'),
  });
  expect((await events.next()).value).toMatchObject({ state: 'lost', loss: { cause: 'out-of-memory' } });
  expect([await stateOf(bot), (await bot.computer.get()).lastLoss.cause]).toEqual(['lost', 'out-of-memory']);
});

test('an image without the packages says what it lacks, and leaves no container', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { image: await baseImage() } });
  expect(await failure(host.open())).toMatchObject({
    code: 'provider-failure',
    message: expect.stringContaining('tini'),
  });
  expect(await host.containers()).toEqual([]);
});
