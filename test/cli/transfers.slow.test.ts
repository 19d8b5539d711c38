import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { spawnCli } from '../support/host.js';
import { scratchDirectory } from '../support/scratch.js';
import { blobWith } from '../support/store.js';
import { filesOf, LISTING, storeFiles, UNWATCHED } from '../support/workspace.js';
import { local } from './local.js';

test('a folder goes in and comes out as it was, and nothing local is overwritten', async ({ host }) => {
  const cwd = scratchDirectory();
  const files = (...args) => host.cli(['files', ...args, '--root', 'user-files'], { cwd });
  local(
    cwd,
    `mkdir -p in/empty in/d; echo 1 >in/d/a; chmod 755 in/d/a; ln -s /etc in/link; echo 2 >in/$'caf\\xe9'; head -c 20M /dev/urandom >in/large`,
  );
  expect(await files('put', host.userId, 'in')).toMatchObject({ code: 0, stdout: 'Stored in: 4 files, 20.0 MiB.\n' });
  expect((await files('ls', host.userId, 'in/d')).stdout).toMatch(
    /^PATH .*\nin\/d\/ +directory .*\nin\/d\/a +file +755 +2 B +\S+ +admin +\S+\n$/,
  );
  expect(await files('get', host.userId, 'in/', 'out')).toMatchObject({ code: 0 });
  expect(local(join(cwd, 'out'), LISTING)).toBe(local(join(cwd, 'in'), LISTING));

  writeFileSync(join(cwd, 'a'), 'mine');
  expect(await files('get', host.userId, 'in/d/a')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--force'),
  });
  expect(readFileSync(join(cwd, 'a'), 'utf8')).toBe('mine');
  await files('get', host.userId, 'in/d/a', '--force');
  expect(local(cwd, 'ls -A; cat a')).toBe('a\nin\nout\n1\n');
  expect(await files('put', host.userId, 'a', 'in/d/a', '--new')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exists'),
  });
  local(cwd, 'mkfifo in/pipe');
  expect(await files('put', host.userId, 'in', 'again')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Nothing was stored'),
  });
  expect(await files('cat', host.userId, 'nothing')).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('"nothing"'),
  });
  expect((await host.cli(['files', 'roots', host.userId])).stdout).toMatch(
    /--root user-files +4 +20.0 MiB +0\n20.0 MiB of 100.0 GiB used/,
  );
});

test('history, old versions and conflicts', async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const bot = await host.open('main');
  const files = (args, input) => host.cli(['files', ...args], { input });
  const entries = async (...args) => JSON.parse((await files([...args, '--json'])).stdout).entries;
  await sh(bot, 'echo shell >note');
  await files(['put', host.userId, '-', 'note'], 'piped');
  const [{ generationId }] = await entries('conflicts', host.userId);
  expect((await files(['cat', host.userId, 'note'])).stdout).toBe('piped');
  expect((await files(['cat', host.userId, 'note', '--generation', generationId])).stdout).toBe('shell\n');
  await files(['resolve', host.userId, generationId, '--keep', 'computer']);
  await files(['rm', host.userId, 'note']);
  expect((await files(['history', host.userId, 'note'])).stdout).toMatch(
    /tombstone.*\n.* file .*\n.* resolved conflict .*\n.* file .*\n$/,
  );
});

test('a long transfer shows its progress', async ({ host }) => {
  const child = spawnCli(['files', 'put', host.userId, '-', 'slow'], { env: { COMPUTERD_STATE_DIR: host.stateDir } });
  const feeding = setInterval(() => child.stdin.write(Buffer.alloc(2 ** 16)), 50);
  const [line] = await once(child.stderr, 'data').finally(() => clearInterval(feeding));
  child.stdin.end();
  expect([line.toString(), await once(child, 'close')]).toEqual([
    expect.stringMatching(/MiB, [\d.]+ .iB\/s\n$/),
    [0, null],
  ]);
});

test('store verify names each damaged file, and storing it again mends a lost one', { tags: ['own-daemon'] }, async ({
  host,
}) => {
  const files = filesOf(host.client);
  for (const path of ['flipped', 'lost', 'sound']) await files.put(path, path);
  expect(await host.cli(['store', 'verify'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('versions: 3'),
  });
  const [flipped, lost] = [await blobWith(host, 'flipped'), await blobWith(host, 'lost')];
  writeFileSync(flipped, readFileSync(flipped).fill(0, 0, 8));
  rmSync(lost);
  expect(await host.cli(['store', 'verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /user +bot-files +flipped .* damaged .*\nuser +bot-files +lost .* lost .*\n.*Damaged: 2/,
    ),
  });
  await files.put('lost', 'lost');
  // A shell's copy of the same bytes does not come to rest on the damaged blob, and mends the damaged file too.
  const bot = await host.open('other');
  await sh(bot, 'printf flipped >copy');
  await bot.sync.reconcile();
  expect([await filesOf(host.client, { botId: 'other' }).text('copy'), await files.text('flipped')]).toEqual([
    'flipped',
    'flipped',
  ]);
  await bot.computer.destroy({ force: true });
  expect(await host.cli(['store', 'verify', 'user'])).toMatchObject({ code: 0 });

  rmSync(storeFiles(host, 'journals').findLast((path) => path.endsWith('entries/000000000002.sealed')));
  expect((await host.client.store.verify()).damage).toMatchObject([
    { detail: expect.stringContaining('entries/000000000002') },
  ]);
  await host.crashAndRestart();
  expect(await failure(host.client.store.collect({ userId: 'user' }))).toMatchObject({ code: 'provider-failure' });
  expect(await blobWith(host, 'sound')).toBeDefined();
});
