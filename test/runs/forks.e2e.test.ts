import { expect } from 'vitest';
import { methods } from '../../src/protocol/methods.js';
import { sh, stored } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { FIX, STATE, startForks } from '../support/forks.js';
import { callByName } from '../support/params.js';
import { commitAll, openWith } from '../support/repositories.js';
import { storedCheckpoints } from '../support/store.js';
import { storeFiles } from '../support/workspace.js';

test('forks are separate Computers, with private copies of the roots', async ({ host }) => {
  const bot = await openWith(host);
  const inRoot = { cwd: `/home/box/${bot.tenant.directory}` };
  await sh(bot, 'echo uncommitted >draft; echo home >~/file; mkdir ignored; echo cached >ignored/cache');
  await sh(bot, 'echo parent >notes; echo shared >untouched', inRoot);
  const { one, two } = await startForks(host, ['one', 'two']);
  expect(await sh(one, 'git branch --show-current; cat draft ~/file ignored/cache')).toBe(
    'computerd/exp/sum/one-a1\nuncommitted\nhome\ncached',
  );
  expect(await host.containers()).toHaveLength(3);

  await sh(one, 'echo one >notes; echo one >/workspace/app/draft', inRoot);
  await sh(bot, 'rm untouched', inRoot);
  for (const handle of [bot, one, two])
    expect(await handle.sync.reconcile()).toMatchObject({ status: 'ok', conflicts: 0 });
  expect(await Promise.all([bot, one, two].map((handle) => stored(handle, 'notes')))).toEqual([
    'parent\n',
    'one\n',
    'parent\n',
  ]);
  expect([await sh(bot, 'cat draft; git branch --show-current'), await sh(two, 'cat draft')]).toEqual([
    'uncommitted\nmain',
    'uncommitted',
  ]);

  await host.crashAndRestart();
  await bot.computer.hibernate({ forkId: one.forkId });
  expect(await sh(one, 'cat draft')).toBe('one');
  expect(await one.computer.get()).toMatchObject({
    forkId: one.forkId,
    lineage: [{ reason: 'woken' }, { reason: 'forked' }],
  });
  expect((await bot.computer.get()).backendGeneration).toBe(1);

  await bot.fork.discard({ forkId: one.forkId });
  expect(await failure(sh(one, 'true'))).toMatchObject({ code: 'not-found' });
  expect(await stored(two, 'untouched')).toBe('shared\n');
  await bot.fork.discard({ forkId: two.forkId });
  expect([...storeFiles(host, 'forks'), ...(await storedCheckpoints(host))]).toEqual([]);
  expect(await leftovers(host.instanceId)).toMatchObject({ containers: { length: 1 }, volumes: { length: 2 } });
  expect(await stored(bot, 'notes')).toBe('parent\n');
});

test("a fork's token reaches only that fork, and a stale handle reaches none", async ({ host }) => {
  const bot = await openWith(host);
  const { one, two } = await startForks(host, ['one', 'two']);
  const client = host.connect({ token: one.token });
  expect(await sh(await client.open(host.ids), 'git branch --show-current')).toContain('one-a1');
  for (const call of [
    () => one.exec.run({ forkId: two.forkId, command: 'true' }),
    () => one.fork.check({ declared: { costUsd: 0 } }),
    () => one.fork.keep(),
    () => one.fork.diff({ forkId: two.forkId }),
  ])
    expect(await failure(call()), String(call)).toMatchObject({ code: 'forbidden' });
  expect(await failure(host.client.open({ userId: 'other', botId: 'bot', forkId: one.forkId }))).toMatchObject({
    code: 'not-found',
  });

  await host.client.computer.assign({ userId: host.userId });
  for (const [name] of Object.entries(methods).filter(
    ([, { needs, primaryOnly }]) => needs !== 'daemon' && !primaryOnly,
  ))
    expect(await failure(callByName(bot, name, { forkId: one.forkId })), name).toMatchObject({
      code: 'stale-assignment',
    });
});

test('keeping applies the checked commits and changes, unless the parent has changed', async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, 'echo draft >draft');
  const { one, two } = await startForks(host, ['one', 'two']);
  const keep = ({ forkId }) => bot.fork.keep({ forkId });
  expect(await failure(keep(one))).toMatchObject({ code: 'conflict', hint: expect.stringContaining('fork.check') });
  await sh(one, `${FIX}; git rm -q version`);
  const commit = await commitAll(one);
  await sh(one, 'echo uncommitted >late; chmod +x late; ln -s late link');
  for (const { forkId } of [one, two]) await bot.fork.check({ forkId });
  await sh(one, 'echo unchecked >late');

  for (const [change, undo] of [
    ['echo x >>draft', 'echo draft >draft'],
    ['touch new', 'rm new'],
    ['git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x', 'git reset -q HEAD^'],
  ]) {
    const changed = await sh(bot, `${change}; ${STATE}`);
    expect(await failure(keep(one)), change).toMatchObject({ code: 'conflict' });
    expect(await sh(bot, STATE)).toBe(changed);
    await sh(bot, undo);
  }
  expect(await keep(one)).toMatchObject({ branch: 'computerd/exp/sum/one-a1', headSha: commit });
  const kept = await sh(
    bot,
    'node test/sum.js; test ! -e version; test -x late; cat link; git branch --show-current; git status -s',
  );
  expect(kept.split('\n')).toEqual(['uncommitted', 'main', '?? late', '?? link']);
  expect(await failure(keep(two))).toMatchObject({ code: 'conflict' });
  expect((await bot.fork.list()).experiments[0].forks).toMatchObject([
    { status: 'kept', passed: true },
    { status: 'open', passed: false },
  ]);
});
