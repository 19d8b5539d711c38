// How much the store grows, and what gives way when its disk is full.
import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { storeBytes } from '../support/store.js';
import { filesOf, root } from '../support/workspace.js';

const MiB = 2 ** 20;

test('lines appended to a 200 MB log grow the store by little, also over opens and a wake', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  await sh(bot, 'head -c 150000000 /dev/urandom | base64 >~/log; mv ~/log log');
  await bot.sync.reconcile();
  await bot.computer.hibernate();
  const before = storeBytes(host);
  expect(before).toBeGreaterThan(150e6);
  for (let line = 0; line < 10; line++) {
    await sh(bot, `echo line ${line} >>log`);
    await (line % 2 ? bot.sync.reconcile() : bot.computer.open());
  }
  expect((await bot.workspace.history({ root, path: 'log' })).entries.length).toBeGreaterThan(5);
  expect(storeBytes(host) - before).toBeLessThan(100_000);
  const hash = await sh(bot, 'sha256sum log | cut -c1-64');
  await bot.computer.destroy();
  expect([
    await sh(bot, 'sha256sum log | cut -c1-64'),
    (await bot.workspace.stat({ root, path: 'log' })).generation.contentHash,
  ]).toEqual([hash, hash]);
});

test("a checkpoint shares the bytes of a root's file", { tags: ['own-daemon'] }, async ({ bot }) => {
  await sh(bot, 'head -c 20M /dev/urandom >video; cp video /workspace');
  await bot.sync.reconcile();
  expect((await bot.checkpoint.create()).storedBytes).toBeLessThan(MiB);
});

/** A disk of its own for the store, with 64 MiB above the reserve. */
async function startOnSmallDisk(startHost) {
  return startHost({ limits: { diskReserveMiB: 32 } }, (host) => {
    const store = join(host.stateDir, 'store');
    mkdirSync(host.stateDir, { mode: 0o700 });
    mkdirSync(store);
    // The mount is the daemon's alone, and goes with it.
    host.launcher = ['unshare', '--mount', 'sh', '-ec', 'mount -t tmpfs -o size=96m none "$0"; exec "$@"', store];
  });
}

test("on a full disk old versions give way, the greediest User's first, and current files never", async ({
  startHost,
}) => {
  const host = await startOnSmallDisk(startHost);
  const [greedy, modest] = ['greedy', 'modest'].map((userId) => filesOf(host.client, { userId }));
  const first = await modest.put('note', 'first');
  await modest.put('note', 'second');
  const write = (files, path) => files.write({ path, bytes: randomBytes(8 * MiB) });
  for (let round = 0; round < 20; round++) expect(await write(greedy, 'rewritten')).toMatchObject({ status: 'ok' });
  expect((await greedy.history({ path: 'rewritten' })).entries.length).toBeGreaterThan(1);
  await greedy.delete({ path: 'rewritten' });

  for (let file = 0; file < 7; file++) expect(await write(modest, `file ${file}`)).toMatchObject({ status: 'ok' });
  expect(await failure(modest.write({ path: 'too much', bytes: randomBytes(16 * MiB) }))).toMatchObject({
    reason: 'disk_full',
  });
  expect(await modest.text({ generationId: first.generationId })).toBe('first');
  await modest.delete({ path: 'file 0' });
  await host.client.store.collect({ userId: 'modest' });
  expect(await write(greedy, 'again')).toMatchObject({ status: 'ok' });
  expect([await modest.text('note'), (await modest.paths()).length]).toEqual(['second', 7]);
  expect(await host.client.store.verify()).toMatchObject({ damaged: 0 });
});

test('on a full disk old automatic checkpoints give way, and the newest stays', async ({ startHost }) => {
  const host = await startOnSmallDisk(startHost);
  const bot = await host.open();
  const rewrite = async (size) => {
    const hash = await sh(bot, `cd /workspace; head -c ${size} /dev/urandom >image; sha256sum image`);
    await bot.computer.hibernate();
    return hash;
  };
  for (let round = 0; round < 3; round++) await rewrite('18M');
  const other = filesOf(host.client, { userId: 'other' });
  expect(await other.write({ path: 'file', bytes: randomBytes(15 * MiB) })).toMatchObject({ status: 'ok' });
  await other.delete({ path: 'file' });

  await rewrite('20M');
  const hash = await rewrite('30M');
  expect((await bot.computer.get()).checkpointFailure).toBeUndefined();
  await bot.checkpoint.restore({ checkpointId: (await bot.computer.destroy()).checkpointId });
  expect(await sh(bot, 'cd /workspace; sha256sum image')).toBe(hash);
});

test("the versions of a growing file do not push other files' history over the quota", async ({ startHost }) => {
  const host = await startHost({ workspace: { quotaBytes: 16 * MiB } });
  const files = filesOf(host.client, { userId: 'user' });
  const { generationId } = await files.put('deleted', 'still wanted');
  await files.delete({ path: 'deleted' });
  const log = randomBytes(6 * MiB);
  for (let short = 8; short >= 0; short--)
    await files.write({ path: 'log', bytes: log.subarray(0, log.length - short) });
  expect(await host.client.store.collect({ userId: 'user' })).toMatchObject({ expiredVersions: 0 });
  for (let round = 0; round < 4; round++) await files.write({ path: 'log', bytes: randomBytes(6 * MiB) });
  expect(await files.text({ generationId })).toBe('still wanted');
  await host.client.store.collect({ userId: 'user' });
  expect(await files.text({ generationId })).toBe('not-found');
});
