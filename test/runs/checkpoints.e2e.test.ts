import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { cluster } from '../kubernetes/cluster.js';
import { sh, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { LISTING, storeFiles } from '../support/workspace.js';

const cwd = '/workspace';
const blobsOf = (host) => storeFiles(host, 'blobs');

test('a restore brings back the workspace and the home, but not the roots or the profiles', async ({ host, bot }) => {
  await sh(
    bot,
    `echo old >durable; echo old >~/.profile-of-mine; mkdir -p ~/.config/chromium; touch ~/.config/chromium/Cookies`,
  );
  const make = `mkdir -p empty deep/er closed; head -c 3M /dev/urandom >deep/large; touch nothing closed/in $'odd\\n\\xff'
    echo run >deep/er/script; chmod 750 deep/er/script; chmod 500 closed; ln -s /etc/passwd out; ln -s nowhere dangling
    touch -d 2001-02-03 deep/large`;
  await sh(bot, make, { cwd });
  const before = await sh(bot, `${LISTING}; date -r deep/large`, { cwd });
  await sh(bot, 'mkfifo fifo', { cwd });
  const made = await bot.checkpoint.create({ label: 'Before' });
  expect(made).toMatchObject({ label: 'Before', reason: 'requested', skipped: 1, backendGeneration: 1 });

  await sh(bot, 'echo new >durable; echo new >~/.profile-of-mine; cd /workspace; rm -r deep; echo later >later');
  const running = failure(bot.exec.run({ command: 'touch /tmp/up; sleep 300' }));
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  const { backendGeneration, replacedCheckpointId } = await bot.checkpoint.restore({ checkpointId: made.checkpointId });
  expect(await running).toMatchObject({ code: 'revision-invalidated', reason: 'backend_replaced' });
  expect(await sh(bot, `${LISTING}; date -r deep/large`, { cwd })).toBe(before);
  expect(await sh(bot, 'cat durable ~/.profile-of-mine; test ! -e ~/.config/chromium/Cookies')).toBe('new\nold');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', conflicts: 0, removed: 0 });
  expect(await stored(bot, 'durable')).toBe('new\n');
  expect((await bot.computer.get()).lineage[0]).toMatchObject({ backendGeneration, reason: 'restored' });
  expect(await host.leftovers()).toMatchObject({ containers: { length: 1 }, volumes: { length: cluster ? 1 : 2 } });

  expect((await bot.checkpoint.create()).parentId).toBe(made.checkpointId);
  await bot.checkpoint.restore({ checkpointId: replacedCheckpointId });
  expect(await sh(bot, 'cat later', { cwd })).toBe('later');
});

test('paths that shut their owner out are carried with their modes, and every path with its time', async ({ bot }) => {
  const make = `mkdir -p shut/inner listed; echo one >closed; echo two >shut/inner/file; echo three >listed/file
    head -c 3M /dev/urandom >shut/large; ln -s closed link; sha256sum shut/large >sum
    touch -d @1700000000.000101 shut/inner/file output; touch -d @1700000000.000102999 input shut/inner
    touch -d @4000000000.5 future; touch -d @-86400 ancient; touch -h -d @1600000000.25 link
    chmod 0 closed shut/large shut/inner/file shut/inner shut; chmod 400 listed`;
  await sh(bot, make, { cwd });
  const modes = () => sh(bot, 'stat -c %a closed shut listed | xargs', { cwd });
  await bot.checkpoint.create();
  expect(await modes()).toBe('0 0 400');

  await bot.computer.reprovision();
  expect(await modes()).toBe('0 0 400');
  const inside = `chmod 700 shut listed; stat -c %a shut/inner shut/large; chmod 700 shut/inner; stat -c %a shut/inner/file
    chmod -R u+r closed shut; cat closed shut/inner/file listed/file; sha256sum --quiet -c sum`;
  expect(await sh(bot, inside, { cwd })).toBe('0\n0\n0\none\ntwo\nthree');
  expect(await sh(bot, 'stat -c %.6Y output input shut/inner future ancient link | xargs', { cwd })).toBe(
    '1700000000.000101 1700000000.000102 1700000000.000102 4000000000.500000 -86400.000000 1600000000.250000',
  );
});

test('bytes are stored once, and go with the last checkpoint that needs them', async ({ host, bot }) => {
  await sh(bot, 'head -c 2M /dev/urandom >large; cp large copy; for n in $(seq 300); do echo $n >small-$n; done', {
    cwd,
  });
  const first = await bot.checkpoint.create();
  expect(first.bytes).toBeGreaterThan(4 * 2 ** 20);
  expect(first.storedBytes).toBeLessThan(3 * 2 ** 20);
  expect(await bot.checkpoint.create()).toMatchObject({ parentId: first.checkpointId, storedBytes: 0 });
  // The same size and time, so only the change time shows it.
  await sh(bot, 'cp -p small-1 /tmp/times; echo x >small-1; touch -r /tmp/times small-1; mv large moved', { cwd });
  await host.crashAndRestart();
  const last = await bot.checkpoint.create();
  expect(last.storedBytes).toBeLessThan(100_000);

  const { checkpoints } = await bot.checkpoint.list();
  expect(checkpoints).toEqual([last, expect.anything(), first]);
  expect((await bot.computer.get()).checkpoints).toEqual(checkpoints);
  for (const { checkpointId } of checkpoints.slice(1)) await bot.checkpoint.delete({ checkpointId });
  await bot.computer.destroy();
  await bot.checkpoint.restore({ checkpointId: last.checkpointId });
  expect(await sh(bot, 'cmp moved copy; cat small-1 small-300', { cwd })).toBe('x\n300');
  for (const { checkpointId } of (await bot.checkpoint.list()).checkpoints)
    await bot.checkpoint.delete({ checkpointId });
  expect(blobsOf(host)).toEqual([]);
  expect(await failure(bot.checkpoint.restore({ checkpointId: last.checkpointId }))).toMatchObject({
    code: 'not-found',
  });
});

test('a checkpoint is of one moment, and the writer goes on afterwards', async ({ bot }) => {
  // Each round is written to `a`, then to 200 files, then to `z`. Files read at different times would be many rounds apart.
  const command = 'for ((n = 1; ; n++)); do for name in a {1..200} z; do echo $n >>$name; done; done';
  await bot.process.launch({ processId: 'writer', command, cwd });
  const rounds = async () => (await sh(bot, 'tail -qn 1 a 1 200 z', { cwd })).split('\n').map(Number);
  await sh(bot, 'until [ -s z ]; do sleep 0.02; done; head -c 50M /dev/urandom >m', { cwd });
  const { checkpointId } = await bot.checkpoint.create();
  const [soon] = await rounds();
  await expect.poll(async () => (await rounds())[0]).toBeGreaterThan(soon);

  await bot.checkpoint.restore({ checkpointId });
  const restored = await rounds();
  expect(restored).toEqual(restored.toSorted((one, other) => other - one));
  expect(restored[0] - restored[3]).toBeLessThanOrEqual(1);
});

test('what does not fit fails the checkpoint, and stores nothing', async ({ startHost }) => {
  const host = await startHost({ workspace: { quotaBytes: 2 ** 20 } });
  const bot = await host.open();
  await bot.process.launch({ processId: 'idle', command: 'sleep 300' });
  await sh(bot, 'mkdir deep; head -c 2M /dev/urandom >deep/large', { cwd });
  expect(await failure(bot.checkpoint.create())).toMatchObject({ code: 'limit-exceeded', reason: 'quota' });
  expect(blobsOf(host)).toEqual([]);
  expect(await sh(bot, 'ps -eo stat= | grep -c T || true')).toBe('0');
});

test('a damaged checkpoint is reported, and is not restored', async ({ host, bot }) => {
  await sh(bot, 'head -c 1M /dev/urandom >large', { cwd });
  const { checkpointId } = await bot.checkpoint.create();
  await sh(bot, 'echo present >large', { cwd });
  const blob = blobsOf(host).find((path) => readFileSync(path).length > 2 ** 20);
  writeFileSync(blob, readFileSync(blob).fill(0, 2 ** 19, 2 ** 19 + 8));

  expect(await host.cli(['store', 'verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('In a checkpoint'),
  });
  expect((await failure(bot.checkpoint.restore({ checkpointId }))).message).toContain('damaged');
  expect(await sh(bot, 'cat large', { cwd, expect: { backendGeneration: 1 } })).toBe('present');
});
