import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { filesOf, LISTING, storeFiles, UNWATCHED } from '../support/workspace.js';

test('after `rm -rf ./*` a root comes back as it was, and the restore and its undo can be undone', async ({
  sharedHost,
}) => {
  const host = await sharedHost(UNWATCHED);
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await sh(bot, `mkdir -p d/e empty; echo 1 >d/e/a; echo 2 >run; echo 3 >' odd'; chmod 750 run d; ln -s d/e/a link`);
  await bot.sync.reconcile();
  const original = await sh(bot, LISTING);
  await sh(bot, 'rm -rf ./*');
  await bot.sync.reconcile();
  // None of this is stored before the restore begins.
  await sh(bot, 'echo file >d; mkdir run; echo new >run/new');
  const damaged = await sh(bot, LISTING);

  const [{ before: at, ...change }] = (await files.changes({ removals: true })).changes;
  expect(change).toMatchObject({ removed: 5, written: 0 });
  expect([await files.paths({ at }), await files.text({ path: 'run', at })]).toEqual([
    [' odd', 'd/e/a', 'link', 'run'],
    '2\n',
  ]);
  const planned = await files.restore({ at, dryRun: true });
  expect(planned).toEqual({
    status: 'ok',
    restored: 5,
    removed: 1,
    paths: { restored: [' odd', 'd/e/a', 'empty', 'link', 'run'], removed: ['run/new'] },
  });
  expect(await sh(bot, LISTING)).toBe(damaged);

  await sh(bot, 'echo newer >run/new');
  const latest = await sh(bot, LISTING);
  const restored = await files.restore({ at, effectId: 'once' });
  expect(restored).toMatchObject({ ...planned, sync: { status: 'ok', conflicts: 0 } });
  expect(await sh(bot, LISTING)).toBe(original);
  const undone = await files.restore(restored.undo);
  expect(await files.restore({ at, effectId: 'once' })).toEqual(restored);
  expect(await sh(bot, LISTING)).toBe(latest);
  await files.restore(undone.undo);
  expect([await sh(bot, LISTING), (await files.conflicts()).entries]).toEqual([original, []]);
});

test('a restore is one entry and no bytes, keeps to its path, and wakes nothing', { tags: ['own-daemon'] }, async ({
  host,
}) => {
  const files = filesOf(host.client);
  for (const path of ['d/e/a', 'd/e/b', 'd/other']) await files.put(path, path);
  const { writtenAt: at } = await files.put('d-', 'beside');
  for (const path of ['d', 'd-']) await files.delete({ path, recursive: true });
  const objects = () => ['entries', 'blobs'].map((folder) => storeFiles(host, folder).length);
  const [entries, blobs] = objects();
  const restored = await files.restore({ at, path: 'd/e' });
  expect(restored).toMatchObject({ restored: 2, removed: 0, undo: { path: 'd' }, sync: { status: 'skipped' } });
  expect([objects(), await files.paths(), await files.text('d/e/a')]).toEqual([
    [entries + 1, blobs],
    ['d/e/a', 'd/e/b'],
    'd/e/a',
  ]);
  expect(await files.restore({ at, path: 'd/e' })).not.toHaveProperty('undo');
  await files.restore(restored.undo);
  expect(await files.paths({ directories: true })).toEqual([]);

  const page = await files.list({ at, prefix: 'd/', limit: 2 });
  expect([page.cursor, await files.paths({ at, prefix: 'd/', cursor: page.cursor })]).toEqual(['d/e/b', ['d/other']]);
  await files.put('d', 'now a file');
  expect(await files.restore({ at, path: 'd/e' })).toMatchObject({ status: 'conflict', generation: { path: 'd' } });
  expect((await files.restore({ at, path: 'never' })).status).toBe('not-found');
  expect(await host.containers()).toEqual([]);
});

test('a time needs a zone, and must lie between the first write and now', async ({ host }) => {
  const files = filesOf(host.client);
  const { writtenAt } = await files.put('a', 'one');
  const shifted = (milliseconds) => new Date(Date.parse(writtenAt) + milliseconds).toISOString();
  for (const method of ['restore', 'stat', 'read']) {
    const call = (at) => files[method]({ path: 'a', at });
    expect((await failure(call(writtenAt.slice(0, -1)))).message).toContain('with a zone');
    expect(await call(shifted(3_600_000))).toMatchObject({
      status: 'refused',
      detail: expect.stringContaining('future'),
    });
    expect(await call(shifted(-1))).toMatchObject({ status: 'not-found', detail: expect.stringContaining(writtenAt) });
    expect((await call(shifted(3_600_000).replace('Z', '+01:00'))).status).toBe('ok');
  }
});

test('a restore is held to the rules of access', async ({ host }) => {
  const instructions = { root: { kind: 'user-instructions' } };
  const files = filesOf(host.client, instructions);
  const { writtenAt: at } = await files.put('a', 'one');
  await files.put('a', 'two');
  const asBot = host.connect({ token: (await host.client.token.create(host.ids)).token });
  const botFiles = filesOf(asBot, { ...instructions, userId: host.userId });
  expect((await botFiles.restore({ at })).status).toBe('refused');
  expect((await failure(botFiles.restore({ at, root: { kind: 'bot-files', botId: 'other' } }))).code).toBe('forbidden');
  expect((await files.restore({ at, root: { kind: 'user-memory' } })).status).toBe('refused');
  expect([await files.text('a'), (await files.restore({ at })).restored, await files.text('a')]).toEqual([
    'two',
    1,
    'one',
  ]);
  expect((await files.stat({ path: 'a' })).generation.writer.kind).toBe('admin');
});
