import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { digest } from '../support/pixels.js';
import { storedChunks } from '../support/store.js';
import { filesOf, root, storeFiles, UNWATCHED } from '../support/workspace.js';

test('writes and deletions are conditional, keep their history, and wake nothing', async ({ host }) => {
  const files = filesOf(host.client);
  const first = await files.put('notes/a.txt', 'one', { expectedGenerationId: null, mode: 0o755 });
  expect(first).toMatchObject({ path: 'notes/a.txt', type: 'file', contentHash: digest('one'), size: 3, mode: 0o755 });
  expect(await files.stat({ path: 'notes/a.txt' })).toEqual({ status: 'ok', generation: first });

  const racing = ['two', 'two', 'two'].map((text) =>
    files.write({ path: 'notes/a.txt', text, expectedGenerationId: first.generationId }),
  );
  const [lost, , won] = (await Promise.all(racing)).sort((a, b) => a.status.localeCompare(b.status));
  expect([lost, won]).toMatchObject([
    { status: 'conflict', generation: won.generation },
    { status: 'ok', generation: { mode: 0o755 } },
  ]);
  for (const expectedGenerationId of [null, first.generationId, 'nonsense']) {
    expect((await files.write({ path: 'notes/a.txt', text: 'x', expectedGenerationId })).status).toBe('conflict');
    expect((await files.delete({ path: 'notes/a.txt', expectedGenerationId })).status).toBe('conflict');
  }

  const gone = await files.delete({ path: 'notes/a.txt', expectedGenerationId: won.generation.generationId });
  expect([await files.text('notes/a.txt'), (await files.delete({ path: 'notes/a.txt' })).status]).toEqual([
    'not-found',
    'not-found',
  ]);
  const page = await files.history({ path: 'notes/a.txt', limit: 2 });
  expect(page.entries).toEqual([{ ...gone.generation, type: 'tombstone' }, won.generation]);
  expect(await files.history({ path: 'notes/a.txt', cursor: page.cursor })).toEqual({ status: 'ok', entries: [first] });
  expect(await files.text({ path: 'notes/a.txt', generationId: first.generationId })).toBe('one');
  expect(await files.text({ path: 'notes', generationId: first.generationId })).toBe('not-found');
  await files.put('notes/a.txt', 'three', { expectedGenerationId: null });
  expect([await host.containers(), (await host.client.computer.list()).computers]).toEqual([[], []]);
});

test('a listing is paged, sorted, and by prefix', async ({ host }) => {
  const files = filesOf(host.client);
  const paths = ['a', 'b.txt', 'b/1', 'b/2/x', 'bc', 'gone'];
  for (const path of paths.toReversed()) await files.put(path, path);
  await files.delete({ path: 'gone' });
  const pages = [await files.list({ limit: 2 })];
  while (pages.at(-1).cursor) pages.push(await files.list({ limit: 2, cursor: pages.at(-1).cursor }));
  expect(pages.map(({ entries }) => entries.map(({ path }) => path))).toEqual([
    ['a', 'b.txt'],
    ['b/1', 'b/2/x'],
    ['bc'],
  ]);
  expect(await files.paths({ prefix: 'b/', directories: true })).toEqual(['b/1', 'b/2', 'b/2/x']);
  expect(await files.paths({ prefix: 'b' })).toEqual(['b.txt', 'b/1', 'b/2/x', 'bc']);
  expect((await files.list({ prefix: '../' })).status).toBe('refused');
  expect(await filesOf(host.client, { userId: 'other' }).paths()).toEqual([]);
});

test('what no Computer could hold is declined, and changes nothing', async ({ host }) => {
  const files = filesOf(host.client);
  await files.put('d/file', 'x');
  const statusOf = async (path) => (await files.write({ path, text: 'y' })).status;
  for (const path of ['d', 'd/file/below']) expect(await statusOf(path), path).toBe('conflict');
  const tooLong = Array(20).fill('x'.repeat(203)).join('/');
  for (const path of ['', '/a', ' a', 'a/', 'a/../b', 'a\\b', 'a\0b', 'é'.repeat(128), tooLong, '\uefc3\uefa9'])
    expect(await statusOf(path), path).toBe('refused');
  expect((await files.delete({ path: 'd' })).status).toBe('conflict');
  expect(await failure(files.write({ path: 'link', type: 'symlink', text: '' }))).toMatchObject({
    code: 'invalid-request',
  });
  expect(await files.paths({ directories: true })).toEqual(['d', 'd/file']);
  await files.delete({ path: 'd', recursive: true });
  expect(await files.paths({ directories: true })).toEqual([]);
});

test('a running Computer has a write, or loses a deleted file, by the time of the answer', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await files.put('deep/er/tool', '#!/bin/sh\necho ran', { mode: 0o755 });
  await files.put('link', 'deep/er/tool', { type: 'symlink' });
  await files.put('empty', undefined, { type: 'directory' });
  expect(await sh(bot, './link; ls -d empty')).toBe('ran\nempty');
  await files.delete({ path: 'deep', recursive: true });
  expect(await sh(bot, 'ls')).toBe('empty\nlink');
});

test('a large file is streamed both ways, and an upload that is cancelled stores nothing', async ({ host }) => {
  const files = filesOf(host.client);
  const bytes = randomBytes(20 * 2 ** 20);
  expect((await files.write({ path: 'large' }, { upload: [bytes] })).generation.contentHash).toBe(digest(bytes));
  const cancel = new AbortController();
  async function* cutShort() {
    yield bytes;
    cancel.abort();
  }
  expect(await failure(files.write({ path: 'large' }, { upload: cutShort(), signal: cancel.signal }))).toMatchObject({
    code: 'aborted',
  });
  const chunks = [];
  await files.read({ path: 'large', stream: true }, { onItem: (item) => chunks.push(item.bytes) });
  expect(digest(Buffer.concat(chunks))).toBe(digest(bytes));
  expect((await files.history({ path: 'large' })).entries).toHaveLength(1);
});

test('the writer comes from the token, and decides who may write a read-only root', async ({ host }) => {
  const as = async (wish) => {
    const { id, token } = await host.client.token.create({ userId: host.userId, ...wish });
    return { id, client: host.connect({ token }) };
  };
  const [user, bot, memory] = [await as({}), await as({ botId: 'bot' }), await as({ scopes: ['memory'] })];
  const callers = [{ client: host.client }, user, bot, memory];
  const write = (kind) =>
    Promise.all(callers.map(({ client }) => filesOf(client, { root: { kind } }).write({ path: 'a', text: '' })));
  expect((await write('user-files')).map(({ generation }) => generation.writer)).toEqual([
    { kind: 'admin', tokenId: 'admin' },
    { kind: 'user', tokenId: user.id },
    { kind: 'bot', botId: 'bot', tokenId: bot.id },
    { kind: 'user', tokenId: memory.id },
  ]);
  const statuses = async (kind) => (await write(kind)).map(({ status }) => status);
  expect(await statuses('user-instructions')).toEqual(['ok', 'ok', 'refused', 'ok']);
  for (const kind of ['bot-memory', 'user-memory']) {
    expect(await statuses(kind)).toEqual(['refused', 'refused', 'refused', 'ok']);
    expect((await filesOf(host.client, { root: { kind } }).delete({ path: 'a' })).status).toBe('refused');
  }
  const others = filesOf(bot.client, { root: { ...root, botId: 'other' } });
  expect(await failure(others.write({ path: 'a', text: '' }))).toMatchObject({ code: 'forbidden' });
});

test('a conflict keeps both versions until it is resolved either way', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const [bot, files] = [await host.open(), filesOf(host.client)];
  for (const path of ['a', 'b']) {
    await files.put(path, 'base');
    await sh(bot, `printf computer >${path}`);
    await files.put(path, 'store');
  }
  expect(await sh(bot, 'cat a b')).toBe('storestore');
  const { entries } = await files.conflicts();
  expect(entries).toMatchObject(
    ['a', 'b'].map((path) => ({ path, conflict: 'open', writer: { kind: 'unattributed' } })),
  );
  expect((await files.roots({ root: undefined })).roots).toEqual([
    { root: { ...root, botId: 'bot' }, readOnly: false, files: 2, bytes: 26, conflicts: 2 },
  ]);
  const [a, b] = entries.map(({ generationId }) => ({ generationId }));
  expect((await files.resolve({ ...a, keep: 'computer', expectedGenerationId: null })).status).toBe('conflict');
  await files.resolve({ ...a, keep: 'computer' });
  await files.resolve({ ...b, keep: 'store' });
  expect([await sh(bot, 'cat a b'), (await files.conflicts()).entries, await files.text(b)]).toEqual([
    'computerstore',
    [],
    'computer',
  ]);
  expect((await files.resolve({ ...b, keep: 'computer' })).status).toBe('not-found');
});

test('an event tells of each stored file, to the Bots that it concerns', async ({ host, bot }) => {
  const events = host.client.events.watch(host.ids);
  await events.next();
  await filesOf(host.client, { botId: 'other' }).put('secret', 'x');
  await sh(bot, 'echo 1 >~/shared/report');
  const { value } = await events.next();
  const { generation } = await bot.workspace.stat({ root: { kind: 'user-files' }, path: 'report' });
  expect(value).toMatchObject({
    type: 'workspace.stored',
    root: { kind: 'user-files' },
    entries: [{ path: 'report', generationId: generation.generationId, type: 'file' }],
  });
  await events.return();
});

test("the quota holds for all of a User's roots and writers, and deleting makes room", async ({ startHost }) => {
  const host = await startHost({ ...UNWATCHED, workspace: { quotaBytes: 1000 } });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const shared = filesOf(host.client, { root: { kind: 'user-files' } });
  const racing = await Promise.allSettled(
    [files, shared].map((one) => one.write({ path: 'a', text: 'x'.repeat(600) })),
  );
  expect(racing.map(({ value, reason }) => value?.status ?? reason.code).sort()).toEqual(['limit-exceeded', 'ok']);
  await Promise.all([files, shared].map((one) => one.delete({ path: 'a' })));
  expect(await failure(files.write({ path: 'a' }, { upload: [Buffer.alloc(1001)] }))).toMatchObject({
    code: 'limit-exceeded',
  });
  await files.put('a', 'x'.repeat(900));
  await files.put('a', 'y'.repeat(900));
  await filesOf(host.client, { userId: 'other' }).put('a', 'x'.repeat(900));

  await sh(bot, 'mv a b; head -c 200 /dev/zero >c; echo fits >d');
  expect(await bot.sync.reconcile()).toMatchObject({
    ...{ status: 'refused', pushed: 2, removed: 1, failures: 1 },
    unsynced: [{ root, path: 'c', reason: 'limit-exceeded' }],
  });
  expect(await failure(bot.computer.destroy())).toMatchObject({ reason: 'sync_failed' });
  await sh(bot, 'rm b');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 1 });
});

test('what a sync deletes makes room once, not for each file that it stores', async ({ startHost }) => {
  const host = await startHost({ ...UNWATCHED, workspace: { quotaBytes: 1_000_000 } });
  const bot = await host.open();
  await filesOf(host.client).put('old', 'x'.repeat(300_000));
  await sh(bot, 'rm old; for name in a b c d e f; do head -c 300000 /dev/urandom >$name; done');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'refused', pushed: 3, failures: 3 });
  expect((await bot.workspace.roots()).usedBytes).toBe(900_000);
});

test('the files of a User who never had a Computer can be purged', async ({ host }) => {
  await filesOf(host.client).put('a', 'x');
  await host.client.computer.destroy({ userId: host.userId, purge: true });
  expect([await filesOf(host.client).text('a'), storeFiles(host, 'blobs')]).toEqual(['not-found', []]);
  expect(await failure(host.client.computer.destroy({ userId: 'typo', purge: true }))).toMatchObject({
    code: 'not-found',
  });
});

test('old versions expire by themselves, and their bytes leave the store, from a shared blob too', async ({
  startHost,
}) => {
  const host = await startHost({ ...UNWATCHED, workspace: { versionsMax: 1, collectIntervalMs: 1000 } });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await sh(bot, 'printf oldest >a; printf neighbour >b');
  await bot.sync.reconcile();
  const { generationId } = (await files.stat({ path: 'a' })).generation;
  const older = await files.put('a', 'older');
  await files.put('a', 'current');
  const blobs = async () => (await storedChunks(host)).map(({ text }) => text).sort();
  await expect.poll(blobs).toEqual(['current', 'neighbour', 'older']);
  expect(await Promise.all([{ generationId }, { generationId: older.generationId }, 'a', 'b'].map(files.text))).toEqual(
    [...['not-found', 'older', 'current', 'neighbour']],
  );
  await sh(bot, 'rm b');
  expect(await bot.sync.reconcile()).toMatchObject({ removed: 1, pulled: 0, conflicts: 0 });
});

test('collection leaves alone an upload under way, and every write beside it', async ({ startHost }) => {
  const host = await startHost({ workspace: { versionsMax: 0 } });
  const files = filesOf(host.client);
  await files.put('first', '');
  let isWriting = true;
  let deleted = 0;
  const collecting = (async () => {
    while (isWriting) deleted += (await host.client.store.collect({ userId: 'user' })).deletedBlobs;
  })();
  const writer = async (path) => {
    for (let round = 0; round < 25; round++) {
      // The same bytes come back again and again, just as they have become garbage.
      const text = `version ${round % 3} of ${path}`;
      await (round % 2 ? files.put(path, text) : files.write({ path }, { upload: [Buffer.from(text)] }));
      expect(await files.text(path)).toBe(text);
    }
  };
  await Promise.all(['a', 'b', 'c'].map(writer)).finally(() => {
    isWriting = false;
  });
  await collecting;
  expect(deleted).toBeGreaterThan(0);
  expect(await host.client.store.verify()).toMatchObject({ users: 1, roots: 1, damaged: 0 });
});
