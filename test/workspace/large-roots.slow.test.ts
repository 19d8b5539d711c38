// A root of more entries than one pass takes, where only directories that have changed are looked into.
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf, LISTING, NO_COUNTS, UNWATCHED } from '../support/workspace.js';
import { loseVolumes } from '../support/writers.js';

const FILL = 'for d in $(seq 70); do mkdir -p top/d$d; for f in $(seq 100); do echo $d $f >top/d$d/$f; done; done';
const DIGEST = `${LISTING} | sha256sum`;

test('every kind of change in a large root is found without a watcher, also over a wake', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await sh(bot, FILL);
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 7000 });
  for (let round = 0; round < 2; round++) expect(await bot.sync.reconcile()).toMatchObject(NO_COUNTS);

  await sh(
    bot,
    `cd top; touch -r d1/1 /tmp/time; echo 9 9 >d1/1; touch -r /tmp/time d1/1
    chmod +x d2/1; rm d3/1; rm -r d4; mv d5 moved; ln -sf 2 d6/1; mkdir d7/empty`,
  );
  await bot.computer.hibernate();
  expect(await Promise.all(['d1/1', 'd3/1', 'd4/1', 'moved/1'].map((path) => stored(bot, `top/${path}`)))).toEqual([
    '9 9\n',
    'not-found',
    'not-found',
    '5 1\n',
  ]);
  await files.put('top/d8/1', 'from the store');
  await files.delete({ path: 'top/d9/1' });
  expect(await sh(bot, 'cat top/d8/1; ls top/d9 | wc -l')).toBe('from the store99');

  const digest = await sh(bot, DIGEST);
  await loseVolumes(host);
  expect(await sh(bot, DIGEST)).toBe(digest);
});

test('the watcher follows directories that are moved, replaced or new in a large root', async ({ bot }) => {
  await sh(bot, FILL);
  await bot.sync.reconcile();
  await sh(bot, 'cd top; mv d1 moved; rm -r d2; mkdir -p d2/a/b');
  await expect.poll(() => stored(bot, 'top/moved/1')).toBe('1 1\n');
  const paths = ['top/moved/1', 'top/d2/a/b/new', 'top/d70/100'];
  await sh(bot, `echo later | tee ${paths.join(' ')}`);
  await expect.poll(() => Promise.all(paths.map((path) => stored(bot, path)))).toEqual(paths.map(() => 'later\n'));
});
