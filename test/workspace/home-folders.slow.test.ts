import { expect } from 'vitest';
import { browsersOf } from '../support/browser.js';
import { focusedWindow, key, sh, stored } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf } from '../support/workspace.js';

const FOLDERS = { Desktop: 'user-desktop', Documents: 'user-documents', Downloads: 'user-downloads' };

/** With this, the three folders are ordinary directories, as they are on a Computer of version 0.1.0. */
const WITHOUT_FOLDERS = {
  workspace: { layout: Object.values(FOLDERS).map((kind) => ({ kind, scope: 'user', mount: kind })) },
};

const filesIn = (host, folder) => filesOf(host.client, { userId: host.userId, root: { kind: FOLDERS[folder] } });

test('what is saved in a home folder is stored, and is back after a destroy or the removal of the folder', async ({
  host,
  bot,
}) => {
  expect((await bot.workspace.roots()).roots).toEqual([]);
  await sh(bot, 'cd; for folder in Desktop Documents Downloads; do echo $folder >$folder/saved; done');
  for (const folder of Object.keys(FOLDERS))
    await expect.poll(() => filesIn(host, folder).text('saved')).toBe(`${folder}\n`);
  expect(await filesOf(host.client, { userId: host.userId, root: { kind: 'user-files' } }).paths()).toEqual([]);

  await bot.computer.destroy();
  const other = await host.open('other');
  expect(await sh(other, 'cat ~/{Desktop,Documents,Downloads}/saved')).toBe('Desktop\nDocuments\nDownloads');

  await filesIn(host, 'Downloads').put('second', 'put');
  await sh(other, 'rm ~/Downloads/saved');
  await other.sync.reconcile();
  await sh(other, 'mv ~/Downloads /tmp/gone');
  expect(await other.sync.reconcile()).toMatchObject({ status: 'ok' });
  expect(await sh(other, 'ls ~/Downloads')).toBe('second');
});

test('Chromium prints into Downloads, and saves a file that it shows in the directory of the Bot', async ({ host }) => {
  const [browser] = await browsersOf(host, 'bot');
  const { bot } = browser;
  await browser.go('/form');
  await bot.input.act({ actions: [key('ctrl+p')], settle: true });
  const press = async (keys) => {
    await bot.screen.capture();
    await bot.input.act({ actions: [key(keys)], settle: true });
  };
  const titles = async () => (await bot.window.list()).windows.map(({ title }) => title);
  // The preview takes Enter only once it has been drawn.
  await expect.poll(() => press('Enter').then(titles)).toContain('Save File');
  await focusedWindow(bot, 'Save File');
  await press('alt+s');
  await expect.poll(() => filesIn(host, 'Downloads').text('_form.pdf')).toMatch(/^%PDF.*%%EOF\s*$/s);

  await browser.go('/data.json');
  await press('ctrl+s');
  await expect.poll(() => stored(bot, 'downloads/data.json')).toBe('{"a":1}');
});

test('files and links that were there before the folders were roots survive', async ({ startHost }) => {
  const host = await startHost(WITHOUT_FOLDERS);
  const before = await host.open();
  await sh(before, 'cd; mkdir -p Documents/deep; echo letter >Documents/deep/letter; ln -s shared Downloads');
  await sh(before, 'cd; echo linked >Downloads/linked; echo file >Desktop; echo taken >Desktop.1');
  await before.computer.hibernate();
  await host.stop();
  await host.start({});

  const bot = await host.open();
  expect(bot.opened.sync).toMatchObject({ status: 'ok' });
  expect(await filesIn(host, 'Documents').text('deep/letter')).toBe('letter\n');
  expect(await sh(bot, 'cd; cat Downloads.1/linked Desktop.1 Desktop.2; stat -c %F Downloads Desktop')).toBe(
    'linked\ntaken\nfile\ndirectory\ndirectory',
  );
});

test('a checkpoint from before the folders were roots gives its files back, and rolls nothing back', async ({
  startHost,
}) => {
  const host = await startHost(WITHOUT_FOLDERS);
  const before = await host.open();
  await sh(before, 'cd; mkdir Documents; echo old | tee Documents/only-there >Documents/edited');
  const { checkpointId } = await before.checkpoint.create();
  await sh(before, 'cd; rm Documents/only-there; echo new >Documents/edited');
  await before.computer.hibernate();
  await host.stop();
  await host.start({});

  const bot = await host.open();
  await bot.checkpoint.restore({ checkpointId });
  expect(await sh(bot, 'cd ~/Documents; cat only-there edited')).toBe('old\nnew');
  const files = filesIn(host, 'Documents');
  expect(await files.text('only-there')).toBe('old\n');
  expect((await files.conflicts()).entries).toMatchObject([{ path: 'edited' }]);
});

test("an operator's root at a home folder's place stays what it is", async ({ startHost }) => {
  const host = await startHost({ workspace: { layout: [{ kind: 'user-files', scope: 'user', mount: 'Documents' }] } });
  const bot = await host.open();
  await sh(bot, 'echo one >~/Documents/note; echo two >~/Downloads/note');
  await bot.sync.reconcile();
  expect((await bot.workspace.roots()).roots.map(({ root }) => root.kind).sort()).toEqual([
    'user-downloads',
    'user-files',
  ]);
});
