// Paths in a durable root that the sync does not store, which only checkpoints can keep.
import { join } from 'node:path';
import { expect } from 'vitest';
import { moveTo } from '../service/move.js';
import { sh, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { SUITE } from '../support/forks.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf, LISTING } from '../support/workspace.js';
import { GIT } from '../support/writers.js';

const MAKE = `mkdir -p app/node_modules/left-pad app/build .venv/bin ~/shared/.cache; echo build/ >.computerdignore
  echo source >app/main.js; echo module >app/node_modules/left-pad/index.js; echo built >app/build/out
  ln -s /usr/bin/python3 .venv/bin/python; echo cached >~/shared/.cache/file; chmod 750 app; chmod 555 .venv`;
const ALL = `${LISTING}; cd ~/shared; ${LISTING}`;

async function expectClean(host, bot) {
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', conflicts: 0 });
  expect((await filesOf(host.client).conflicts()).entries).toEqual([]);
  expect((await filesOf(host.client).paths()).filter((path) => /node_modules|build|venv/.test(path))).toEqual([]);
}

test('ignored paths outlast a reprovision, and a drain and a backup', { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  await sh(bot, MAKE);
  const before = await sh(bot, ALL);
  await bot.computer.reprovision();
  expect(await sh(bot, ALL)).toBe(before);
  await expectClean(host, bot);

  await bot.computer.reprovision();
  // No Bot calls before the drain, so the paths are still waiting to be put into their roots.
  const backup = join(scratchDirectory(), 'host.tar.gz');
  expect(await host.cli(['drain', '--checkpoint'])).toMatchObject({ code: 0 });
  expect(await host.cli(['backup', backup])).toMatchObject({ code: 0 });
  await moveTo(host, backup);
  const moved = await host.open();
  expect(await sh(moved, ALL)).toBe(before);
  await expectClean(host, moved);
});

test('a restore keeps the present ones, adds its own, and brings back no deleted folder', async ({ host, bot }) => {
  await sh(bot, `${MAKE}; mkdir -p gone/node_modules; touch gone/file gone/node_modules/file`);
  const { checkpointId } = await bot.checkpoint.create();
  await sh(
    bot,
    'rm -r gone app/build; echo new >app/main.js; echo newer >app/node_modules/left-pad/index.js; mkdir .tox',
  );
  await bot.checkpoint.restore({ checkpointId });
  expect(await sh(bot, 'ls -A | xargs; cat app/main.js app/node_modules/left-pad/index.js app/build/out')).toBe(
    '.computerdignore .tox .venv app\nnew\nnewer\nbuilt',
  );
  await expectClean(host, bot);
});

test('a fork gets them', async ({ host, bot }) => {
  await sh(
    bot,
    `${MAKE}; cd /workspace; git init -q app; touch app/test; git -C app add test; git -C app -c user.name=a -c user.email=a@b commit -qm a`,
  );
  const { forks } = await host.client.fork.start({
    userId: host.userId,
    suite: SUITE,
    experiment: 'try',
    variants: [{ name: 'one' }],
  });
  const fork = await host.client.open({ ...host.ids, forkId: forks[0].forkId });
  expect(await sh(fork, ALL)).toBe(await sh(bot, ALL));
});

test('files that are too large, over the quota or unreadable are kept, and no durable file is rolled back', async ({
  startHost,
}) => {
  const host = await startHost({ sync: { fileBytesMax: 2 ** 24, watch: false }, workspace: { quotaBytes: 2 ** 23 } });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await sh(bot, 'echo small | tee grown over over-wal rewritten; mkdir shut; echo stored >shut/old');
  await bot.sync.reconcile();
  // Zeros take little of the checkpoints' own quota.
  await sh(
    bot,
    `truncate -s 17M large grown rewritten; truncate -s 12M over; rm over-wal; echo secret | tee closed shut/new; chmod 0 closed shut`,
  );
  expect(await failure(bot.computer.reprovision())).toMatchObject({ reason: 'sync_failed' });
  const { checkpointId } = await bot.computer.destroy({ force: true });
  await files.put('rewritten', 'newer');
  await bot.checkpoint.restore({ checkpointId });
  await bot.computer.reprovision({ force: true });
  expect(await sh(bot, 'stat -c %s large grown over | xargs; stat -c %a closed; cat shut/old shut/new rewritten')).toBe(
    `${17 * 2 ** 20} ${17 * 2 ** 20} ${12 * 2 ** 20}\n0\nstored\nsecret\nnewer`,
  );
  await sh(bot, 'test ! -e over-wal; chmod 600 closed; rm large; echo edit | tee grown over');
  await expectClean(host, bot);
  expect([await stored(bot, 'closed'), await stored(bot, 'over')]).toEqual(['secret\n', 'edit\n']);
});

test('a reprovision fails if what programs save as they end cannot be stored', async ({ bot }) => {
  const command = "trap 'echo last >file; chmod 0 file; exit' TERM; touch /tmp/up; sleep 300 & wait";
  await bot.process.launch({ processId: 'editor', command });
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  expect(await failure(bot.computer.reprovision())).toMatchObject({ reason: 'sync_failed' });
  expect(await sh(bot, 'chmod 600 file; cat file')).toBe('last');
});

test('a repository that one unreadable file keeps out of the store is kept whole', async ({ bot }) => {
  await sh(bot, `${GIT} init -q old; ${GIT} -C old commit -qm one --allow-empty; git -C old branch gone`);
  await bot.sync.reconcile();
  await sh(
    bot,
    `chmod 0 old/.git/description; ${GIT} -C old commit -qm two --allow-empty; git -C old branch -qD gone; git -C old gc -q
    ${GIT} init -q ~/new; ${GIT} -C ~/new commit -qm first --allow-empty; chmod 0 ~/new/.git/description; mv ~/new .`,
  );
  await bot.computer.reprovision({ force: true });
  const CHECK = 'for r in old new; do git -C $r fsck; git -C $r log --all --format=%s%d; done';
  const expected = 'two (HEAD -> main)\none\nfirst (HEAD -> main)';
  expect(await sh(bot, CHECK)).toBe(expected);
  await sh(bot, 'chmod 600 */.git/description');
  await bot.computer.destroy();
  expect(await sh(bot, CHECK)).toBe(expected);
});
