import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { downloadFolder, uploadFolder } from '../../dist/src/folders/index.js';
import { local } from '../cli/local.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { scratchDirectory } from '../support/scratch.js';
import { LISTING, root } from '../support/workspace.js';

const MAKE = `mkdir -p from/{empty,many,'a b/é',closed}; cd from; head -c 5M /dev/urandom >large; : >nothing
  for name in $(seq 1100); do echo $name >many/$name; done; echo run >'a b/é/run'; chmod 750 'a b/é/run'
  ln -s many/1 link; ln -s /nowhere dangling; echo in >closed/file; chmod 555 closed; chmod 444 many/2; chmod 750 .`;

const listingOf = (directory) => local(directory, LISTING, { LC_ALL: 'C' }).trim();

test.for([
  ['the live Computer', { path: 'to' }],
  ['a root', { root, path: 'to' }],
])('a folder goes to %s and comes back the same', async ([, place], { bot }) => {
  const top = scratchDirectory();
  local(top, MAKE);
  const sent = await uploadFolder(bot, join(top, 'from'), place);
  expect(sent.files).toBe(1106);
  await bot.sync.reconcile();
  await sh(bot, 'echo other >outside; ln -sf ../outside to/nothing');
  await bot.sync.reconcile();
  expect(await uploadFolder(bot, join(top, 'from'), place)).toEqual(sent);
  await bot.sync.reconcile();
  expect(await sh(bot, 'cat outside; stat -c %a to')).toBe('other\n750');
  expect(await sh(bot, LISTING, { cwd: 'to', env: { LC_ALL: 'C' } })).toBe(listingOf(join(top, 'from')));
  expect(await downloadFolder(bot, place, join(top, 'back'))).toEqual(sent);
  expect(listingOf(join(top, 'back'))).toBe(listingOf(join(top, 'from')));
  expect(local(top, 'stat -c %a back')).toBe('750\n');
  expect((await failure(downloadFolder(bot, place, join(top, 'back')))).message).toContain('back exists');
  expect(await failure(downloadFolder(bot, { ...place, path: 'none' }, join(top, 'none')))).toMatchObject({
    code: 'not-found',
  });
  local(top, 'chmod -R u+w .');
});

test('a download that fails half-way leaves nothing, and a link stays within its run', async ({ bot }) => {
  const top = scratchDirectory();
  await sh(bot, 'mkdir /tmp/some; touch /tmp/some/{open,shut}; chmod 0 /tmp/some/shut');
  expect((await failure(downloadFolder(bot, { path: '/tmp/some' }, join(top, 'some')))).message).toContain('shut');
  await sh(bot, "touch /tmp/some/$'\\xff'");
  expect((await failure(downloadFolder(bot, { path: '/tmp/some' }, join(top, 'some')))).message).toContain('not UTF-8');
  expect(readdirSync(top)).toEqual([]);
  const { runId } = (await bot.run.start({ mode: 'write' })).run;
  await bot.file.write({ runId, path: 'out', type: 'symlink', text: '/tmp' });
  for (const entry of [{ type: 'symlink', text: 'x' }, { type: 'directory' }])
    expect(await failure(bot.file.write({ runId, path: 'out/new', ...entry }))).toMatchObject({
      reason: 'outside_run',
    });
});

test('`workspace.writeMany` stores all of its entries or none', async ({ host }) => {
  const write = (...entries) => host.client.workspace.writeMany({ ...host.ids, root, entries });
  const file = (path, more) => ({ path, bytes: 'test', ...more });
  const { generations } = await write(file('a/b/one'), { path: 'a', type: 'directory', mode: 0o700 }, file('a/two'));
  expect(generations).toMatchObject([{ path: 'a/b/one', size: 4 }, { path: 'a', mode: 0o700 }, { path: 'a/two' }]);
  expect(await write(file('new'), file('a/two', { expectedGenerationId: null }))).toMatchObject({ status: 'conflict' });
  expect(await write(file('new'), file('../out'))).toMatchObject({ status: 'refused' });
  for (const second of ['new', 'new/inside'])
    expect((await failure(write(file('new'), file(second)))).message).toMatch(/^entries: /);
  const deep = Array.from({ length: 20 }, (_, index) => file(`${index}/${'a/'.repeat(1900)}b`));
  expect(await failure(write(...deep))).toMatchObject({ code: 'limit-exceeded' });
  expect((await host.cli(['files', 'put', host.userId, 'docs', '.', '--new'])).stderr).toContain(
    'no generation to expect',
  );
  const { entries } = await host.client.workspace.list({ ...host.ids, root });
  expect(entries.map(({ path }) => path)).toEqual(['a/b/one', 'a/two']);
});
