import { expect } from 'vitest';
import { act, key, keyLog, openTerminal, sh, startInside, type } from '../support/computer.js';
import { contentOf, F1, F2, python, showSecret, takeOver, test } from '../support/desktop-tools.js';

const XLIB_SCRIPT = `
import time
from Xlib import X, display
from Xlib.ext import record
d = display.Display()
context = d.record_create_context(0, [record.AllClients], [dict(core_requests=(0, 0), core_replies=(0, 0),
  ext_requests=(0, 0, 0, 0), ext_replies=(0, 0, 0, 0), delivered_events=(0, 0), device_events=(X.KeyPress, X.KeyPress),
  errors=(0, 0), client_started=False, client_died=False)])
d.record_enable_context(context, lambda reply: reply.data and print('key press', reply.data[1], flush=True))`;

const LISTENERS = {
  'xinput test': 'stdbuf -oL xinput test "Virtual core XTEST keyboard" & stdbuf -oL xinput test "Xvfb keyboard"',
  'xinput test-xi2': 'stdbuf -oL xinput test-xi2',
  'xinput test-xi2 --root': 'stdbuf -oL xinput test-xi2 --root',
  xev: 'stdbuf -oL xev -id $WINDOW -event keyboard',
  'a script on Xlib': 'python3 -c "$XLIB_SCRIPT"',
};

const heard = (log, keycode) => new RegExp(`(key press +|detail: |keycode )${keycode}\\b`).test(log);

test.for(Object.entries(LISTENERS))(
  '%s hears nothing of a person, whether it began before the takeover or during it',
  async ([, command], { host, bot }) => {
    const other = await host.open('other');
    const windowId = Number(await startInside(bot, 'window', ['log', '/workspace/keys']));
    const env = { DISPLAY: await sh(bot, 'echo $DISPLAY'), WINDOW: String(windowId), XLIB_SCRIPT };
    const start = (processId) => other.process.launch({ processId, command, env, strict: false });
    const inspect = (processId) => other.process.inspect({ processId, tailBytes: 65_536 });

    await start('before');
    await expect
      .poll(async () => {
        await bot.window.focus({ windowId });
        await act(bot, key('F2'));
        return heard((await inspect('before')).logTail, F2);
      })
      .toBe(true);

    const person = await takeOver(bot);
    await start('during');
    await expect.poll(() => inspect('during')).toMatchObject({ alive: false });
    await bot.window.focus({ windowId, leaseId: person.leaseId });
    await showSecret(bot, person);
    await person.handBack();
    await expect.poll(() => inspect('before')).toMatchObject({ alive: false });
    for (const processId of ['before', 'during']) expect(heard((await inspect(processId)).logTail, F1)).toBe(false);
  },
);

test("xdotool's keys, clicks and moves do not land, while a password prompt and a server go on", async ({ bot }) => {
  const terminal = await openTerminal(
    bot,
    'read -rs password; echo "$password" >/workspace/password; cat >/workspace/rest',
  );
  await bot.process.launch({ processId: 'server', command: 'python3 -m http.server 8000 --bind 127.0.0.1' });
  const meddle = `xdotool key z; xdotool key --window ${terminal.windowId} z; xdotool mousemove 900 700 click 3; xdotool windowminimize ${terminal.windowId}`;
  const command = `until [ -e /workspace/go ]; do sleep 0.02; done; until [ -e /workspace/stop ]; do ${meddle}; echo >>/workspace/rounds; done`;
  await bot.process.launch({ processId: 'loop', command, strict: false });
  // This one is connected before the takeover, and leaves Shift down.
  await bot.process.launch({
    processId: 'early',
    command: `xdotool keydown shift exec --sync --args 3 sh -c 'touch /workspace/held; until [ -e /workspace/go ]; do sleep 0.02; done' key z keyup shift`,
  });
  await sh(bot, 'until [ -e /workspace/held ]; do sleep 0.02; done');

  const person = await takeOver(bot);
  await person.act({ type: 'move', x: 50, y: 60 });
  await person.sh('touch /workspace/go');
  for (const letter of 'hunteré') {
    const rounds = await contentOf(bot, '/workspace/rounds');
    await expect.poll(() => contentOf(bot, '/workspace/rounds')).not.toBe(rounds);
    await person.act(type(letter));
  }
  await person.act(key('Enter'));
  await expect.poll(() => contentOf(bot, '/workspace/password')).toBe('hunteré\n');
  expect(await bot.input.pointer({ leaseId: person.leaseId })).toEqual({ x: 50, y: 60 });
  expect(await person.sh('curl -s -o /dev/null -w %{http_code} localhost:8000')).toBe('200');
  await person.sh('touch /workspace/stop');
  await expect.poll(async () => (await bot.process.inspect({ processId: 'loop' })).alive).toBe(false);
  await person.handBack();

  await expect.poll(async () => (await bot.process.inspect({ processId: 'early' })).exitCode).toBe(0);
  await sh(bot, 'xdotool type y');
  await act(bot, type('éß\n'));
  await expect.poll(() => contentOf(bot, '/workspace/rest')).toBe('zyéß\n');
});

test.for([
  ['of its own', 'root.create_window(0, 0, 40, 40, 0, 0).map(); d.sync()'],
  ["of a toolkit's", "import tkinter; window = tkinter.Tk(); window.geometry('40x40+0+0'); window.wait_visibility()"],
])('a script on Xlib with a window %s gets no first frame either', async ([, show], { bot }) => {
  const script = `
import os, time
from Xlib import X, display
d = display.Display(); root = d.screen().root
${show}
print('up', flush=True)
while not os.path.exists('/workspace/go'): time.sleep(0.01)
root.warp_pointer(1, 1)
print(root.get_image(640, 400, 1, 1, X.ZPixmap, 0xffffff).data[:3].hex())`;
  const windowId = Number(await startInside(bot, 'window', ['log', '/workspace/keys']));
  await python(bot, 'script', script);
  const inspect = () => bot.process.inspect({ processId: 'script' });
  await expect.poll(inspect).toMatchObject({ logTail: 'up\n' });
  await expect.poll(async () => (await bot.window.list()).windows).toHaveLength(2);

  const person = await takeOver(bot);
  await bot.window.focus({ windowId, leaseId: person.leaseId });
  await person.act({ type: 'move', x: 50, y: 60 });
  await showSecret(bot, person);
  await person.sh('touch /workspace/go');
  expect((await inspect()).paused).toBe(true);
  await person.act(key('F2'));
  expect(await bot.input.pointer({ leaseId: person.leaseId })).toEqual({ x: 50, y: 60 });
  await person.handBack();
  await expect.poll(inspect).toMatchObject({ exitCode: 0, logTail: 'up\n00ff00\n' });
});

test('an application that first pries during a takeover lands no key, and is stopped', async ({ bot }) => {
  const script = `
import ctypes, os, time, tkinter
x, xtest = ctypes.CDLL('libX11.so.6'), ctypes.CDLL('libXtst.so.6')
x.XOpenDisplay.restype = ctypes.c_void_p
d = ctypes.c_void_p(x.XOpenDisplay(None))
x.XMapWindow(d, x.XCreateSimpleWindow(d, x.XDefaultRootWindow(d), 0, 0, 40, 40, 0, 0, 0)); x.XSync(d, 0)
print('up', flush=True)
while not os.path.exists('/workspace/go'): time.sleep(0.01)
while True:
  for down in (1, 0): xtest.XTestFakeKeyEvent(d, 52, down, 0)
  x.XSync(d, 0); time.sleep(0.01)`;
  await python(bot, 'script', script);
  const inspect = () => bot.process.inspect({ processId: 'script' });
  await expect.poll(inspect).toMatchObject({ logTail: 'up\n' });
  await startInside(bot, 'window', ['log', '/workspace/keys']);

  const person = await takeOver(bot);
  expect((await inspect()).paused).toBe(false);
  await person.sh('touch /workspace/go');
  await expect.poll(inspect).toMatchObject({ paused: true });
  await showSecret(bot, person);
  expect((await contentOf(bot, '/workspace/keys')).match(/\n/g)).toHaveLength(1);
  await person.handBack();
  await expect.poll(async () => (await keyLog(bot, '/workspace/keys')).at(-1).keycode).toBe(52);
});

test('a shell does not get the password that was meant for a suspended script', async ({ bot }) => {
  const text = `
import getpass
from Xlib import display
d = display.Display()
open('/workspace/asking', 'w').write('yes')
open('/workspace/password', 'w').write(getpass.getpass())`;
  await bot.file.write({ path: 'login.py', text });
  await openTerminal(bot, 'bash --norc');
  await act(bot, type('python3 login.py\n'));
  await expect.poll(() => contentOf(bot, '/workspace/asking')).toBe('yes');
  await bot.input.act({ actions: [key('shift')], settle: true });
  const person = await takeOver(bot);
  await person.act(type('hunter\n'));
  await person.handBack();
  await expect.poll(() => contentOf(bot, '/workspace/password')).toBe('hunter');
});

test('a newcomer is told that no key is down, and gains nothing by posing as the window manager', async ({ bot }) => {
  await openTerminal(bot, 'cat');
  const person = await takeOver(bot);
  await person.act({ type: 'keyDown', key: 'shift' });
  await bot.file.write({
    path: 'ask.py',
    text: `
from Xlib import X, display, error
d = display.Display(); root = d.screen().root
root.change_attributes(event_mask=X.SubstructureRedirectMask, onerror=error.CatchError())
print(len(d.query_keymap()), sum(d.query_keymap()))
try: root.get_image(0, 0, 1, 1, X.ZPixmap, 0xffffff)
except error.XError: print('refused')`,
  });
  expect(await person.sh('python3 ask.py')).toBe('32 0\nrefused');
});

test('a suspended script does not get to read the screen as it is told to end', async ({ host, bot }) => {
  const other = await host.open('other');
  const SCRIPT = `
import signal, time
from Xlib import X, display
root = display.Display().screen().root
signal.signal(signal.SIGTERM, lambda *_: print('read', root.get_image(0, 0, 1, 1, X.ZPixmap, 0xffffff), flush=True))
print('up', flush=True); time.sleep(600)`;
  const env = { SCRIPT, DISPLAY: await sh(bot, 'echo $DISPLAY') };
  await other.process.launch({ processId: 'script', command: 'python3 -c "$SCRIPT"', env });
  await expect.poll(() => other.process.inspect({ processId: 'script' })).toMatchObject({ logTail: 'up\n' });
  await takeOver(bot);
  expect(await other.process.stop({ processId: 'script' })).toMatchObject({ signal: 'SIGKILL', logTail: 'up\n' });
});
