import { expect } from 'vitest';
import { click, focusedWindow, key, openTerminal, sh, type } from '../support/computer.js';
import { contentOf, middleOf, python, takeOver, test } from '../support/desktop-tools.js';

test('a desktop still takes new programs after /tmp was emptied, also under a takeover', async ({ bot }) => {
  const reachable = 'until xdotool getmouselocation; do sleep 0.02; done';
  await sh(bot, `find /tmp -mindepth 1 -delete; ${reachable}`, { strict: false, timeoutMs: 20_000 });
  const person = await takeOver(bot);
  await person.sh(`rm -rf /tmp/.X11-unix || true; ${reachable}; ! scrot shot.png`);
  await person.handBack();
  await sh(bot, 'scrot shot.png');
});

test('an application that is starting comes up, and a program that only waits with a hidden window is suspended', async ({
  bot,
}) => {
  const script = (wait) => `
import os, time, tkinter
w = tkinter.Tk(); w.title('started'); w.withdraw(); w.update(); print('up', flush=True)
while not os.path.exists('/workspace/go'): ${wait}
w.deiconify(); w.mainloop()`;
  await python(bot, 'working', script('pass'));
  await python(bot, 'waiting', script('time.sleep(0.1)'));
  const state = (processId) => expect.poll(() => bot.process.inspect({ processId }));
  for (const processId of ['working', 'waiting']) await state(processId).toMatchObject({ logTail: 'up\n' });
  const person = await takeOver(bot);
  await state('waiting').toMatchObject({ paused: true });
  await person.sh('touch /workspace/go');
  await expect.poll(person.windows).toMatchObject([{ title: 'started' }]);
});

test('an application that the person has closed gets to end', async ({ bot }) => {
  const terminal = await openTerminal(bot, 'cat');
  await python(
    bot,
    'closing',
    `
import os, time, tkinter
w = tkinter.Tk(); w.title('closing'); w.bind('q', lambda _: (w.withdraw(), w.update(), w.quit()))
# A program that has worked for much of its life counts as starting, and this one must not.
since = time.monotonic()
while time.process_time() > 0.15 * (time.monotonic() - since): time.sleep(0.05)
w.mainloop()
while not os.path.exists('/workspace/go'): time.sleep(0.05)`,
  );
  await focusedWindow(bot, 'closing');
  const person = await takeOver(bot);
  await person.act(key('q'));
  await expect.poll(person.windows).toHaveLength(1);
  await person.act(click(...middleOf(terminal)), type('x'));
  await person.sh('touch /workspace/go');
  await expect.poll(() => bot.process.inspect({ processId: 'closing' })).toMatchObject({ exitCode: 0 });
});

test('a window manager that dies during a takeover is started again', async ({ bot }) => {
  const terminal = await openTerminal(bot, 'cat >/workspace/typed');
  const person = await takeOver(bot);
  await person.sh(
    'old=$(pgrep -x openbox); kill -9 $old; until pgrep -x openbox | grep -vx $old; do sleep 0.05; done; xterm -T next -e cat &',
  );
  await expect.poll(person.focus).toMatchObject({ title: 'next' });
  await person.act(click(terminal.x + 20, terminal.y + 20), type('hunter\n'));
  await expect.poll(() => contentOf(bot, '/workspace/typed')).toBe('hunter\n');
});

test('an application that has read the screen runs only while the person uses it', async ({ bot }) => {
  const terminal = await openTerminal(bot, 'cat');
  await python(
    bot,
    'picker',
    `
from Xlib import X, display
d = display.Display(); root = d.screen().root
root.get_image(0, 0, 1, 1, X.ZPixmap, 0xffffff)
w = root.create_window(0, 0, 200, 200, 0, 0, background_pixel=0, event_mask=X.KeyPressMask)
w.set_wm_name('picker'); w.map()
while True:
  if d.next_event().type != X.KeyPress: continue
  w.grab_pointer(False, X.ButtonPressMask, X.GrabModeAsync, X.GrabModeAsync, 0, 0, X.CurrentTime)
  print('picking', flush=True)
  while d.next_event().type != X.ButtonPress: pass
  root.get_image(0, 0, 1, 1, X.ZPixmap, 0xffffff); d.ungrab_pointer(X.CurrentTime); d.sync()
  print('picked', flush=True)`,
  );
  const picker = await focusedWindow(bot, 'picker');
  const state = () => expect.poll(() => bot.process.inspect({ processId: 'picker' }));
  const person = await takeOver(bot);
  await state().toMatchObject({ paused: true });
  await person.act(click(...middleOf(picker)), key('p'));
  await state().toMatchObject({ paused: false, logTail: 'picking\n' });
  await person.act(click(...middleOf(terminal)));
  await state().toMatchObject({ logTail: 'picking\npicked\n' });
  await person.act(click(...middleOf(terminal)));
  await state().toMatchObject({ alive: true, paused: true });
});
