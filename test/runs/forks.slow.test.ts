import { expect } from 'vitest';
import { browserOf, serveSite } from '../support/browser.js';
import { sh, stored } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { FIX, STATE, SUITE, startForks } from '../support/forks.js';
import { APP, git, LIBRARY, openWith } from '../support/repositories.js';
import { storedCheckpoints } from '../support/store.js';
import { storeFiles } from '../support/workspace.js';

test("a fork's files outlast the collection of its parent's", async ({ startHost }) => {
  const host = await startHost({ workspace: { historyDays: 0 } });
  const bot = await openWith(host);
  const file = { root: { kind: 'bot-files' }, path: 'file' };
  await bot.workspace.write({ ...file, text: 'forked' });
  const { only } = await startForks(host, ['only']);
  await bot.workspace.delete(file);
  await host.crashAndRestart();
  expect((await host.client.store.collect({ userId: 'user' })).expiredVersions).toBeGreaterThan(0);
  expect(await stored(only, 'file')).toBe('forked');
  expect((await host.cli(['store', 'verify'])).code).toBe(0);
});

test('a fork gets the logins only on request, and gives none back', async ({ host }) => {
  const bot = await openWith(host);
  await serveSite(bot);
  await browserOf(bot).signIn('ada');
  await browserOf(bot).run(`change('auth', (items) => items.put('ada', 'user'))`);
  const forks = { ...(await startForks(host, ['without'])), ...(await startForks(host, ['given'], { logins: true })) };
  for (const fork of Object.values(forks)) await serveSite(fork);
  expect([await browserOf(forks.without).who(), await browserOf(forks.given).who()]).toEqual([undefined, 'ada']);
  const inDatabase = (fork) => browserOf(fork).run(`get('auth', 'user')`);
  expect([await inDatabase(forks.without), await inDatabase(forks.given)]).toEqual([null, 'ada']);
  await browserOf(forks.given).signIn('fork');
  await bot.computer.hibernate({ forkId: forks.given.forkId });
  await bot.computer.destroy();
  await serveSite(bot);
  expect(await browserOf(bot).who()).toBe('ada');
});

test('a start that is refused, fails or is cut short leaves nothing', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  const start = (wish) => startForks(host, ['one', 'two'], { repository: 'app', ...wish });
  for (const [cause, wish] of [
    ...['', '-x', 'a/b', 'a..b', 'a.lock', 'a.', 'a b', 'a@{1}', 'é'].flatMap((name) => [
      ['experiment', { experiment: name }],
      ['name', { variants: [{ name }] }],
    ]),
    ...[0, -1, 1.5].map((attempt) => ['attempt', { variants: [{ name: 'a', attempt }] }]),
    ['same name', { variants: [{ name: 'a' }, { name: 'A' }] }],
    ['paths', { suite: { ...SUITE, paths: ['../home'] } }],
    ['app, library', { repository: undefined }],
    ['tracks no tests', { suite: { ...SUITE, paths: ['tests'] } }],
    ['f'.repeat(40), { sha: 'f'.repeat(40) }],
    ['no such checkpoint', { checkpointId: 'none' }],
  ])
    expect((await failure(start(wish))).message).toContain(cause);

  const cut = failure(start());
  await expect.poll(async () => (await host.containers()).length).toBeGreaterThan(1);
  await host.crashAndRestart();
  await cut;
  await expect
    .poll(() => leftovers(host.instanceId))
    .toMatchObject({ containers: { length: 1 }, volumes: { length: 2 } });
  await expect.poll(async () => [...storeFiles(host, 'forks'), ...(await storedCheckpoints(host))]).toEqual([]);
  expect(await bot.fork.list()).toEqual({ experiments: [] });
});

test('keeping loses no file that git ignores, no later commit and no earlier branch', async ({ host }) => {
  const bot = await openWith(host);
  await sh(
    bot,
    'echo secret >.env; mkdir ignored; echo data >ignored/db; echo plain >>.git/info/exclude; echo data >plain',
  );
  const attempt = async (work, wish) => {
    const { only } = await startForks(host, ['only'], wish);
    await sh(only, work, { git });
    await bot.fork.check({ forkId: only.forkId });
    return bot.fork.keep({ forkId: only.forkId });
  };
  const before = await sh(bot, STATE);
  for (const [work, cause, wish] of [
    ['rm -r ignored; ln -s /tmp ignored', 'overwrite'],
    ['rm plain; mkdir plain; touch plain/in; git add -f plain; git commit -qm Plain', 'overwrite'],
    [FIX, 'began with', { sha: await sh(bot, 'git rev-parse first') }],
  ])
    expect(await failure(attempt(work, wish))).toMatchObject({
      code: 'conflict',
      message: expect.stringContaining(cause),
    });
  expect(await sh(bot, STATE)).toBe(before);

  await attempt('echo .env >>.gitignore; rm -r test; touch test; git commit -qa --amend -m Rewritten');
  expect(await sh(bot, 'test -f test; cat .env ignored/db plain')).toBe('secret\ndata\ndata');
  expect((await failure(startForks(host, ['only']))).message).toContain('take another attempt');
});

test('forks begin at the checkpoint, the repository and the commit that were asked for', async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP }, { url: LIBRARY }] });
  const sha = await sh(bot, 'git -C app rev-parse first');
  const { checkpointId } = await bot.checkpoint.create();
  await sh(bot, 'touch later');
  const variants = [{ name: 'v1.x_Y', attempt: 12 }];
  const [fork] = Object.values(
    await startForks(host, [], { variants, checkpointId, repository: 'app', sha: sha.toUpperCase() }),
  );
  expect(await sh(fork, 'ls; cd app; cat version; git branch --show-current')).toBe(
    'app\nlibrary\nfirst\ncomputerd/exp/sum/v1.x_Y-a12',
  );
  expect((await bot.fork.check({ forkId: fork.forkId })).receipt).toMatchObject({
    source: { requestedSha: sha, observedSha: sha, checkpointId },
    result: { treeVerified: true },
  });
  expect(await failure(bot.checkpoint.delete({ checkpointId }))).toMatchObject({ code: 'conflict' });
});
