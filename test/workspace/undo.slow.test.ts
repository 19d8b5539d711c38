import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { startForks } from '../support/forks.js';
import { openWith } from '../support/repositories.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf, LISTING, UNWATCHED } from '../support/workspace.js';

const filesCommand =
  (host) =>
  (verb, ...more) =>
    host.cli(['files', verb, host.userId, '--bot', 'bot', ...more]);

test('5,000 deleted files are on the Computer when `files restore` ends, and the command that it prints undoes it', async ({
  host,
  bot,
}) => {
  const cli = filesCommand(host);
  const digest = () => sh(bot, `${LISTING} | sha256sum`);
  await sh(bot, 'for d in $(seq 50); do mkdir d$d; for f in $(seq 100); do echo $d.$f >d$d/f$f; done; done');
  await bot.sync.reconcile();
  const original = await digest();
  await sh(bot, 'rm -rf ./*');
  await bot.sync.reconcile();

  const at = (await cli('changes', '--removals')).stdout.match(/^\d\S+/gm).at(-1);
  expect((await cli('cat', 'd7/f9', '--at', at)).stdout).toBe('7.9\n');
  expect((await cli('ls', 'd7/', '--at', at)).stdout.match(/^d7\/f/gm)).toHaveLength(100);
  expect((await cli('restore', '--at', at, '--dry-run')).stdout).toContain('would restore 5000 files and remove 0');
  const { stdout } = await cli('restore', '--at', at);
  expect(await digest()).toBe(original);
  expect(stdout).toMatch(/restored 5000 files and removed 0.\nThe Computer has the files/);

  const undo = (printed) => host.cli(/To undo this: computerd (.*)/.exec(printed)[1].split(' '));
  const undone = await undo(stdout);
  expect(await sh(bot, 'ls -A')).toBe('');
  await undo(undone.stdout);
  expect(await digest()).toBe(original);
});

test('what has expired is never passed off as absent, and is skipped only on request', async ({ startHost }) => {
  const host = await startHost({ workspace: { versionsMax: 1 } });
  const [files, cli] = [filesOf(host.client), filesCommand(host)];
  await files.put('d/calm', 'calm');
  const { writtenAt: at } = await files.put('busy', '1');
  for (const text of ['2', '3']) await files.put('busy', text);
  for (const mode of [0o700, 0o750]) await files.write({ path: 'd', type: 'directory', mode });
  await files.delete({ path: 'd/calm' });
  await host.client.store.collect({ userId: host.userId });
  await host.crashAndRestart();

  for (const answer of [
    files.restore({ at }),
    files.list({ at }),
    files.read({ at, path: 'busy' }),
    files.stat({ at, path: 'busy' }),
  ])
    expect(await answer).toMatchObject({ status: 'expired', detail: expect.stringContaining('"busy"') });
  const local = join(scratchDirectory(), 'copy');
  expect((await cli('get', '.', local, '--at', at)).stderr).toContain('Use --partial');
  expect((await cli('get', '.', local, '--at', at, '--partial')).stdout).toContain('Skipped busy');
  expect(readFileSync(join(local, 'd/calm'), 'utf8')).toBe('calm');
  expect(await files.restore({ at, partial: true })).toMatchObject({
    restored: 1,
    removed: 0,
    expired: { paths: ['busy', 'd'] },
  });
  expect([await files.text('busy'), await files.text('d/calm')]).toEqual(['3', 'calm']);
});

test('a restore needs room in the quota, and does not go over a change that cannot be stored', async ({
  startHost,
}) => {
  const host = await startHost({ ...UNWATCHED, workspace: { quotaBytes: 1000 } });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const { writtenAt: at } = await files.put('a', 'a'.repeat(600));
  await files.put('a', 'small');
  await files.put('b', 'b'.repeat(600));
  for (const dryRun of [true, false])
    expect(await failure(files.restore({ at, path: 'a', dryRun }))).toMatchObject({
      code: 'limit-exceeded',
      reason: 'quota',
    });

  await sh(bot, 'head -c 2000 /dev/zero >a');
  expect(await files.restore({ at })).toMatchObject({ status: 'refused', detail: expect.stringContaining('quota') });
  expect(await files.restore({ at, force: true })).toMatchObject({
    restored: 1,
    removed: 1,
    sync: { status: 'refused', unsynced: [{ path: 'a' }] },
  });
  expect(await sh(bot, 'wc -c <a; rm a')).toContain('2000');
});

test('a paused Computer gets the files when it resumes', async ({ startHost }) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000 } });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const { writtenAt: at } = await files.put('a', 'one');
  await files.put('a', 'two');
  await expect.poll(async () => (await host.client.computer.list()).computers[0].state).toBe('paused');
  expect((await files.restore({ at })).sync).toMatchObject({ status: 'skipped', detail: 'The Computer is paused.' });
  expect(await sh(bot, 'cat a')).toBe('one');
});

test("a fork's restore changes only the fork, and reaches back only to its start", async ({ host }) => {
  const bot = await openWith(host);
  const inRoot = { cwd: `~/${bot.tenant.directory}` };
  const files = filesOf(host.client);
  const { writtenAt: beforeFork } = await files.put('a', 'one');
  const { only } = await startForks(host, ['only']);
  const forked = filesOf(host.client, { forkId: only.forkId });
  const { writtenAt: at } = (await forked.stat({ path: 'a' })).generation;
  await files.put('a', 'two');
  await sh(only, 'rm a', inRoot);
  expect((await forked.restore({ at: beforeFork })).status).toBe('not-found');
  expect(await forked.restore({ at, path: 'a' })).toMatchObject({ restored: 1, sync: { status: 'ok' } });
  expect([await sh(only, 'cat a', inRoot), await sh(bot, 'cat a', inRoot)]).toEqual(['one', 'two']);
});
