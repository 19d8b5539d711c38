// What comes back when a root is restored from the store.
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf } from '../support/workspace.js';
import { GIT, loseVolumes } from '../support/writers.js';

const FILL = 'for d in $(seq 50); do mkdir d$d; for f in $(seq 100); do echo $d $f >d$d/$f; done; done';
const count = (bot) => sh(bot, 'find . -type f | wc -l');

test.for([
  ['rm', 'rm -rf "$PWD"'],
  ['a slow script', 'for d in d*; do find $d -delete; sleep 0.05; done; rmdir "$PWD"'],
])('all 5,000 files come back after %s has removed the root', async ([, command], { host, bot }) => {
  await sh(bot, FILL);
  await bot.sync.reconcile();
  await sh(bot, command);
  await expect.poll(() => count(bot)).toBe('5000');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok' });
  expect(await filesOf(host.client).paths()).toHaveLength(5000);
});

test('nothing is deleted while an rm of the root stands still, and `rm -rf ./*` is a deletion', async ({
  host,
  bot,
}) => {
  const files = filesOf(host.client);
  await sh(bot, FILL);
  await bot.sync.reconcile();
  // It gets 2,000 answers, and then waits for more.
  const command =
    '(printf "y\\n%.0s" {1..2000}; until [ -e /tmp/go ]; do sleep 0.05; done; yes) | rm -ri "$PWD" 2>/dev/null';
  await bot.process.launch({ processId: 'rm', command });
  await expect.poll(async () => Number(await sh(bot, 'find . -type f 2>/dev/null | wc -l'))).toBeLessThan(3200);
  expect(await bot.sync.reconcile()).toMatchObject({
    removed: 0,
    detail: expect.stringContaining('still being deleted'),
  });
  await sh(bot, 'touch /tmp/go; while pgrep -x rm; do sleep 0.05; done');
  await expect.poll(() => count(bot)).toBe('5000');

  await bot.sync.reconcile();
  await sh(bot, 'rm -rf ./*');
  await expect.poll(() => files.paths()).toEqual([]);
  expect(await count(bot)).toBe('0');
});

test.for([
  ['a plain index', '', 'true'],
  ['a compressed index of SHA-256', '--object-format=sha256', 'git update-index --index-version 4'],
  ['a split index', '', 'git update-index --split-index'],
])('ignore rules spare `.git` and what git tracks, with %s', async ([, options, convert], { host, bot }) => {
  await sh(
    bot,
    `set -e; ${GIT} init -q ${options} repo; cd repo; mkdir -p node_modules/{kept,other} .cache
    echo 1 | tee node_modules/kept/a node_modules/other/b .cache/c x.crdownload >main; git add main; ${GIT} commit -qm one
    git branch fix/node_modules/bump; git worktree add -q ../tree; mkdir ../tree/.venv; echo 1 >../tree/.venv/d
    git clone -q --bare . ../bare`,
  );
  await bot.sync.reconcile();
  expect(await stored(bot, 'repo/node_modules/kept/a')).toBe('not-found');
  await sh(
    bot,
    `set -e; cd repo; ${convert}; git add node_modules/kept x.crdownload; ${convert}; git -C ../tree add .venv
    git config core.fsmonitor 'touch /tmp/executed'`,
  );
  const tracked = ['repo/node_modules/kept/a', 'repo/x.crdownload', 'tree/.venv/d'];
  await expect.poll(() => Promise.all(tracked.map((path) => stored(bot, path)))).toEqual(['1\n', '1\n', '1\n']);
  await sh(bot, 'echo 2 >repo/node_modules/kept/a');
  await expect.poll(() => stored(bot, tracked[0])).toBe('2\n');
  await bot.sync.reconcile();
  const others = ['repo/node_modules/other/b', 'repo/.cache/c'];
  expect(await Promise.all(others.map((path) => stored(bot, path)))).toEqual(['not-found', 'not-found']);
  await sh(bot, '[ ! -e /tmp/executed ]');

  await loseVolumes(host);
  await sh(
    bot,
    `set -e; cat ${tracked.join(' ')}; for one in repo bare; do git -C $one rev-parse fix/node_modules/bump; done`,
  );
});

test('modification times come back to the microsecond, and a touch makes no version', async ({ host, bot }) => {
  const files = filesOf(host.client);
  await sh(
    bot,
    `for i in $(seq 200); do echo $i >f$i; touch -d @1700000000.000$(printf %03d $((i * 4))) f$i; done
    echo now >source; ln -s source link; touch -h -d @1000000000.5 link
    touch -d @0 epoch; touch -d @-1000 before; touch -d @4000000000.25 future`,
  );
  await bot.sync.reconcile();
  const before = await files.history({ path: 'f1' });
  await sh(bot, 'touch f1');
  await expect.poll(async () => (await bot.computer.get()).sync.behindMs).toBe(0);
  expect(await files.history({ path: 'f1' })).toEqual(before);
  const listing = "stat -c '%n %.6Y' *";
  const times = await sh(bot, listing);
  const { writtenAt } = await files.put('written', 'by the API');

  await loseVolumes(host);
  await host.crashAndRestart();
  expect(await sh(bot, `${listing} | grep -v written`)).toBe(times);
  expect(await sh(bot, 'stat -c %.3Y written | tr -d .')).toBe(String(Date.parse(writtenAt)));
});
