import { cpSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { digest } from '../support/pixels.js';

const root = { kind: 'bot-files' };
const LISTING = `find . -mindepth 1 -printf '%p %y %m %l\n' | sort; find . -type f -print0 | sort -z | xargs -0 sha256sum`;

test('a file written by a shell reaches the store with no call, and is back after a destroy', async ({ host, bot }) => {
  await sh(bot, 'mkdir -p notes; echo hello >notes/a.txt');
  // Reads are served from the store, and start no sync.
  await expect.poll(() => stored(bot, 'notes/a.txt')).toBe('hello\n');
  expect((await bot.workspace.read({ root, path: 'notes/a.txt' })).generation).toMatchObject({
    contentHash: digest('hello\n'),
    size: 6,
    mode: 0o644,
    writer: { kind: 'unattributed' },
  });

  await bot.computer.destroy();
  expect(await leftovers(host.instanceId)).toEqual({ containers: [], volumes: [] });
  expect(await stored(bot, 'notes/a.txt')).toBe('hello\n');
  expect(await sh(await host.open(), 'cat notes/a.txt')).toBe('hello');
});

test('edits, renames, deletions and changes of type follow with no call', async ({ bot }) => {
  await sh(bot, 'mkdir -p a/b; echo 1 >a/b/c; echo 2 >d; echo 3 >e');
  await expect
    .poll(() => Promise.all(['a/b/c', 'd', 'e'].map((path) => stored(bot, path))))
    .toEqual(['1\n', '2\n', '3\n']);
  await sh(bot, 'mv a z; echo 4 >>d; rm e; mkdir e; echo 5 >e/f');
  await expect
    .poll(() => Promise.all(['a/b/c', 'z/b/c', 'd', 'e/f'].map((path) => stored(bot, path))))
    .toEqual(['not-found', '1\n', '2\n4\n', '5\n']);
});

test('modes, links, empty things, odd names and large files come back as they were', async ({ bot }) => {
  await sh(
    bot,
    `mkdir -p empty private/deep; chmod 700 private; : >nothing; echo run >tool; chmod 755 tool
    ln -s /etc/passwd outside; ln -s missing dangling; ln -s .. private/up
    echo x >'résumé 1.csv'; echo y >$'line\\nbreak'; echo z >'back\\slash '; head -c 40M /dev/urandom >private/deep/large`,
  );
  const before = await sh(bot, LISTING);
  await sh(bot, 'mkfifo fifo');
  expect(await bot.sync.reconcile()).toMatchObject({
    status: 'ok',
    failures: 0,
    detail: expect.stringContaining('FIFO'),
  });
  await bot.computer.destroy();

  expect(await stored(bot, 'outside')).toBe('/etc/passwd');
  expect(await failure(bot.workspace.read({ root, path: 'private/deep/large' }))).toMatchObject({
    code: 'limit-exceeded',
  });
  const { bytes } = await bot.workspace.read({ root, path: 'private/deep/large', offset: 40 * 2 ** 20 - 1000 });
  expect(await sh(bot, LISTING)).toBe(before);
  expect(await sh(bot, 'tail -c 1000 private/deep/large | sha256sum')).toBe(`${digest(bytes)}  -`);
});

test('an edit that keeps size and mtime is found by a full scan', async ({ bot }) => {
  await sh(bot, 'echo old >file; touch -d 2020-01-01 file');
  await bot.sync.reconcile();
  await sh(bot, 'echo new >file; touch -d 2020-01-01 file');
  await bot.sync.reconcile();
  expect(await stored(bot, 'file')).toBe('new\n');
});

test('a root that is swapped for an empty directory deletes nothing', async ({ bot }) => {
  await sh(bot, 'for i in $(seq 50); do echo $i >file$i; done');
  await bot.sync.reconcile();
  await sh(bot, 'd=$PWD; cd; mv $d old; mkdir $d');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 0 });
  expect(await sh(bot, 'ls | wc -l; rm file7')).toBe('50');
  await expect.poll(() => stored(bot, 'file7')).toBe('not-found');
  expect(await stored(bot, 'file8')).toBe('8\n');
});

test('what cannot be read is not deleted, is reported, and keeps the volumes', async ({ host, bot }) => {
  await sh(bot, 'mkdir locked; echo safe >locked/file');
  await bot.sync.reconcile();
  await sh(bot, 'chmod 000 locked');
  expect(await bot.sync.reconcile()).toMatchObject({
    status: 'unavailable',
    failures: 1,
    detail: expect.stringContaining('locked'),
  });
  expect((await host.health()).warnings.map(({ name }) => name)).toContain('sync-failing');
  expect(await failure(bot.computer.destroy())).toMatchObject({ reason: 'sync_failed' });
  expect(await bot.computer.get()).toMatchObject({ state: 'running', backendGeneration: 1 });
  await bot.computer.destroy({ force: true });
  expect(await sh(bot, 'cat locked/file')).toBe('safe');
});

test('files left unsynced by a killed container are stored before a destroy', async ({ host, bot }) => {
  await failure(bot.exec.run({ command: 'kill -STOP $PPID; echo last >file; kill -KILL $PPID' }));
  expect(await stored(bot, 'file')).toBe('not-found');
  await bot.computer.destroy();
  expect(await stored(bot, 'file')).toBe('last\n');
  expect(await host.containers()).toEqual([]);
});

test('while the store is away nothing is deleted, and it catches up afterwards', async ({ host, bot }) => {
  await sh(bot, 'echo 1 >before');
  await bot.sync.reconcile();
  const store = join(host.stateDir, 'store');
  renameSync(store, `${store}.away`);
  await sh(bot, 'echo 2 >during');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'unavailable', removed: 0 });
  expect(await stored(bot, 'before')).toBe('unavailable');
  await expect.poll(async () => (await host.health()).status).toBe(503);
  renameSync(`${store}.away`, store);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok' });
  expect([await stored(bot, 'before'), await stored(bot, 'during')]).toEqual(['1\n', '2\n']);
});

test('nothing is pushed from a root that is not fully restored', async ({ host, bot }) => {
  await sh(bot, 'echo one >a; echo two >b');
  await bot.computer.destroy();
  const users = join(host.stateDir, 'store/users');
  const blob = join(users, readdirSync(users)[0], 'blobs', digest('two\n'));
  renameSync(blob, `${blob}.away`);

  expect((await bot.computer.open()).sync).toMatchObject({
    status: 'unavailable',
    detail: expect.stringContaining('lost the blob'),
  });
  expect(await sh(bot, 'ls; rm a; echo three >c')).toBe('a');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'unavailable', pushed: 0 });
  expect([await stored(bot, 'a'), await stored(bot, 'c')]).toEqual(['one\n', 'not-found']);
  renameSync(`${blob}.away`, blob);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok' });
  expect([await sh(bot, 'cat b'), await stored(bot, 'c')]).toEqual(['two', 'three\n']);
});

test('reads keep Users and Bots apart, and never tidy a path', async ({ host, bot }) => {
  await sh(bot, 'echo mine >file');
  await bot.sync.reconcile();
  const read = async (params) =>
    (await host.client.workspace.read({ userId: 'user', botId: 'bot', root, path: 'file', ...params })).status;
  expect([await read({}), await read({ userId: 'other' }), await read({ botId: 'other' })]).toEqual([
    'ok',
    'not-found',
    'not-found',
  ]);
  expect(await read({ botId: 'other', root: { ...root, botId: 'bot' } })).toBe('ok');
  for (const path of ['', '/file', ' file', 'file ', './file', 'a/../file', 'a//b', 'a\\b', 'a\nb', 'file/']) {
    expect(await read({ path }), path).toBe('refused');
  }
  expect(await failure(read({ root: { kind: 'nope' } }))).toMatchObject({ code: 'capability-unavailable' });
});

test('an older copy of the store deletes nothing on the Computer', async ({ host, bot }) => {
  const store = join(host.stateDir, 'store');
  await sh(bot, 'echo 1 >old');
  await bot.sync.reconcile();
  cpSync(store, `${store}.backup`, { recursive: true });
  await sh(bot, 'echo 2 >new');
  await host.stop();
  rmSync(store, { recursive: true });
  renameSync(`${store}.backup`, store);
  await host.start();
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', removed: 0 });
  expect([await sh(bot, 'cat old new'), await stored(bot, 'new')]).toEqual(['1\n2', '2\n']);
});

test('a file over the limit is reported, and holds nothing up', async ({ bot }) => {
  await sh(bot, 'truncate -s 900G disk.img; echo small >small');
  expect(await bot.sync.reconcile()).toMatchObject({
    failures: 1,
    detail: expect.stringContaining('larger than the limit'),
  });
  await bot.computer.rebind();
  expect([await sh(bot, 'ls'), await stored(bot, 'small')]).toEqual(['disk.img\nsmall', 'small\n']);
});

test('a forced destroy does not queue behind a sync that takes for ever', async ({ startHost }) => {
  const host = await startHost({ sync: { fileBytesMax: 2 ** 40 } });
  const bot = await host.open();
  await sh(bot, 'truncate -s 900G disk.img');
  const hibernation = failure(bot.computer.hibernate());
  await sh(bot, 'until ls -l /proc/$PPID/fd | grep -q disk.img; do sleep 0.02; done', { strict: false });
  expect(await bot.computer.destroy({ purge: true })).toEqual({ state: 'destroyed' });
  expect(await hibernation).toMatchObject({ code: 'aborted' });
});

test('a large file that keeps growing is not stored at every step', async ({ host, bot }) => {
  await sh(bot, 'head -c 10M /dev/zero >~/log; mv ~/log log; for i in $(seq 10); do sleep 0.2; echo $i >>log; done');
  await bot.sync.reconcile();
  const users = join(host.stateDir, 'store/users');
  expect(readdirSync(join(users, readdirSync(users)[0], 'blobs')).length).toBeLessThanOrEqual(3);
  expect((await bot.workspace.read({ root, path: 'log', offset: 10 * 2 ** 20 })).bytes).toHaveLength(21);
});
