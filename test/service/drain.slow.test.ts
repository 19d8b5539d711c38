import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { openWith } from '../support/repositories.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf, UNWATCHED } from '../support/workspace.js';
import { moveTo } from './move.js';

test('a drain waits for work, hibernates all, and refuses more until it is resumed', async ({ startHost }) => {
  const host = await startHost(UNWATCHED);
  const [bot, stuck] = [await host.open(), await host.open('bot', 'stuck')];
  await sh(stuck, 'touch closed; chmod 0 closed');
  const work = sh(bot, 'touch /tmp/up; until [ -e /tmp/go ]; do sleep 0.02; done; echo finished | tee file');
  await sh(bot, 'until [ -e /tmp/up ]; do sleep 0.02; done');
  const drain = host.cli(['drain']);
  await expect.poll(() => host.warnings()).toContain('draining');
  await host.besideGuest(['touch', '/tmp/go']);
  expect(await drain).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Hibernated 1.*\nstuck: .*closed/),
  });
  expect([await work, await stored(bot, 'file')]).toEqual(['finished', 'finished\n']);
  for (const call of [sh(bot, 'true'), bot.computer.rebind(), filesOf(host.client).put('file', 'x')].map(failure))
    expect(await call).toMatchObject({ code: 'provider-unavailable', reason: 'draining', retryable: true });
  expect((await host.health()).status).toBe(503);

  expect(await failure(host.client.store.collect({ userId: 'user' }))).toMatchObject({ reason: 'draining' });
  expect((await host.cli(['hibernate', 'stuck', '--force'])).code).toBe(0);
  expect((await host.cli(['drain'])).code).toBe(1);
  expect((await host.cli(['drain', '--force'])).code).toBe(0);
  expect(await host.containers()).toEqual([]);
  await host.cli(['drain', '--resume']);
  expect(await sh(bot, 'cat file')).toBe('finished');
  await host.client.store.collect({ userId: 'user' });
});

test('drain, backup and restore move a host with its tokens, its key and all of its files', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const bot = await openWith(host, { environment: { SEALED: 'opened' } });
  await sh(bot, `echo edited >version; echo durable >~/${bot.tenant.directory}/file`);
  const { token } = await host.client.token.create({ userId: 'user', botId: 'bot' });
  const backup = join(scratchDirectory(), 'host.tar.gz');
  expect(await host.cli(['backup', backup])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('computerd drain'),
  });
  expect((await host.cli(['drain', '--checkpoint'])).code).toBe(0);
  expect(await host.cli(['backup', backup])).toMatchObject({ code: 0 });
  expect(statSync(backup).mode & 0o777).toBe(0o600);
  expect((await host.cli(['backup', backup])).stderr).toContain('exists');
  expect((await host.cli(['restore', backup])).stderr).toContain('is in use');

  await moveTo(host, backup);
  const moved = await host.connect({ token }).open({ userId: 'user', botId: 'bot' });
  expect(await sh(moved, `echo $SEALED; cat version ~/${bot.tenant.directory}/file`)).toBe('opened\nedited\ndurable');
  expect(moved.opened.backendGeneration).toBeGreaterThan(bot.opened.backendGeneration);
});
