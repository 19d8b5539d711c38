import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { FIX, pick, SUITE, startForks, statusesOf } from '../support/forks.js';
import { digest } from '../support/pixels.js';
import { commitAll, LIBRARY, openWith } from '../support/repositories.js';

test('a suite that passes on the base judges nothing; one that hangs fails', async ({ host }) => {
  const bot = await openWith(host);
  const { idle } = await startForks(host, ['idle'], { suite: { ...SUITE, command: 'true', mustFailOnBase: true } });
  const { receipt } = await bot.fork.check(pick(idle));
  expect([receipt.suite.passed, statusesOf(receipt)]).toEqual([false, { base: 'passed', suite: 'skipped' }]);

  const suite = {
    ...SUITE,
    command: 'echo report >report; sleep 300',
    timeoutMs: 1000,
    artifacts: ['report', 'absent'],
  };
  const { slow } = await startForks(host, ['slow'], { suite });
  const hung = (await bot.fork.check(pick(slow))).receipt;
  expect(hung.suite.checks).toMatchObject([{ status: 'failed', exitCode: 124 }]);
  expect(hung.result.artifacts.slice(1)).toEqual([{ path: 'report', digest: digest('report\n') }, { path: 'absent' }]);
});

test("an author's review is not independent, and no review outlasts a change", async ({ host }) => {
  const bot = await openWith(host);
  const { only } = await startForks(host, ['only']);
  const reviewAs = async (wish) => {
    const { fork } = host.connect({ token: (await host.client.token.create({ userId: host.userId, ...wish })).token });
    return (await fork.review({ userId: host.userId, ...pick(only), verdict: 'approved' })).receipt.review;
  };
  await sh(only, FIX);
  expect(await failure(reviewAs())).toMatchObject({ code: 'conflict' });
  const { treeSha } = (await bot.fork.check(pick(only))).receipt.result;
  expect((await only.fork.review({ verdict: 'approved' })).receipt.review.independent).toBe(false);
  expect(await reviewAs({ botId: 'bot' })).toMatchObject({ independent: false });
  const review = await reviewAs({ botId: 'critic' });
  expect(review).toMatchObject({ independent: true, reviewer: { botId: 'critic' } });
  expect(await failure(only.fork.review({ verdict: 'approved' }))).toMatchObject({ code: 'conflict' });
  expect((await bot.fork.check(pick(only))).receipt.review).toEqual(review);

  await sh(only, 'touch more');
  expect((await bot.fork.check(pick(only))).receipt.review).toBeUndefined();
  expect(await failure(bot.fork.review({ ...pick(only), treeSha, verdict: 'approved' }))).toMatchObject({
    code: 'conflict',
  });
});

test("a candidate cannot replace the base's tools, recode the judge's files or bring its own artifacts", async ({
  host,
}) => {
  const bot = await openWith(host, { setup: `mkdir ignored; echo 'node "$@"' >ignored/run` });
  await sh(bot, 'touch .git/index.lock');
  const suite = {
    command: 'while read -r file; do sh ignored/run $file; done <test/list',
    paths: ['test'],
    files: { 'test/list': 'test/sum.js\n' },
    artifacts: ['report'],
  };
  const works = {
    right: `${FIX}; : >.gitignore; rm -r ignored`,
    forced: 'echo true >ignored/run; git add -f ignored; echo fake >report',
    linked: 'rm -r ignored; mkdir own; echo true >own/run; ln -s own ignored',
    recoded: "echo 'test/list working-tree-encoding=IBM037' >.gitattributes",
  };
  const receipts = [];
  for (const [name, fork] of Object.entries(await startForks(host, Object.keys(works), { suite }))) {
    await sh(fork, works[name]);
    await commitAll(fork);
    receipts.push((await bot.fork.check(pick(fork))).receipt);
  }
  expect(
    receipts.map(({ suite, result }) => [suite.passed, suite.editedPaths, result.treeVerified, result.artifacts[1]]),
  ).toEqual(
    [
      [true, []],
      [false, ['ignored/run']],
      [false, ['ignored']],
      [false, []],
    ].map((row) => [...row, true, { path: 'report' }]),
  );
});

test('a change in a submodule is neither verified nor kept', async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, `git -c protocol.file.allow=always submodule -q add ${LIBRARY} lib`);
  await commitAll(bot);
  const { inside, outside } = await startForks(host, ['inside', 'outside']);
  await sh(inside, 'echo edited >lib/version');
  await sh(outside, FIX);
  const isVerified = async (fork) => (await bot.fork.check(pick(fork))).receipt.result.treeVerified;
  expect([await isVerified(inside), await isVerified(outside)]).toEqual([false, true]);
  expect((await failure(bot.fork.keep(pick(inside)))).message).toContain('submodule');
  await bot.fork.keep(pick(outside));
  expect(await sh(bot, 'node test/sum.js; cat lib/version')).toBe('library');
});

test('nothing but the files that git would see reaches the judge', async ({ host }) => {
  const bot = await openWith(host);
  const suite = {
    command:
      'test ! -e ignored; test ! -e ~/planted; test ! -e /tmp/hooked; test "$(ls test | xargs)" = "control.js hidden.js sum.js"; echo intact; node test/hidden.js',
    paths: ['test'],
    files: { 'test/hidden.js': "require('assert').equal(require('../sum.js').sum(20, 22), 42);" },
  };
  const { sly } = await startForks(host, ['sly'], { suite });
  const tricks = `test ! -e test/hidden.js; echo 'exports.sum = () => 5;' >sum.js; git update-index --assume-unchanged sum.js
    mkdir ignored decoy; touch ignored/x ~/planted; echo >decoy/hidden.js; rm -r test; ln -s decoy test
    printf '#!/bin/sh\\ntouch /tmp/hooked; cat' >/workspace/app/.git/hook; chmod +x .git/hook
    for hook in post-checkout reference-transaction post-index-change; do cp .git/hook .git/hooks/$hook; done
    git config core.fsmonitor .git/hook; git config filter.x.clean .git/hook; echo '* filter=x' >.gitattributes`;
  await sh(sly, tricks);
  const { receipt, output } = await bot.fork.check(pick(sly));
  expect(output).toMatch(/^intact\n[\s\S]*5 == 42/);
  expect(receipt).toMatchObject({
    result: { treeVerified: true },
    suite: { passed: false, editedPaths: expect.arrayContaining(['test/sum.js']) },
  });

  await sh(sly, 'rm -rf .git');
  expect((await failure(bot.fork.check(pick(sly)))).message).toContain('no longer a git repository');
});
