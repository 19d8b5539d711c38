import { expect, vi } from 'vitest';
import { act, click, focusedWindow, key, keyLog, openTerminal, sh, startInside, type } from '../support/computer.js';
import { contentOf, middleOf, takeOver, test } from '../support/desktop-tools.js';

const page = (title) => `'data:text/html,<title>${title}</title><input autofocus oninput="document.title=value">'`;
const AFTER_GO = 'until [ -e /workspace/go ]; do sleep 0.02; done';
const titlesOf = async (person) => (await person.windows()).map(({ title }) => title);

test('windows that the person did not open get none of their keys', async ({ bot }) => {
  await openTerminal(bot, 'bash --norc', 'prepared', '+700+0');
  await act(bot, type(`${AFTER_GO}; xterm -T intruder -e cat & chromium ${page('ad')}\n`));
  await openTerminal(bot, 'cat >/workspace/typed', 'prompt');

  const person = await takeOver(bot);
  await person.sh('touch /workspace/go');
  let typed = '';
  await expect
    .poll(
      async () => {
        await person.act(type('hunter\n'));
        typed += 'hunter\n';
        return titlesOf(person);
      },
      { interval: 1 },
    )
    .toEqual(expect.arrayContaining(['intruder', 'ad - Chromium']));
  await person.act(type('end\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toBe(`${typed}end\n`);
  await expect.poll(async () => (await titlesOf(person))[0]).toBe('prompt');

  const browser = (await person.windows()).find(({ title }) => title === 'ad - Chromium');
  await person.act(click(browser.x + browser.width - 30, browser.y + browser.height - 30), key('Tab'), type('mine'));
  await expect.poll(person.focus).toMatchObject({ title: 'mine - Chromium' });
  await person.act(key('alt+Tab'));
  await person.act(type('back\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toMatch(/end\nback\n$/);
});

test('a command typed beforehand into the very terminal does not take the keyboard either', async ({ bot }) => {
  await openTerminal(bot, 'bash --norc');
  await act(bot, type(`sh -c '${AFTER_GO}'; xterm -T intruder -e cat & cat >/workspace/typed\n`));
  const person = await takeOver(bot);
  await person.act(type('one\n'));
  await person.sh('touch /workspace/go');
  await expect.poll(() => titlesOf(person)).toContain('intruder');
  await person.act(type('two\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toBe('one\ntwo\n');
});

test('a page that a script opens waits for the hand-back while the person is in the browser', async ({ bot }) => {
  await sh(bot, `chromium ${page('login')}`);
  await focusedWindow(bot, 'login - Chromium');
  await bot.process.launch({ processId: 'ad', command: `${AFTER_GO}; chromium ${page('ad')}` });
  const person = await takeOver(bot);
  await person.sh('touch /workspace/go; until pgrep -f "[s]ocat.*browser.sock"; do sleep 0.02; done');
  await bot.input.act({ actions: [type('hun')], leaseId: person.leaseId, settle: { quietMs: 1000, timeoutMs: 9000 } });
  await person.act(type('ter'));
  await expect.poll(person.focus).toMatchObject({ title: 'hunter - Chromium' });
  await person.handBack();
  await focusedWindow(bot, 'ad - Chromium');
});

test('a prompt that grabs the keyboard is hidden until the hand-back', async ({ bot }) => {
  // With a toolkit loaded it counts as an application, and so is not suspended.
  const script = `
import os, time, tkinter
from Xlib import X, display
d = display.Display()
w = d.screen().root.create_window(900, 600, 40, 40, 0, 0, override_redirect=True)
w.map(); d.sync(); print('up', flush=True)
while not os.path.exists('/workspace/go'): time.sleep(0.01)
print('grab', w.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime), flush=True)
while True:
  if d.next_event().type == X.KeyPress: print('key', flush=True)`;
  await openTerminal(bot, 'cat >/workspace/typed');
  await bot.process.launch({ processId: 'grab', command: 'python3 -c "$SCRIPT"', env: { SCRIPT: script } });
  const log = async () => (await bot.process.inspect({ processId: 'grab' })).logTail;
  await expect.poll(log).toBe('up\n');
  const person = await takeOver(bot);
  await person.sh('touch /workspace/go');
  await expect.poll(log).toBe('up\ngrab 0\n');
  await person.act(type('hunter\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toBe('hunter\n');
  expect(await log()).toBe('up\ngrab 0\n');
});

test('what the person opens gets the focus: from the menu, a shell, a shortcut or a command', async ({ bot }) => {
  await openTerminal(bot, 'cat', 'first');
  const person = await takeOver(bot);
  const hasFocus = (fields) => expect.poll(person.focus).toMatchObject(fields);
  await bot.input.act({ actions: [click(900, 500, { button: 'right' })], leaseId: person.leaseId, settle: true });
  await person.act(click(930, 512));
  await expect.poll(async () => (await person.focus())?.title).toMatch(/^(?!first$)./);
  await bot.input.act({ actions: [type('\n')], leaseId: person.leaseId, settle: { quietMs: 500, timeoutMs: 9000 } });
  await person.act(type('xterm -T second -e bash --norc &\n'));
  await hasFocus({ title: 'second' });
  await bot.input.act({ actions: [type('\n')], leaseId: person.leaseId, settle: { quietMs: 500, timeoutMs: 9000 } });
  await person.act(type(`chromium ${page('own')}\n`));
  await hasFocus({ title: 'own - Chromium' });
  const { pid } = await person.focus();
  expect(await person.sh(`cat /proc/${pid}/comm`)).toBe('chromium');
  // Chromium asks for the focus again as it finishes a window, which would overtake the next program's.
  await bot.input.act({
    actions: [key('ctrl+n')],
    leaseId: person.leaseId,
    settle: { quietMs: 1500, timeoutMs: 20_000 },
  });
  await hasFocus({ title: 'New Tab - Chromium' });
  await person.sh('xterm -T third -e bash --norc &');
  await hasFocus({ title: 'third' });

  // They go on working for the Bot.
  await person.handBack();
  await act(bot, type('echo é >/workspace/typed\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toBe('é\n');
  expect((await bot.browser.perform({ action: { type: 'snapshot' } })).tabs).toHaveLength(2);
});

const selections = (bot) =>
  sh(bot, 'for s in clipboard primary; do xclip -o -selection $s; echo; done; xprop -root CUT_BUFFER0', {
    strict: false,
  });

test('the clipboard and the selection are put back, and no script reads them meanwhile', async ({ host, bot }) => {
  const other = await host.open('other');
  const env = { DISPLAY: await sh(bot, 'echo $DISPLAY') };
  const terminal = await openTerminal(bot, 'echo hunter; cat >/workspace/pasted');
  await sh(bot, 'printf copied | xclip -selection clipboard; printf selected | xclip');
  await expect.poll(() => selections(bot)).toMatch(/^copied\nselected\n/);
  const before = await selections(bot);

  const person = await takeOver(bot);
  const { leaseId } = person;
  expect((await bot.clipboard.read({ leaseId })).text).toBe('copied');
  await person.act(click(terminal.x + 12, terminal.y + 8, { count: 2 }));
  await expect.poll(async () => (await bot.clipboard.read({ leaseId })).text).toBe('hunter');
  expect(await sh(other, 'xprop -root CUT_BUFFER0; true', { env, strict: false })).not.toContain('hunter');
  await bot.clipboard.write({ text: 'pass\n', leaseId });
  await person.act(click(...middleOf(terminal), { button: 'middle' }));
  await expect.poll(() => contentOf(bot, '/workspace/pasted')).toBe('pass\n');
  expect(
    await sh(other, 'xclip -o -selection clipboard; printf x | xclip -selection clipboard; true', {
      env,
      strict: false,
    }),
  ).toBe('');
  expect((await bot.clipboard.read({ leaseId })).text).toBe('pass\n');
  await person.handBack();
  expect((await bot.clipboard.read()).text).toBe('copied');
  expect(await selections(bot)).toBe(before);
});

test('an empty clipboard is empty again, after an expiry too, and left text and an image stay', async ({ bot }) => {
  const paste = async (wish, more) => {
    const person = await takeOver(bot, wish);
    if (more) await bot.clipboard.write({ leaseId: person.leaseId, ...more });
    await bot.clipboard.write({ leaseId: person.leaseId, text: 'hunter' });
    return person;
  };
  const firstRead = () => vi.waitFor(() => bot.clipboard.read(), { interval: 1, timeout: 30_000 });
  await paste({ ttlMs: 2000 });
  expect(await firstRead()).toEqual({ text: '' });

  await (await paste({}, { text: 'order 17', leave: true })).handBack();
  expect(await bot.clipboard.read()).toEqual({ text: 'order 17' });

  const image = 'xclip -o -selection clipboard -t image/png | cmp - shot.png';
  await sh(bot, `scrot shot.png; xclip -selection clipboard -t image/png shot.png; until ${image}; do :; done`);
  await (await paste()).handBack();
  await sh(bot, image);
});

test('a takeover that interrupts typing leaves Caps Lock on, for the person and afterwards', async ({ bot }) => {
  await startInside(bot, 'window', ['log', '/workspace/keys']);
  await act(bot, key('CapsLock'));
  const typing = act(bot, type('a'.repeat(20_000))).catch((error) => error);
  await expect.poll(() => contentOf(bot, '/workspace/keys')).toContain(' 38 0\n');
  const person = await takeOver(bot);
  expect((await typing).progress.characters).toBeGreaterThan(0);
  await person.act(key('F1'));
  await person.handBack();
  await act(bot, key('F2'));
  await expect.poll(() => contentOf(bot, '/workspace/keys')).toMatch(/ 67 2\n\d+ 68 2\n$/);
});

test.for([
  ['large and slow', 6_000_000, 0],
  ['very slow', 1000, 3],
])('a %s clipboard comes back whole, also in a form of its own', async ([, length, more], { bot }) => {
  const script = `
import time, tkinter
root = tkinter.Tk()
forms = {'UTF8_STRING': 'x' * ${length}, **{f'application/x-{n}': 'other' for n in range(${more})}, 'application/x-cells': '=SUM(A1:A9)'}
def serve(form, offset, length):
  if form != 'UTF8_STRING' and offset == '0': time.sleep(1.2)
  return forms[form][int(offset):int(offset) + int(length)]
for form in forms: root.selection_handle(lambda *at, form=form: serve(form, *at), selection='CLIPBOARD', type=form)
root.selection_own(selection='CLIPBOARD'); root.update(); print('up', flush=True); root.mainloop()`;
  await bot.process.launch({ processId: 'owner', command: 'python3 -c "$SCRIPT"', env: { SCRIPT: script } });
  await expect.poll(() => bot.process.inspect({ processId: 'owner' })).toMatchObject({ logTail: 'up\n' });
  const person = await takeOver(bot);
  await bot.clipboard.write({ leaseId: person.leaseId, text: 'hunter' });
  await person.handBack();
  expect(await sh(bot, 'xclip -o -selection clipboard | wc -c')).toBe(`${length}`);
  expect(await sh(bot, 'xclip -o -selection clipboard -t application/x-cells')).toBe('=SUM(A1:A9)');
  for (let n = 0; n < more; n++)
    expect(await sh(bot, `xclip -o -selection clipboard -t application/x-${n}`)).toBe('other');
});

test('a person has every button and both wheels, also during a drag, and so has the Bot afterwards', async ({
  bot,
}) => {
  await startInside(bot, 'window', ['log', '/workspace/keys']);
  const scroll = (notches) => ({ type: 'scroll', x: 640, y: 400, ...notches });
  const actions = [
    ...['left', 'middle', 'right', 'back', 'forward'].map((button) => click(640, 400, { button })),
    ...[{ dy: -1 }, { dy: 1 }, { dx: -1 }, { dx: 1 }].map(scroll),
    ...[{ type: 'mouseDown', button: 'middle' }, scroll({ dy: 1 }), { type: 'mouseUp', button: 'middle' }],
  ];
  for (let round = 0; round < 2; round++) {
    const person = await takeOver(bot);
    await person.act(...actions);
    await person.handBack();
  }
  await act(bot, ...actions);
  const pressed = async () => (await keyLog(bot, '/workspace/keys.pointer')).flatMap(({ keycode }) => -keycode || []);
  await expect.poll(pressed).toEqual(Array(3).fill([1, 2, 3, 8, 9, 4, 5, 6, 7, 2, 5]).flat());
});
