import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { GUEST_PID, sh, stored } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { digest } from '../support/pixels.js';
import { blobWith } from '../support/store.js';
import { filesOf, LISTING, NO_COUNTS, root, UNWATCHED } from '../support/workspace.js';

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
    echo x >'résumé 1.csv'; echo y >$'line\\nbreak'; echo z >'back\\slash '; head -c 40M /dev/urandom >private/deep/large
    mkdir $'caf\\xe9' locked; echo latin >$'caf\\xe9/\\xff'; echo in >locked/file; chmod 555 locked; echo dots >...`,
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

test.for(['the watcher', 'a full scan'])(
  'an edit that keeps size and mtime is found by %s',
  async (finder, { sharedHost }) => {
    const bot = await (await sharedHost(finder === 'the watcher' ? {} : UNWATCHED)).open();
    for (const text of ['one', 'two', 'six']) {
      await sh(bot, `printf ${text} >file; touch -d 2020-01-01 file`);
      if (finder === 'a full scan') await bot.sync.reconcile();
      await expect.poll(() => stored(bot, 'file')).toBe(text);
    }
  },
);

test('each count of a summary counts what it says', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const after = async (command) => sh(bot, command).then(() => bot.sync.reconcile());
  expect(await after('mkdir -p d/e empty; touch d/e/a b c edited same')).toMatchObject({ ...NO_COUNTS, pushed: 6 });
  expect(await after('true')).toEqual({ ...NO_COUNTS, status: 'ok', detail: '', leftOut: 0, unsynced: [] });
  expect(await after('rm -r d; chmod +x b')).toMatchObject({ ...NO_COUNTS, removed: 1, pushed: 1 });

  await failure(bot.exec.run({ command: `echo shell >edited; printf both >same; kill -KILL ${GUEST_PID}` }));
  expect(await bot.sync.reconcile()).toMatchObject({ ...NO_COUNTS, status: 'skipped' });
  for (const [path, text] of [
    ['new/a', ''],
    ['new/b', ''],
    ['edited', 'store'],
    ['same', 'both'],
  ])
    await files.put(path, text);
  await files.delete({ path: 'c' });
  expect((await bot.computer.open()).sync).toMatchObject({
    ...NO_COUNTS,
    pulled: 2,
    removed: 1,
    conflicts: 1,
    adopted: 1,
  });
});

test('the signal moves with any durable file and nothing else, and is absent while the Computer sleeps', async ({
  bot,
}) => {
  const signalAfter = async (command) => sh(bot, command).then(async () => (await bot.sync.signal()).signal);
  const first = await signalAfter('true');
  expect([await signalAfter('ls; echo 1 >/tmp/a; echo 1 >~/a'), (await bot.sync.reconcile()).signal]).toEqual([
    first,
    first,
  ]);
  const signals = [
    first,
    await signalAfter('echo 1 >a'),
    await signalAfter('echo 1 >~/shared/a'),
    await signalAfter('rm a'),
  ];
  await bot.computer.hibernate();
  expect(await bot.sync.signal()).toEqual({ status: 'skipped', detail: 'The Computer is hibernated.' });
  expect(new Set([...signals, await signalAfter('true'), undefined]).size).toBe(6);
});

test('rebuildable folders are left out and listed, unless the User says otherwise', async ({ host, bot }) => {
  const files = filesOf(host.client);
  await sh(
    bot,
    'mkdir -p app/node_modules/x __pycache__; touch app/node_modules/x/a __pycache__/b app/main.js debug.log',
  );
  const { status, leftOut, unsynced } = await bot.sync.reconcile();
  expect([status, leftOut, await files.paths()]).toEqual(['ok', 2, ['app/main.js', 'debug.log']]);
  expect(unsynced).toContainEqual(expect.objectContaining({ path: 'app/node_modules', reason: 'ignored' }));

  await sh(bot, `printf '!node_modules/\\n*.log\\n' >.computerdignore; touch other.log`);
  await expect
    .poll(() => files.paths())
    .toEqual(['.computerdignore', 'app/main.js', 'app/node_modules/x/a', 'debug.log']);

  // What is stored stays in sync, and is never taken for deleted.
  await files.put('__pycache__/written', 'by the API');
  await sh(bot, 'echo more >debug.log; echo edited >>__pycache__/written');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', removed: 0, conflicts: 0 });
  expect(await Promise.all(['debug.log', '__pycache__/written', '__pycache__/b'].map(files.text))).toEqual([
    'more\n',
    'by the APIedited\n',
    'not-found',
  ]);
});

test('an ignored folder that is in the way of a stored file is named, and left alone', async ({ host, bot }) => {
  const files = filesOf(host.client);
  await sh(bot, 'mkdir -p p/node_modules');
  await bot.computer.hibernate();
  await files.delete({ path: 'p' });
  await files.put('p', 'a file');
  expect((await bot.computer.open()).sync.unsynced[0]).toMatchObject({
    reason: 'failed',
    detail: expect.stringContaining('p/node_modules'),
  });
  await sh(bot, 'rmdir p/node_modules');
  await bot.sync.reconcile();
  expect(await sh(bot, 'cat p')).toBe('a file');
});

test('a root that is swapped for an empty directory deletes nothing', async ({ bot }) => {
  await sh(bot, 'for i in $(seq 50); do echo $i >file$i; done');
  await bot.sync.reconcile();
  await sh(bot, 'd=$PWD; cd; mv $d old; mkdir -p $d');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 0 });
  expect(await sh(bot, 'ls | wc -l; rm file7')).toBe('50');
  await expect.poll(() => stored(bot, 'file7')).toBe('not-found');
  expect(await stored(bot, 'file8')).toBe('8\n');
});

test('what cannot be read is not deleted, is reported, and keeps the volumes', async ({ host, bot }) => {
  await sh(bot, 'mkdir locked; echo safe >locked/file');
  await bot.sync.reconcile();
  await sh(bot, 'chmod 400 locked');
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
  await failure(bot.exec.run({ command: `kill -STOP ${GUEST_PID}; echo last >file; kill -KILL ${GUEST_PID}` }));
  expect(await stored(bot, 'file')).toBe('not-found');
  await bot.computer.destroy();
  expect(await stored(bot, 'file')).toBe('last\n');
  expect(await host.containers()).toEqual([]);
});

test('while the store is away nothing is deleted, and it catches up afterwards', { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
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
  await filesOf(host.client).put('a', 'one\n');
  await filesOf(host.client).put('b', 'two\n');
  await bot.computer.destroy();
  const blob = await blobWith(host, 'two\n');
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
    (await host.client.workspace.read({ ...host.ids, root, path: 'file', ...params })).status;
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

test('an older copy of the store deletes nothing on the Computer', { tags: ['own-daemon'] }, async ({ host, bot }) => {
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
  await sh(bot, `until ls -l /proc/${GUEST_PID}/fd | grep -q disk.img; do sleep 0.02; done`, { strict: false });
  expect(await bot.computer.destroy({ purge: true })).toEqual({ state: 'destroyed' });
  expect(await hibernation).toMatchObject({ code: 'aborted' });
});
