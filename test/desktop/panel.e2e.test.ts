// The desktop as a person or a model finds it.
import { expect } from 'vitest';
import { act, click, focusedWindow, key, openTerminal, sh, type } from '../support/computer.js';
import { takeOver } from '../support/desktop-tools.js';
import { test } from '../support/fixtures.js';
import { clickPanel, hasPanel } from '../support/panel.js';

const windowsOf = async (bot) => (await bot.window.list()).windows;
const focusedApp = async (windows) => (await windows).find(({ focused }) => focused)?.app;

test('the panel starts applications, and brings back a minimised window', async ({ bot }) => {
  expect(await hasPanel(bot)).toBe(true);
  expect(await windowsOf(bot)).toEqual([]);
  for (const [button, app] of Object.entries({ terminal: 'XTerm', files: 'Pcmanfm', editor: 'Mousepad' })) {
    await act(bot, clickPanel(button));
    await expect.poll(() => focusedApp(windowsOf(bot))).toBe(app);
  }
  const [{ x, y, width, windowId }] = await windowsOf(bot);
  const editor = async () => (await windowsOf(bot)).find((window) => window.windowId === windowId);
  await act(bot, click(x + width - 66, y - 14));
  await expect.poll(editor).toMatchObject({ minimized: true, focused: false });
  await act(bot, clickPanel('task3'));
  await expect.poll(editor).toMatchObject({ focused: true });
  await act(bot, clickPanel('task3'));
  await expect.poll(editor).toMatchObject({ minimized: true });
  await bot.window.focus({ windowId });
  expect((await editor()).minimized).toBeUndefined();
});

test('a person who has taken over uses the panel, and finds a new application in its menu', async ({ bot }) => {
  const ENTRY = "[Desktop Entry]\nType=Application\nName=Zebra\nExec=xterm -T 'a zebra' -e sh -c 'cat >/tmp/typed'\n";
  await sh(bot, 'echo "$ENTRY" | sudo tee /usr/share/applications/zebra.desktop', { env: { ENTRY } });
  await openTerminal(bot, 'cat');
  const person = await takeOver(bot);
  await person.act(clickPanel('apps'));
  await expect.poll(() => focusedApp(person.windows())).toBe('Rofi');
  await bot.input.act({ actions: [type('zebra')], settle: { quietMs: 300 }, leaseId: person.leaseId });
  await person.act(key('Enter'));
  await expect.poll(person.focus).toMatchObject({ title: 'a zebra' });
  await person.act(type('stripes\n'));
  await expect.poll(() => person.sh('cat /tmp/typed')).toBe('stripes');
  await person.act(clickPanel('task1'), type('x'));
  await expect.poll(person.focus).toMatchObject({ title: 'terminal' });
});

test('xdg-open picks the application, and does not wait for it', async ({ bot }) => {
  await sh(
    bot,
    `echo words >'a note.txt'; echo {} >data.json; magick -size 99x99 xc:red red.png; echo '<title>Page</title>' >page.html`,
  );
  const apps = { "'a note.txt'": 'Mousepad', 'red.png': 'Gpicview', 'data.json': 'Mousepad', '.': 'Pcmanfm' };
  for (const [path, app] of Object.entries(apps)) {
    await sh(bot, `xdg-open ${path}`);
    await expect.poll(() => focusedApp(windowsOf(bot))).toBe(app);
  }
  await sh(bot, 'xdg-open page.html');
  await focusedWindow(bot, 'Page - Chromium');
  expect((await bot.browser.perform({ action: { type: 'snapshot' } })).url).toMatch(/page.html$/);
  expect((await bot.exec.run({ command: 'xdg-open missing.txt' })).exitCode).not.toBe(0);
});

test('a still desktop draws nothing, and its programs do not run', async ({ bot }) => {
  const turns = "cat $(printf '/proc/%s/schedstat ' $(pgrep -x 'tint2|openbox|dbus-daemon')) | cut -d' ' -f3 | xargs";
  const before = await bot.screen.capture();
  // For its first 30 s, tint2 looks for a compositor twice a second.
  await expect
    .poll(async () => new Set((await sh(bot, `${turns}; sleep 2; ${turns}`)).split('\n')).size, { timeout: 90_000 })
    .toBe(1);
  expect(Buffer.compare((await bot.screen.capture()).bytes, before.bytes)).toBe(0);
});
