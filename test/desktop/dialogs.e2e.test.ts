import { expect } from 'vitest';
import { act, click, key, keyLog, startInside, type } from '../support/computer.js';
import { contentOf } from '../support/desktop-tools.js';
import { failure, test } from '../support/fixtures.js';

const TITLE = 'The file has "changed" on disk';
const REFUSED = {
  code: 'revision-invalidated',
  reason: 'target_changed',
  message: expect.stringContaining(JSON.stringify(TITLE)),
};

/** Resolves to a function that raises a dialog over the editor. */
async function openEditor(bot) {
  const owner = await startInside(bot, 'window', ['editor', '/workspace/editor']);
  return async (...more) => Number(await startInside(bot, 'window', [TITLE, '/workspace/dialog', owner, ...more]));
}

test('keys and pinned clicks are refused for a dialog that came up by itself, until the Bot has looked', async ({
  bot,
}) => {
  const raise = await openEditor(bot);
  const { revision } = await bot.screen.capture();
  await act(bot, click(640, 400), type('some work\n'), key('ctrl+a'), key('End'));
  await raise();
  for (const wish of [
    { actions: [type('more work\n')] },
    { actions: [key('Enter')] },
    { actions: [click(640, 400), type('more work\n')] },
    { actions: [click(640, 400)], expect: revision },
    { actions: [click(640, 400)], expect: { controlEpoch: revision.controlEpoch } },
  ])
    expect(await failure(bot.input.act(wish))).toMatchObject({ ...REFUSED, progress: { actions: 0, characters: 0 } });
  await bot.screen.capture({ region: { x: 0, y: 0, width: 9, height: 9 } });
  expect(await failure(act(bot, key('Enter')))).toMatchObject(REFUSED);
  expect(await contentOf(bot, '/workspace/dialog')).toBe('');
  expect(await contentOf(bot, '/workspace/dialog.pointer')).toBe('');

  expect((await bot.screen.capture()).newDialog).toBe(TITLE);
  expect(await bot.screen.capture()).not.toHaveProperty('newDialog');
  await act(bot, key('Enter'));
  await expect.poll(() => keyLog(bot, '/workspace/dialog')).toHaveLength(1);
});

test("a dialog that follows the Bot's shortcut takes keys, unless the Bot looked before it came", async ({ bot }) => {
  const raise = await openEditor(bot);
  await bot.input.act({ actions: [key('ctrl+s')], capture: true });
  const windowId = await raise();
  expect(await failure(act(bot, type('name')))).toMatchObject(REFUSED);
  await bot.window.focus({ windowId });
  await act(bot, key('ctrl+s'));
  await raise();
  await act(bot, type('name'));
  await expect.poll(() => keyLog(bot, '/workspace/dialog')).toHaveLength(6);
});

test.for([
  ['shortcut', key('ctrl+s')],
  ['click', click(640, 400)],
])('an alert takes no keys unseen, even right after a %s', async ([, action], { bot }) => {
  const raise = await openEditor(bot);
  await bot.screen.capture();
  await act(bot, action);
  await raise('fixed');
  expect(await failure(act(bot, type('more work\n')))).toMatchObject(REFUSED);
  expect(await contentOf(bot, '/workspace/dialog')).toBe('');
});

test('a dialog that an earlier batch opened takes pinned keys, but no pinned click until the Bot knows of it', async ({
  bot,
}) => {
  const raise = await openEditor(bot);
  const { revision } = await bot.screen.capture();
  const pinned = (...actions) => bot.input.act({ actions, expect: revision });
  await pinned(key('ctrl+s'));
  const windowId = await raise();
  await pinned(type('name'));
  await expect.poll(() => keyLog(bot, '/workspace/dialog')).toHaveLength(4);
  expect(await failure(pinned(click(640, 400)))).toMatchObject({ ...REFUSED, progress: { actions: 0 } });
  expect((await act(bot, click(640, 400), type('x'))).actionsRun).toBe(2);
  await bot.window.focus({ windowId });
  expect((await pinned(click(640, 400))).actionsRun).toBe(1);
});

test('a pinned batch may click in the dialog that it has opened', async ({ bot }) => {
  await startInside(bot, 'slow', ['unpainted']);
  const { revision } = await bot.screen.capture();
  const actions = [key('ctrl+s'), { type: 'wait', milliseconds: 1000 }, click(640, 400)];
  expect((await bot.input.act({ actions, expect: revision })).actionsRun).toBe(3);
  expect((await bot.window.list()).windows).toHaveLength(2);
});

test("a dialog is not a click's effect once the application has rested, however slow a busy one is", async ({
  bot,
}) => {
  const raise = await openEditor(bot);
  await bot.screen.capture();
  await act(bot, click(640, 400), { type: 'wait', milliseconds: 1500 });
  await raise();
  expect(await failure(act(bot, type('more work\n')))).toMatchObject(REFUSED);

  await startInside(bot, 'slow', ['busy', 4000]);
  await bot.screen.capture();
  await act(bot, key('F1'));
  await expect.poll(async () => (await bot.window.list()).windows).toHaveLength(4);
  expect((await act(bot, type('name'))).actionsRun).toBe(1);
});

test("an operator's capture is no look of the Bot's", async ({ host, bot: operator }) => {
  const { token } = await host.client.token.create(host.ids);
  const bot = await host.connect({ token }).open(host.ids);
  const raise = await openEditor(bot);
  await bot.screen.capture();
  await raise();
  await operator.screen.capture();
  expect(await failure(act(bot, type('more work\n')))).toMatchObject(REFUSED);
  expect((await bot.screen.capture()).newDialog).toBe(TITLE);
  expect((await act(bot, key('Enter'))).actionsRun).toBe(1);
});

test('a name that is typed before its dialog is up can still be confirmed', async ({ bot }) => {
  await startInside(bot, 'slow', ['unpainted']);
  await bot.screen.capture();
  await act(bot, key('ctrl+s'), type('name'));
  await expect.poll(async () => (await bot.window.list()).windows).toHaveLength(2);
  expect((await act(bot, key('Enter'))).actionsRun).toBe(1);
});

test('a dialog that comes up in the middle of a text stops it, and a retry does not type it again', async ({ bot }) => {
  const raise = await openEditor(bot);
  await bot.screen.capture();
  const wish = { actions: [type(`${'a'.repeat(30_000)}\n`)], effectId: 'once' };
  const typing = failure(bot.input.act(wish));
  await expect.poll(() => contentOf(bot, '/workspace/editor')).not.toBe('');
  await raise();
  const { progress } = await typing;
  expect(await typing).toMatchObject(REFUSED);
  expect(progress.characters).toBeGreaterThan(0);
  await bot.screen.capture();
  expect(await failure(bot.input.act(wish))).toMatchObject({ ...REFUSED, progress });
});

test('a dialog that comes up after a restart of the daemon is guarded too', { tags: 'own-daemon' }, async ({
  host,
  bot,
}) => {
  const raise = await openEditor(bot);
  await bot.screen.capture();
  await host.crashAndRestart();
  await raise();
  expect(await failure(act(bot, type('more work\n')))).toMatchObject(REFUSED);
  expect((await bot.screen.capture()).newDialog).toBe(TITLE);
  await act(bot, key('Enter'));
});
