import { PassThrough } from 'node:stream';
import { expect } from 'vitest';
import { openTerminal, sh, stored } from '../support/computer.js';
import { imageWith, leftovers, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { APP, openWith, originsImage } from '../support/repositories.js';
import { holdReprovision, inContainer } from '../support/reprovision.js';
import { UNWATCHED } from '../support/workspace.js';

const ONE_BACKEND = { containers: { length: 1 }, volumes: { length: 2 } };
const COUNT = 'for ((n = 0; ; n++)); do echo $n >>/tmp/count; sleep 0.02; done';

async function expectCounting(bot) {
  const count = async () => Number(await sh(bot, 'wc -l </tmp/count'));
  await expect.poll(count).toBeGreaterThan(await count());
}

test('a reprovision carries the files to new volumes, once for each key', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const bot = await openWith(host);
  const { run } = await bot.run.start({ mode: 'write' });
  await sh(bot, `echo edited >sum.js; echo home >~/file; echo unsynced >~/${bot.tenant.directory}/file`);
  await sh(bot, 'echo in-run >sum.js', { runId: run.runId });
  const before = await leftovers(host.instanceId);

  const configuration = {
    image: await originsImage(),
    repositories: [{ url: APP, ref: 'next' }],
    setup: 'echo set-up >>~/file',
  };
  const wish = { key: 'first', configuration };
  const [one, twin] = await Promise.all([bot.computer.reprovision(wish), bot.computer.reprovision(wish)]);
  expect(one).toMatchObject({ status: 'succeeded', backendGeneration: 2, replayed: false });
  expect(twin).toEqual({ ...one, replayed: true });
  await host.crashAndRestart();
  expect(await bot.computer.reprovision(wish)).toEqual(twin);
  expect(await failure(bot.computer.reprovision({ key: 'first' }))).toMatchObject({ code: 'conflict' });

  const files = await sh(bot, `cat version sum.js ~/file ~/${bot.tenant.directory}/file`);
  expect(files.split('\n')).toEqual(['next', 'edited', 'home', 'set-up', 'unsynced']);
  expect(await sh(bot, 'git status --short', { runId: run.runId })).toBe('M sum.js');
  expect(await stored(bot, 'file')).toBe('unsynced\n');
  expect(await bot.computer.get()).toMatchObject({
    recipe: { revision: 2, matches: true },
    lineage: [{ backendGeneration: 2, reason: 'reprovisioned', recipeRevision: 2 }, { recipeRevision: 1 }],
    checkpoints: [{ checkpointId: one.checkpointId, reason: 'reprovision' }],
  });
  const after = await leftovers(host.instanceId);
  expect(after).toMatchObject(ONE_BACKEND);
  expect(after.volumes.filter((name) => before.volumes.includes(name))).toEqual([]);
});

test('meanwhile processes stand still and calls get `updating`; the generation rises only at the switch', async ({
  host,
  bot,
}) => {
  await bot.process.launch({ processId: 'count', command: COUNT });
  const { old, spare, outcome, proceed } = await holdReprovision(host, bot, 'key');
  expect(await inContainer(old, "ps -o stat= -p $(pgrep -of 'tmp/coun[t]')")).toMatch(/^T/);
  for (const call of [bot.exec.run({ command: 'true' }), bot.screen.capture(), host.open('other')].map(failure))
    expect(await call).toMatchObject({ code: 'updating', retryable: true });
  expect(await bot.computer.get()).toMatchObject({
    state: 'updating',
    backendGeneration: 1,
    reprovisions: [{ status: 'running' }],
  });

  await proceed();
  expect(await outcome).toMatchObject({ backendGeneration: 2 });
  expect(await host.containers()).toEqual([spare.id]);
});

test('a reprovision that fails leaves the old backend serving', async ({ host, bot }) => {
  await bot.process.launch({ processId: 'count', command: COUNT });
  const { windowId } = await openTerminal(bot, 'cat');
  const [{ revision }, { recipe }] = [await bot.screen.capture(), await bot.computer.get()];
  const blind = await imageWith(
    'computerd-test-blind',
    await minimalImage(),
    '',
    'RUN ln -sf /bin/false /usr/bin/Xvfb',
  );
  const attempts = [
    [{ setup: 'rm -rf /workspace/*; echo broken; exit 1' }, 'broken'],
    [{ repositories: [{ url: '/no/such/repository' }] }, '/no/such/repository'],
    [{ image: blind }, 'cannot start a desktop'],
  ];
  await sh(bot, 'echo kept >/workspace/file');
  for (const [configuration, cause] of attempts) {
    const error = await failure(bot.computer.reprovision({ key: cause, configuration }));
    expect(error.message).toContain(cause);
    expect((await failure(bot.computer.reprovision({ key: cause, configuration }))).message).toBe(error.message);
    expect(await sh(bot, 'cat /workspace/file', { expect: revision })).toBe('kept');
  }
  await expectCounting(bot);
  expect((await bot.window.list()).windows).toMatchObject([{ windowId }]);
  expect(await bot.computer.get()).toMatchObject({
    ...{ state: 'running', backendGeneration: 1, recipe },
    reprovisions: attempts
      .toReversed()
      .map(([, key]) => ({ key, status: 'failed', error: { message: expect.stringContaining(key) } })),
  });
  expect(await leftovers(host.instanceId)).toMatchObject(ONE_BACKEND);
});

test('a daemon that dies in a reprovision comes back to the old backend', async ({ host, bot }) => {
  await bot.process.launch({ processId: 'count', command: COUNT });
  const { old, outcome, configuration } = await holdReprovision(host, bot, 'key');
  await host.crashAndRestart();
  expect(await outcome).toBeInstanceOf(Error);
  await expectCounting(bot);
  await expect.poll(() => leftovers(host.instanceId)).toMatchObject({ ...ONE_BACKEND, containers: [old.id] });
  expect(await failure(bot.computer.reprovision({ key: 'key', configuration }))).toMatchObject({ code: 'aborted' });
  expect(await bot.computer.get()).toMatchObject({ backendGeneration: 1, reprovisions: [{ status: 'failed' }] });
});

test("a User's token may reprovision, but not with another recipe", async ({ host, bot }) => {
  const { computer } = host.connect({ token: (await host.client.token.create({ userId: host.userId })).token });
  expect(await failure(computer.reprovision({ userId: host.userId, configuration: {} }))).toMatchObject({
    code: 'forbidden',
  });
  await sh(bot, 'echo kept >/workspace/file');
  await bot.computer.hibernate();
  expect(await computer.reprovision({ userId: host.userId })).toMatchObject({ status: 'succeeded' });
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
});

test('a write that the checkpoint has missed is not acknowledged', async ({ host, bot }) => {
  const upload = new PassThrough();
  upload.write('first half');
  const write = failure(bot.file.write({ path: '/workspace/file' }, { upload }));
  await sh(bot, 'until [ -n "$(ls -A /workspace)" ]; do sleep 0.02; done');
  const { outcome, proceed } = await holdReprovision(host, bot, 'key');
  upload.end('second half');
  await proceed();
  await outcome;
  expect(await write).toMatchObject({ code: 'revision-invalidated' });
});
