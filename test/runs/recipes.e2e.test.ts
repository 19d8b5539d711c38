import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { APP, CREDENTIALS, git, LIBRARY, openWith, PRIVATE_APP, privateOriginImage } from '../support/repositories.js';

const assign = (host, configuration, userId = host.userId) => host.client.computer.assign({ userId, configuration });

/** Everything that the daemon has written: its state, its store and its log. */
function writtenBy(host) {
  const files = readdirSync(host.stateDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')).join() + host.log;
}

test('a recipe is checked out and set up once, and is shown without its secrets', async ({ host }) => {
  const recipe = {
    repositories: [{ url: APP, ref: 'next' }],
    environment: { API_KEY: 'hidden-value' },
    display: { width: 800, height: 600 },
    setup: 'echo "$(id -un) $PWD $(printf %s $API_KEY | wc -c)" >>~/setups # hidden-text',
  };
  const bot = await openWith(host, recipe);
  expect(bot.opened).toMatchObject({ cwd: '/workspace/app', screen: recipe.display });
  await bot.computer.rebind();
  await bot.computer.hibernate();
  expect((await bot.computer.get()).recipe.matches).toBeUndefined();
  expect(await sh(bot, 'cat version ~/setups; echo $API_KEY')).toBe('next\nbox /workspace/app 12\nhidden-value');

  const shown = await bot.computer.get();
  expect(shown).toMatchObject({
    recipe: {
      revision: 1,
      matches: true,
      hasSetup: true,
      environmentNames: ['API_KEY'],
      repositories: recipe.repositories,
    },
    lineage: [{ backendGeneration: 3, reason: 'woken' }, { reason: 'rebound' }, { reason: 'provisioned' }],
    attachments: [{ attachmentId: bot.opened.attachmentId, botId: 'bot' }],
  });
  expect((JSON.stringify(shown) + writtenBy(host)).match(/hidden-(value|text)/g)).toBeNull();

  const again = await openWith(host, recipe);
  expect((await again.computer.get()).recipe).toEqual(shown.recipe);
  const moved = await openWith(host, { ...recipe, repositories: [{ url: APP, ref: 'first' }] });
  const { recipe: changed, lineage } = await moved.computer.get();
  expect([changed.revision, changed.matches, lineage[0].reason]).toEqual([2, false, 'reassigned']);
  expect(changed.digest).not.toBe(shown.recipe.digest);
  await moved.computer.reprovision();
  expect([await sh(moved, 'cat version'), (await moved.computer.get()).recipe.matches]).toEqual(['first', true]);
});

test('with several repositories commands start above them, and a ref may be a SHA', async ({ host }) => {
  const sha = await sh(await openWith(host), 'git rev-parse origin/next');
  const bot = await openWith(host, {
    repositories: [{ url: APP, ref: sha, name: 'pinned' }, { url: `file://${LIBRARY}` }],
  });
  expect(await sh(bot, 'pwd; cat pinned/version library/version')).toBe('/workspace\nnext\nlibrary');
});

test('credentials and the author last for one call, and are written nowhere', async ({ host }) => {
  await assign(host, { image: await privateOriginImage(), repositories: [{ url: PRIVATE_APP }] });
  const open = (credentials) => host.client.open({ ...host.ids, git: credentials && { credentials } });
  const [right] = CREDENTIALS;
  for (const credentials of [
    undefined,
    [{ ...right, password: 'wrong' }],
    [{ ...right, url: 'http://localhost:8419' }],
  ])
    expect(await failure(open(credentials))).toMatchObject({
      reason: 'checkout_failed',
      message: expect.stringContaining(`The repository ${PRIVATE_APP}`),
      hint: expect.stringContaining('credentials'),
    });

  const bot = await open(CREDENTIALS);
  const access = { ...git, credentials: CREDENTIALS };
  await sh(bot, 'git config --global credential.helper store');
  const work = 'git fetch -q; git commit -q --allow-empty -m Work; git log -1 --format="%an <%ce>"';
  expect(await sh(bot, work, { git: access, effectId: 'commit' })).toBe('Test Author <author@example.com>');
  expect((await bot.exec.run({ command: 'git fetch </dev/null' })).exitCode).toBe(128);

  const configuration = { image: await privateOriginImage(), repositories: [{ url: PRIVATE_APP, ref: 'next' }] };
  expect(await failure(bot.computer.reprovision({ configuration }))).toMatchObject({ reason: 'checkout_failed' });
  await bot.computer.reprovision({ configuration, git: access, key: 'with credentials' });
  const { forks } = await bot.fork.start({
    ...{ experiment: 'private', variants: [{ name: 'only' }], suite: { command: 'true', paths: [] }, git: access },
  });
  for (const forkId of [undefined, forks[0].forkId])
    expect(
      await sh(bot, `cat version; grep -rls '[$]ecret' ~ /workspace /tmp /proc/*/environ || true`, { forkId }),
    ).toBe('next');
  expect(writtenBy(host).includes('$ecret')).toBe(false);
});

test('a setup that fails says why, and is tried again', async ({ host }) => {
  await assign(host, { setup: 'test -e ~/tried || { touch ~/tried; echo "no such tool" >&2; exit 7; }' });
  expect(await failure(host.open())).toMatchObject({
    reason: 'setup_failed',
    message: expect.stringMatching(/ended with 7: no such tool/),
  });
  expect((await host.client.computer.get(host.ids)).recipe.matches).toBe(false);
  expect((await (await host.open()).computer.get()).recipe.matches).toBe(true);
});

test('a recipe that could be misread is refused, naming the field', async ({ host }) => {
  for (const [field, recipe] of [
    ['repositories', { repositories: Array.from({ length: 11 }, (_, index) => ({ url: `/${index}` })) }],
    ['url', { repositories: [{ url: '--upload-pack=touch' }] }],
    ['url', { repositories: [{ url: 'ext::sh' }] }],
    ['url', { repositories: [{ url: 'https://name:password@example.com/a.git' }] }],
    ['ref', { repositories: [{ url: APP, ref: '--orphan' }] }],
    ['name', { repositories: [{ url: APP, name: '../home' }] }],
    ['name', { repositories: [{ url: APP }, { url: '/other/app' }] }],
    ['packages', { packages: ['bc; id'] }],
    ['packages', { packages: ['bash-'] }],
  ])
    expect(await failure(assign(host, recipe))).toMatchObject({
      code: 'invalid-request',
      message: expect.stringContaining(field),
    });
  expect(await host.client.computer.list()).toEqual({ computers: [] });
});
