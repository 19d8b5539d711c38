import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { s3Error, s3Proxy } from '../support/s3.js';
import { filesOf, LISTING, UNWATCHED } from '../support/workspace.js';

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
