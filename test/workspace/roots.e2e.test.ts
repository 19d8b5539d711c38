import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf, LISTING, NO_COUNTS, UNWATCHED } from '../support/workspace.js';

test("a read-only root refuses a shell's writes, and every change to it is undone", async ({ sharedHost }) => {
  const host = await sharedHost(UNWATCHED);
  const files = filesOf(host.client, { root: { kind: 'user-instructions' } });
  for (const path of ['a', 'b', 'closed', 'piped', 'd/c']) await files.put(path, path);
  const bot = await host.open();
  const inRoot = (command) => sh(bot, command, { cwd: '/home/box/agent-data/workflows' });
  const before = await inRoot(`stat -c %a .; ${LISTING}`);
  expect(before).toMatch(/^555\n.\/a f 444 .*\/d d 555 /s);
  for (const command of ['echo x >a', 'touch new', 'rm -f b', 'touch d/new'])
    await expect(inRoot(command), command).rejects.toThrow('Permission denied');

  await inRoot(
    'chmod -R u+w .; echo x >a; rm b piped; mkfifo piped; chmod 000 closed; echo x >d/new; mkdir node_modules',
  );
  expect(await bot.sync.reconcile()).toMatchObject({ ...NO_COUNTS, status: 'ok', restored: 5, conflicts: 2 });
  expect(await inRoot(`stat -c %a .; ${LISTING}`)).toBe(before);
  expect([await files.text('a'), await files.text('d/new')]).toEqual(['a', 'not-found']);
  const { entries } = await files.conflicts();
  const preserved = entries.map(async ({ path, generationId }) => [path, await files.text({ generationId })]);
  expect(Object.fromEntries(await Promise.all(preserved))).toEqual({ a: 'x\n', 'd/new': 'x\n' });
  await files.put('d/e/f', 'later');
  await files.delete({ path: 'a' });
  expect(await inRoot('ls; cat d/e/f; echo; stat -c %a d d/e')).toBe('b\nclosed\nd\npiped\nlater\n555\n555');
});

test('the watcher undoes an edit in a read-only root with no call', async ({ host, bot }) => {
  await filesOf(host.client, { root: { kind: 'user-instructions' } }).put('rule', 'kept');
  await sh(bot, 'cd ~/agent-data/workflows; chmod u+w rule; echo changed >rule');
  await expect.poll(() => sh(bot, 'cat ~/agent-data/workflows/rule')).toBe('kept');
  await sh(bot, 'cd ~/agent-data; mkdir fake; echo fake >fake/rule; mv workflows old; ln -sT fake workflows || true');
  await bot.sync.reconcile();
  expect(await sh(bot, 'cat ~/agent-data/workflows/rule')).toBe('kept');
});

test('only a caller who may write a root can declare it', async ({ bot }) => {
  await bot.sync.reconcile({ root: { kind: 'project-memory', projectId: 'Alpha' } });
  expect((await bot.workspace.roots()).roots).toEqual([]);
});

test('of two roots that would share a mount, the second is refused, also after a restart', async ({ host }) => {
  const of = (packageId) => filesOf(host.client, { root: { kind: 'package-declared', packageId, rootId: 'data' } });
  const ids = ['acme/tools', 'Acme.Tools'];
  const statuses = (await Promise.all(ids.map((id) => of(id).write({ path: 'a', text: id })))).map(
    ({ status }) => status,
  );
  expect(statuses.toSorted()).toEqual(['ok', 'refused']);
  await host.crashAndRestart();
  expect(await Promise.all(ids.map((id) => of(id).text('a')))).toEqual(
    ids.map((id, index) => (statuses[index] === 'ok' ? id : 'refused')),
  );
});
