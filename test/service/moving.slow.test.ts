import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { openWith } from '../support/repositories.js';
import { s3Config } from '../support/s3.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf } from '../support/workspace.js';
import { moveTo } from './move.js';

test('on a shared bucket the original cannot take back what its restored copy serves', async ({ startHost }) => {
  const config = { store: s3Config() };
  const old = await startHost(config);
  await filesOf(old.client).put('file', 'old');
  const backup = join(scratchDirectory(), 'host.tar.gz');
  expect((await old.cli(['backup', backup, '--config', join(old.directory, 'config.json')])).stdout).toContain(
    'without the store',
  );
  await old.stop();

  const stateDir = join(old.directory, 'restored');
  await runCli(['restore', backup, '--state-dir', stateDir]);
  const host = await startHost(config, (one) => Object.assign(one, { stateDir }));
  await filesOf(host.client).put('file', 'new');
  await old.start();
  expect(await filesOf(old.client).write({ path: 'file', text: 'stale' })).toMatchObject({ status: 'refused' });
  expect(await filesOf(host.client).text('file')).toBe('new');
});

test("a drain's checkpoint wins over other volumes of the same name", { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  await sh(bot, 'echo carried >/workspace/file');
  const backup = join(scratchDirectory(), 'host.tar.gz');
  for (const args of [
    ['drain', '--checkpoint'],
    ['backup', backup],
    ['drain', '--resume'],
  ])
    await host.cli(args);
  await sh(bot, 'echo other >/workspace/file');
  await host.stop();
  host.stateDir = join(host.directory, 'moved');
  await host.cli(['restore', backup]);
  await host.start();
  await bot.computer.reprovision();
  expect(await sh(bot, 'cat /workspace/file')).toBe('carried');
});

test('without a drain the new host has the files that the daemon stored as it exited', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const bot = await openWith(host);
  await sh(bot, `echo edited >version; echo durable >~/${bot.tenant.directory}/file`);
  await host.stop();
  const backup = join(scratchDirectory(), 'host.tar.gz');
  expect(await host.cli(['backup', backup])).toMatchObject({ code: 0 });

  const cut = `${backup}.cut`;
  writeFileSync(cut, readFileSync(backup).subarray(0, -100));
  const elsewhere = scratchDirectory();
  expect((await runCli(['restore', cut, '--state-dir', elsewhere])).stderr).toContain('not a whole backup');
  expect(existsSync(join(elsewhere, 'secret-key'))).toBe(false);
  await moveTo(host, backup);
  expect(await sh(bot, `cat version ~/${bot.tenant.directory}/file`)).toBe('edited\ndurable');
});
