// Files that never hold still, and what the status says meanwhile.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf, root } from '../support/workspace.js';
import { BOUND_MS } from '../support/writers.js';

const behindMsOf = async (bot) => (await bot.computer.get()).sync.behindMs;

/** Write number N puts N into block N * 389 % 1000, so the highest number in the file tells what all blocks hold. */
const OVERWRITER = `const file = fs.openSync('file', 'r+');
  let count = 0;
  setInterval(() => fs.writeSync(file, String(++count).padStart(4096), ((count * 389) % 1000) * 4096), 20);`;

test('a file that is overwritten every 20 ms is stored with no call, as it was at one instant', async ({
  host,
  bot,
}) => {
  const files = filesOf(host.client);
  await sh(bot, "printf '%4096000s' '' >file");
  await bot.sync.reconcile();
  await bot.process.launch({ processId: 'writer', command: 'node -e "$CODE"', env: { CODE: OVERWRITER } });
  await expect.poll(() => behindMsOf(bot)).toBeGreaterThan(1000);
  const history = async () => (await files.history({ path: 'file' })).entries;
  for (const count of [2, 3]) await expect.poll(history, { timeout: BOUND_MS }).toHaveLength(count);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok' });

  for (const { generationId } of await history()) {
    const found = (await files.text({ generationId })).match(/.{4096}/g).map(Number);
    const expected = Array(1000).fill(0);
    for (let count = 1; count <= Math.max(...found); count++) expected[(count * 389) % 1000] = count;
    expect(found).toEqual(expected);
  }
  await bot.process.stop({ processId: 'writer' });
  await expect.poll(() => behindMsOf(bot)).toBe(0);
});

test.for([
  ['reopens it', 'while :; do date >>log; sleep 0.2; done'],
  ['keeps it open', 'exec 3>>log; while :; do date >&3; sleep 0.2; done'],
])('a large log is stored without a copy or a pause, if its writer %s', async ([, writer], { host, bot }) => {
  const size = 200 * 2 ** 20;
  await sh(bot, `head -c ${size} < <(yes 'a line of the log') >~/log; mv ~/log log`);
  await bot.sync.reconcile();
  const watch = "fs.watch('/home/box/.computerd/staging', () => fs.writeFileSync('/tmp/copied', ''))";
  await bot.process.launch({ processId: 'watch', command: 'node -e "$CODE"', env: { CODE: watch } });
  await bot.process.launch({ processId: 'writer', command: `trap 'touch /tmp/paused' CONT; ${writer}` });
  const history = async () => (await filesOf(host.client).history({ path: 'log' })).entries;
  await expect.poll(async () => (await history()).length, { timeout: 100_000 }).toBeGreaterThan(1);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok' });
  const { bytes } = await bot.workspace.read({ root, path: 'log', offset: size });
  expect(bytes.length).toBeGreaterThan(0);
  expect(await sh(bot, `tail -c +${size + 1} log | head -c ${bytes.length}`)).toBe(
    Buffer.from(bytes).toString().trim(),
  );
  expect(await sh(bot, 'ls /tmp/copied /tmp/paused 2>/dev/null || true')).toBe('');
});

test('the status tells how far behind the store is while that is away', { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  await expect.poll(() => behindMsOf(bot)).toBe(0);
  const store = join(host.stateDir, 'store');
  renameSync(store, `${store}.away`);
  await sh(bot, 'echo 1 >file');
  await expect.poll(() => behindMsOf(bot)).toBeGreaterThan(7000);
  expect(await bot.computer.get()).toMatchObject({ sync: { status: 'failing' } });
  renameSync(`${store}.away`, store);
  await expect.poll(async () => (await bot.computer.get()).sync).toEqual({ status: 'live', behindMs: 0 });
  expect(await stored(bot, 'file')).toBe('1\n');
});

test('and while one file is held back, however many others are stored', async ({ bot }) => {
  await sh(bot, 'truncate -s 900G huge');
  await expect.poll(() => behindMsOf(bot)).toBeGreaterThan(1000);
  await sh(bot, 'echo 1 >small');
  await bot.sync.reconcile();
  expect(await behindMsOf(bot)).toBeGreaterThan(1000);
  await sh(bot, 'rm huge');
  await expect.poll(() => behindMsOf(bot)).toBe(0);
});

test('no copy takes a Computer over its disk limit, and the file is stored once it holds still', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 128 } } });
  const bot = await host.open();
  await sh(bot, 'head -c 80M /dev/zero >~/file; mv ~/file file');
  await bot.sync.reconcile();
  const env = { CODE: OVERWRITER.replace(', 20)', ', 1)') };
  await bot.process.launch({ processId: 'writer', command: 'node -e "$CODE"', env });
  await expect.poll(async () => (await bot.sync.reconcile()).detail).toContain('no room for a copy');
  expect((await bot.process.list()).processes).toMatchObject([{ status: 'running' }]);
  await bot.computer.hibernate();
  expect((await filesOf(host.client).history({ path: 'file' })).entries.length).toBeGreaterThan(1);
  expect((await bot.computer.get()).sync).toEqual({ status: 'stored', behindMs: 0 });
});
