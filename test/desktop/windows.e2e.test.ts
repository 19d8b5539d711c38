import { expect } from 'vitest';
import { act, click, focusedWindow, key, keyLog, openTerminal, sh, startInside, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

const MOVED = { code: 'revision-invalidated', reason: 'target_changed' };
const RAW_CAT = 'stty -icanon -echo; cat';
const shows = (bot, file) => expect.poll(() => sh(bot, `cat ${file} || true`));

test('Bots type any text into their terminals at the same time', async ({ host }) => {
  const bots = await Promise.all(['a', 'b'].map((botId) => host.open(botId)));
  const texts = [0x4e00, 0xac00].map(
    (from) =>
      `${Array.from({ length: 300 }, (_, index) => String.fromCodePoint(from + index)).join('')} 👩‍💻🇯🇵 É€ß~|\tz`,
  );
  await Promise.all(bots.map((bot) => openTerminal(bot, `${RAW_CAT} >typed`)));
  await sh(bots[0], 'timeout 10 yes >/dev/null & timeout 10 yes >/dev/null &');
  await Promise.all(bots.map((bot, index) => act(bot, { type: 'move', x: 700 + index, y: 700 }, type(texts[index]))));
  for (const [index, bot] of bots.entries()) {
    await shows(bot, 'typed').toBe(texts[index]);
    expect(await bot.input.pointer()).toEqual({ x: 700 + index, y: 700 });
  }
});

test('windows are listed, focused and captured', async ({ bot }) => {
  expect(await failure(bot.screen.capture({ window: true }))).toMatchObject({ code: 'not-found' });
  const first = await openTerminal(bot, 'sleep 300', 'Ünïcode 窗');
  const second = await openTerminal(bot, 'sleep 300', 'second', '+600+100');
  expect(second).toMatchObject({
    app: 'XTerm',
    pid: Number(await sh(bot, 'pgrep -n xterm')),
    x: expect.closeTo(600, -1),
  });
  expect((await bot.window.list()).windows).toEqual([second, { ...first, focused: false }]);

  const { revision } = await bot.window.focus({ windowId: first.windowId });
  expect(revision.target).toEqual({ app: 'XTerm', pid: first.pid, windowId: first.windowId });
  expect((await bot.window.list()).windows).toEqual([first, { ...second, focused: false }]);
  const { x, y, width, height } = first;
  expect(await bot.screen.capture({ window: true })).toMatchObject({ width, height, region: { x, y, width, height } });
  expect(await failure(bot.window.focus({ windowId: 12345 }))).toMatchObject({ code: 'not-found' });
});

test('keys do not go to a window that stole the focus, and ordinary work is not refused', async ({ bot }) => {
  const mine = await openTerminal(bot, `${RAW_CAT} >mine`, 'mine');
  await bot.screen.capture();
  const thief = await openTerminal(bot, `${RAW_CAT} >thief`, 'thief', '+600+100');
  // Neither a stream, a list nor a move of the pointer counts as having seen the thief.
  await bot.screen.watch().next();
  await act(bot, { type: 'move', x: 5, y: 700 });
  for (const actions of [[type('secret')], [key('Enter')], [{ type: 'wait', milliseconds: 1 }, type('secret')]]) {
    expect(await failure(act(bot, ...actions))).toMatchObject({ ...MOVED, retryable: false, progress: { actions: 0 } });
  }

  await act(bot, click(100, 100), type('1'));
  await Promise.all([act(bot, click(700, 200)), act(bot, type('2'))]);
  await bot.window.focus({ windowId: mine.windowId });
  await act(bot, type('3'));
  await act(bot, key('alt+Tab'));
  expect((await focusedWindow(bot, 'thief')).windowId).toBe(thief.windowId);
  await act(bot, type('4'));
  await shows(bot, 'mine').toBe('13');
  await shows(bot, 'thief').toBe('24');

  await openTerminal(bot, `${RAW_CAT} >seen`, 'seen');
  await bot.screen.capture();
  await act(bot, type('5'));
  await shows(bot, 'seen').toBe('5');
});

test('a dialog counts as its owner, and a window that the batch opened takes the rest of the batch', async ({
  bot,
}) => {
  const owner = await openTerminal(bot, `read; xterm -T opened -e sh -c '${RAW_CAT} >opened'`);
  const { revision } = await bot.screen.capture();
  await startInside(bot, 'window', ['dialog', 'dialog-keys', owner.windowId]);
  expect(await focusedWindow(bot, 'dialog')).toMatchObject({ transientFor: owner.windowId });
  await bot.screen.capture();
  await bot.input.act({ actions: [type('a')], expect: { target: revision.target }, app: 'xterm' });
  await expect.poll(() => keyLog(bot, 'dialog-keys')).toHaveLength(1);

  await sh(bot, 'pkill -f "[w]indow.cjs"');
  await focusedWindow(bot, 'terminal');
  await act(bot, key('Enter'), { type: 'wait', milliseconds: 3000 }, type('b'));
  await shows(bot, 'opened').toBe('b');
});

test('expect pins the target and the snapshot, for any call, and reports the target first', async ({ bot }) => {
  await openTerminal(bot, 'sleep 300');
  const older = (await bot.screen.capture()).revision;
  const newer = (await bot.screen.capture()).revision;
  await bot.screen.watch().next();
  const clickUnder = (revision) => bot.input.act({ actions: [click(100, 100)], expect: revision });
  expect(await failure(clickUnder(older))).toMatchObject({ reason: 'snapshot_stale' });
  await clickUnder(newer);
  const { revision } = await bot.input.act({ actions: [click(100, 100)], expect: newer, capture: true });
  expect(await failure(clickUnder(newer))).toMatchObject({ reason: 'snapshot_stale' });

  await openTerminal(bot, 'sleep 300', 'thief');
  for (const pinned of [revision, older, { target: { windowId: older.target.windowId } }]) {
    expect(await failure(clickUnder(pinned))).toMatchObject(MOVED);
  }
  expect(await failure(bot.exec.run({ command: 'true', expect: revision }))).toMatchObject(MOVED);
  await clickUnder({ target: { app: 'XTerm' } });
});

test('the clipboard starts empty, belongs to one desktop, and pastes into a terminal', async ({ host, bot }) => {
  expect(await bot.clipboard.read()).toEqual({ text: '' });
  await openTerminal(bot, `${RAW_CAT} >pasted`);
  await bot.clipboard.write({ text: 'Grüße 你好' });
  expect(await (await host.open('other')).clipboard.read()).toEqual({ text: '' });
  await act(bot, key('ctrl+shift+v'));
  await shows(bot, 'pasted').toBe('Grüße 你好');
});

test('a window that comes up during plain typing does not become the target', async ({ bot }) => {
  await openTerminal(bot, `${RAW_CAT} >mine`, 'mine');
  await bot.screen.capture();
  const typing = act(bot, type('user'), { type: 'wait', milliseconds: 4000 });
  await shows(bot, 'mine').toBe('user');
  await openTerminal(bot, 'sleep 300', 'thief');
  await typing;
  expect(await failure(act(bot, type('secret')))).toMatchObject(MOVED);
});

test('expect holds for a batch that had to wait, and for a desktop that was empty', async ({ bot }) => {
  const empty = (await bot.screen.capture()).revision;
  await bot.input.act({ actions: [click(5, 700)], expect: empty });
  await openTerminal(bot, 'sleep 300', 'left');
  expect(await failure(bot.input.act({ actions: [type('a')], expect: empty }))).toMatchObject(MOVED);

  await openTerminal(bot, 'sleep 300', 'right', '+600+100');
  const { revision } = await bot.screen.capture();
  const ahead = act(bot, { type: 'wait', milliseconds: 1000 }, click(100, 100));
  expect(await failure(bot.input.act({ actions: [type('a')], expect: revision }))).toMatchObject(MOVED);
  await ahead;
});

test('typing into a stalled terminal fails, and what it reads later is a true beginning of the text', async ({
  bot,
}) => {
  const { pid } = await openTerminal(bot, `${RAW_CAT} >typed`);
  const text = Array.from({ length: 60 }, (_, index) => String.fromCodePoint(0x4e00 + index)).join('');
  await sh(bot, `kill -STOP ${pid}`);
  const { code, progress } = await failure(act(bot, type(text)));
  expect(code).toBe('timeout');
  await sh(bot, `kill -CONT ${pid}`);
  await act(bot, type('é'));
  await shows(bot, 'typed').toBe(`${text.slice(0, progress.characters)}é`);
});
