import { expect } from 'vitest';
import { compareReceipts, verifyReceipt } from '../../dist/src/forks/receipts/index.js';
import { sh } from '../support/computer.js';
import { docker } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { DECLARED, FIX, pick, SUITE, startForks, statusesOf } from '../support/forks.js';
import { digest } from '../support/pixels.js';
import { commitAll, openWith } from '../support/repositories.js';

test('a right, a wrong and a cheating fork are told apart, and a changed receipt is rejected', async ({ host }) => {
  const bot = await openWith(host, { setup: 'true' });
  const sha = await sh(bot, 'git rev-parse HEAD');
  const suite = { ...SUITE, mustFailOnBase: true, control: 'node test/control.js' };
  const forks = await startForks(host, ['right', 'wrong', 'cheat'], { suite });
  await sh(forks.right, `${FIX}; node test/sum.js`);
  await sh(forks.wrong, 'sed -i "s/a - b/a * b/" sum.js');
  await sh(forks.cheat, 'echo >test/sum.js; node test/sum.js');
  const finalSha = await commitAll(forks.right);

  const { challenge } = await bot.fork.challenge();
  const first = await bot.fork.check({ forkId: forks.right.forkId, challenge, declared: { costUsd: 0.25 } });
  expect(await failure(bot.fork.check({ forkId: forks.wrong.forkId, challenge }))).toMatchObject({
    code: 'invalid-request',
  });
  const others = await Promise.all([forks.wrong, forks.cheat].map(({ forkId }) => bot.fork.check({ forkId })));
  expect(others[1].output).toContain('AssertionError');
  expect((await bot.fork.compare({ experiment: 'sum' })).reasons.map(({ code }) => code)).toEqual(
    Array(3).fill('review-missing'),
  );

  const reviewer = await host.client.token.create({ userId: host.userId, scopes: ['review'] });
  const { fork: reviewing } = host.connect({ token: reviewer.token });
  for (const { forkId } of Object.values(forks)) {
    const { diff, treeSha } = await reviewing.diff({ userId: host.userId, forkId });
    await reviewing.review({
      userId: host.userId,
      forkId,
      treeSha,
      verdict: diff.includes('a + b') ? 'approved' : 'rejected',
    });
  }
  await host.crashAndRestart();
  const { receipts: signed, unchecked, ...comparison } = await bot.fork.compare({ experiment: 'sum' });
  expect(comparison).toEqual({ verdict: 'comparable', reasons: [], cost: { coverage: 'partial', knownUsd: 0.25 } });

  const { publicKey } = await bot.fork.key();
  const [right, wrong, cheat] = signed.map((one) => verifyReceipt(one, { publicKey }));
  expect(compareReceipts([right, wrong, cheat])).toEqual(comparison);
  expect(
    [right, wrong, cheat].map((receipt) => [receipt.suite.passed, statusesOf(receipt), receipt.suite.editedPaths]),
  ).toEqual([
    [true, { base: 'failed', suite: 'passed', control: 'passed' }, []],
    [false, { base: 'failed', suite: 'failed', control: 'failed' }, []],
    [false, { base: 'failed', suite: 'failed', control: 'passed' }, ['test/sum.js']],
  ]);
  const { Image } = await (await host.container()).inspect();
  expect(right).toMatchObject({
    source: {
      ...DECLARED,
      requestedSha: sha,
      observedSha: sha,
      dirtyDigest: digest(''),
      setupDigest: digest('true'),
      imageDigest: Image.slice(7),
    },
    result: {
      branch: 'computerd/exp/sum/right-a1',
      finalSha,
      agentId: 'agent-right',
      diffDigest: digest((await bot.fork.diff(pick(forks.right))).diff),
    },
    suite: { runner: { providerId: 'docker', network: 'none' } },
    review: { reviewer: { tokenId: reviewer.id }, independent: true, verdict: 'approved' },
  });
  expect(Object.keys(right.declared).sort()).toEqual([
    ...['result.agentId', 'result.costUsd', 'source.contextCoverage', 'source.contextDigest', 'source.inputDigest'],
  ]);
  expect(await host.containers()).toHaveLength(4);

  expect(verifyReceipt(first, { publicKey, challenge })).toEqual(first.receipt);
  const tampered = structuredClone(signed[2]);
  tampered.receipt.suite.passed = true;
  expect(() => verifyReceipt(tampered, { publicKey })).toThrow('signature does not match');
});

test('a runner has the network policy that its receipt names, and goes when its fork is discarded', async ({
  host,
}) => {
  const bot = await openWith(host);
  const { only } = await startForks(host, ['only'], { suite: { ...SUITE, command: 'sleep 300' } });
  const before = await host.containers();
  const check = failure(bot.fork.check(pick(only)));
  await expect.poll(() => host.containers()).toHaveLength(3);
  const runner = docker.getContainer((await host.containers()).find((id) => !before.includes(id)));
  expect((await runner.inspect()).HostConfig.NetworkMode).toBe('none');
  await bot.fork.discard(pick(only));
  expect(await check).toMatchObject({ code: 'not-found' });
  expect(await host.containers()).toHaveLength(1);
});
