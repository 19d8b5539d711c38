import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { s3Config, s3Error, s3Proxy } from '../support/s3.js';
import { filesOf, LISTING, UNWATCHED, withKeyOf } from '../support/workspace.js';

const MANY_FILES = `node -e 'for (let i = 0; i < 1001; i++) fs.writeFileSync("f" + i, crypto.randomBytes(9000))'`;
const isWrite = ({ method }) => method === 'PUT' || method === 'DELETE' || method === 'POST';

test.for([
  ['the daemon', (host) => host.crashAndRestart()],
  ['the container', async (host) => (await host.container()).kill()],
])('kill -9 of %s in mid-push and in mid-restore loses nothing', async ([, kill], { startHost }) => {
  const proxy = await s3Proxy();
  const host = await startHost({ ...UNWATCHED, store: proxy.config });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const written = await files.put('written', 'acknowledged');
  await sh(bot, MANY_FILES);
  const before = await sh(bot, LISTING);

  /** Kills once the store has carried out the second such request, whose reply is still on its way. */
  const killAtSecond = async (matches, work) => {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    let count = 0;
    const held = new Promise((resolve) =>
      proxy.inject(
        matches,
        async (forward) => {
          const answer = await forward();
          if (++count === 2) resolve();
          return count < 2 ? answer : released.then(() => answer);
        },
        Infinity,
      ),
    );
    const working = work().catch(() => {});
    await held;
    proxy.heal();
    await kill(host);
    release();
    await working;
  };
  await killAtSecond(
    ({ method, url }) => method === 'PUT' && url.includes('/entries/'),
    () => bot.sync.reconcile(),
  );
  const acknowledged = (await files.list({ limit: 10_000 })).entries;
  expect(acknowledged.length).toBeGreaterThan(100);
  expect(await sh(bot, LISTING)).toBe(before);
  await bot.computer.destroy();

  await killAtSecond(
    ({ method, url }) => method === 'GET' && url.includes('/blobs/'),
    () => host.open(),
  );
  await host.open();
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 0, removed: 0, conflicts: 0 });
  expect(await sh(bot, LISTING)).toBe(before);
  const after = new Set((await files.list({ limit: 10_000 })).entries.map(({ generationId }) => generationId));
  expect([written, ...acknowledged].filter(({ generationId }) => !after.has(generationId))).toEqual([]);
  expect([after.size, (await files.conflicts()).entries]).toEqual([1002, []]);
});

test('a store that fails halfway through a restore, or in a listing, gets no write, and all comes back', async ({
  startHost,
}) => {
  const proxy = await s3Proxy();
  const host = await startHost({ store: proxy.config });
  const bot = await host.open();
  await sh(bot, MANY_FILES);
  const before = await sh(bot, LISTING);
  await bot.computer.destroy();

  const writes = () => proxy.requests.filter((seen) => isWrite(seen) && /\/(journals|blobs|roots)\//.test(seen.url));
  proxy.requests = [];
  let blobs = 0;
  proxy.inject(
    ({ url }) => url.includes('/blobs/') && ++blobs > 1,
    () => s3Error(500, 'InternalError'),
    Infinity,
  );
  expect(await failure(host.open())).toMatchObject({ code: 'provider-unavailable', retryable: true });
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'unavailable', pushed: 0, removed: 0 });
  proxy.heal();
  expect(await sh(bot, LISTING)).toBe(before);

  proxy.inject(
    ({ url }) => url.includes('list-type'),
    () => s3Error(500, 'InternalError'),
    Infinity,
  );
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'unavailable', removed: 0 });
  expect(await filesOf(host.client).text('f1')).toBe('unavailable');
  proxy.heal();
  expect([await sh(bot, LISTING), writes()]).toEqual([before, []]);
});

test('a displaced daemon stops its Computer and writes nothing, until it takes the User back', async ({
  startHost,
}) => {
  const config = { ...UNWATCHED, store: s3Config() };
  const first = await startHost(config);
  const [bot, files] = [await first.open(), filesOf(first.client)];
  await files.put('file', 'first');
  await sh(bot, 'echo unsynced >left');
  const second = await startHost(config, withKeyOf(first));
  expect(await filesOf(second.client).text('file')).toBe('first');
  await files.put('file', 'what stores nothing displaces nobody');
  await second.client.computer.assign({ userId: 'user' });
  await filesOf(second.client).put('file', 'second');

  expect(await files.write({ path: 'file', text: 'late' })).toMatchObject({
    status: 'refused',
    detail: expect.stringContaining('Another daemon'),
  });
  await expect.poll(() => first.containers()).toEqual([]);
  expect((await first.health()).warnings.map(({ name }) => name)).toContain('displaced');
  await first.crashAndRestart();
  for (const call of [
    () => first.open(),
    () => bot.computer.destroy(),
    () => first.client.store.collect({ userId: 'user' }),
  ])
    expect(await failure(call())).toMatchObject({ code: 'conflict', reason: 'displaced' });
  expect([await files.text('file'), await files.text('left')]).toEqual(['second', 'not-found']);

  expect((await second.open()).opened.backendGeneration).toBe(2);
  await first.client.computer.assign({ userId: 'user' });
  const back = await first.open();
  expect([back.opened.backendGeneration, await sh(back, 'cat file'), await files.text('left')]).toEqual([
    3,
    'second',
    'unsynced\n',
  ]);
  expect(await second.client.sync.reconcile({ userId: 'user' })).toMatchObject({
    status: 'refused',
    unsynced: [{ reason: 'displaced' }],
  });
});
