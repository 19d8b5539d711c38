import { expect } from 'vitest';
import { key, sh } from '../support/computer.js';
import { takeOver, test } from '../support/desktop-tools.js';

const FORMS = [0, 1, 2, 3, 4].map((n) => `application/x-${n}`);

/** Owns the clipboard without a window. `before` runs the first time that each of `FORMS` is asked for. */
async function startOwner(bot, before: string, afterConnecting = '') {
  const script = `
import ctypes, os, time, tkinter
root = tkinter.Tk(); root.withdraw(); root.update()
${afterConnecting}
time.sleep(1)  # A program that has been mostly busy counts as starting, and is not suspended.
asked = set()
def look():
  x = ctypes.CDLL('libX11.so.6')
  # Tk's own connection is the first field of its window.
  tk = ctypes.CDLL(f'libtk{tkinter.TkVersion}.so'); tk.Tk_MainWindow.restype = ctypes.POINTER(ctypes.c_void_p)
  display = ctypes.c_void_p(tk.Tk_MainWindow(ctypes.c_void_p(root.tk.interpaddr()))[0])
  x.XGetImage(display, ctypes.c_ulong(x.XDefaultRootWindow(display)), 0, 0, 1, 1, ctypes.c_ulong(-1), 2)
def serve(form, offset, length):
  if '/' in form and form not in asked:
    asked.add(form); print(form, flush=True); ${before}
  return form[int(offset):]
for form in ${JSON.stringify(['UTF8_STRING', ...FORMS])}: root.selection_handle(lambda *at, form=form: serve(form, *at), selection='CLIPBOARD', type=form)
root.selection_own(selection='CLIPBOARD'); root.update()
open('/workspace/pid', 'w').write(str(os.getpid())); print('up', flush=True); root.mainloop()`;
  const command = 'python3 -W ignore -c "$SCRIPT" | cat';
  await bot.process.launch({ processId: 'owner', command, env: { SCRIPT: script } });
  await expect.poll(() => bot.process.inspect({ processId: 'owner' })).toMatchObject({ logTail: 'up\n' });
}

const OWNER_STATE = 'ps -o state= -p $(cat /workspace/pid)';

async function expectAllForms(bot) {
  for (const form of FORMS) expect(await sh(bot, `xclip -o -selection clipboard -t ${form}`)).toBe(form);
}

test("a slow owner without a window hands over everything, and is suspended before the person's input", async ({
  bot,
}) => {
  await startOwner(bot, 'time.sleep(1.5)');
  const person = await takeOver(bot);
  await person.act({ type: 'move', x: 9, y: 9 });
  expect(await person.sh(OWNER_STATE)).toBe('T');
  await bot.clipboard.write({ leaseId: person.leaseId, text: 'hunter' });
  await person.handBack();
  await expectAllForms(bot);
});

test('an owner that reads the screen while it hands over is suspended, and keeps its clipboard', async ({ bot }) => {
  await startOwner(bot, 'time.sleep(1.5); len(asked) == 3 and look()');
  const person = await takeOver(bot);
  await person.act(key('F1'));
  expect(await person.sh(OWNER_STATE)).toBe('T');
  const { logTail } = await bot.process.inspect({ processId: 'owner' });
  expect(FORMS.filter((form) => !logTail.includes(form))).not.toEqual([]);
  await person.handBack();
  await expectAllForms(bot);
});

test('a slow owner that has forked into the background hands over everything before it is disconnected', async ({
  bot,
}) => {
  await startOwner(bot, 'time.sleep(1.5)', 'if os.fork(): os._exit(0)');
  const person = await takeOver(bot);
  await person.act(key('F1'));
  await expect.poll(() => person.sh(`${OWNER_STATE} || true`)).toBe('');
  await person.handBack();
  await expectAllForms(bot);
});

test('an owner that hangs while it is saved keeps its clipboard', async ({ bot }) => {
  await startOwner(bot, 'len(asked) == 2 and time.sleep(5)');
  const person = await takeOver(bot);
  await person.act(key('F1'));
  expect(await person.sh(OWNER_STATE)).toBe('T');
  await person.handBack();
  await expectAllForms(bot);
});

test('an owner that hangs while it is saved hands over the rest later, though the person has copied', async ({
  bot,
}) => {
  await startOwner(bot, 'len(asked) == 2 and time.sleep(5)');
  const person = await takeOver(bot);
  await bot.clipboard.write({ leaseId: person.leaseId, text: 'hunter' });
  await person.handBack();
  await expect
    .poll(() => sh(bot, 'xclip -o -selection clipboard -t TARGETS | grep -c application/ || true'))
    .toBe(`${FORMS.length}`);
  await expectAllForms(bot);
});

test('an editor that is silent all through a takeover gets its clipboard back when it wakes', async ({ bot }) => {
  await sh(bot, 'echo -n "my words" >note.txt; mousepad note.txt &');
  await expect.poll(async () => (await bot.window.list()).windows[0]?.focused).toBe(true);
  await bot.input.act({ actions: [key('ctrl+a'), key('ctrl+c')], settle: true });
  expect(await bot.clipboard.read()).toMatchObject({ text: 'my words' });
  await sh(bot, 'pkill -STOP mousepad');
  const person = await takeOver(bot);
  await bot.clipboard.write({ leaseId: person.leaseId, text: 'hunter' });
  await person.handBack();
  expect(await bot.clipboard.read()).toMatchObject({ text: '' });
  await sh(bot, 'pkill -CONT mousepad');
  await expect.poll(() => bot.clipboard.read()).toMatchObject({ text: 'my words' });
});

test('a clipboard that is too large to save or to read stays with its owner', async ({ bot }) => {
  const bytes = 140_000_000;
  const size = 'timeout 20 xclip -o -selection clipboard | wc -c';
  const command = `head -c ${bytes} /dev/zero | xclip -quiet -selection clipboard`;
  await bot.process.launch({ processId: 'owner', command });
  await expect.poll(() => sh(bot, `${size}; true`, { strict: false })).toBe(`${bytes}`);
  await expect(bot.clipboard.read()).rejects.toMatchObject({ code: 'limit-exceeded' });
  const person = await takeOver(bot);
  await person.act(key('F1'));
  await person.handBack();
  expect(await sh(bot, size)).toBe(`${bytes}`);
});

test('an owner that answers a read too late goes on serving others', async ({ bot }) => {
  // The owner ignores a reader that comes during another transfer, and hangs if a reader is killed during its own.
  const size = 'timeout 10 xclip -o -selection clipboard | wc -c';
  await sh(bot, 'head -c 3000000 /dev/zero | xclip -selection clipboard');
  await expect.poll(() => sh(bot, `${size}; true`, { strict: false })).toBe('3000000');
  await sh(bot, 'kill -STOP $(pgrep -x xclip)');
  await expect(bot.clipboard.read()).rejects.toMatchObject({ code: 'timeout' });
  await sh(bot, 'kill -CONT $(pgrep -x xclip)');
  await expect.poll(() => sh(bot, `${size}; true`, { strict: false })).toBe('3000000');
});
