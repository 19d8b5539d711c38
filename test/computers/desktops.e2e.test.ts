import { describe, expect } from 'vitest';
import { refusalText } from '../../dist/src/integrations/refusals.js';
import { focusedWindow, openTerminal, sh, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

const ONE_DESKTOP = { computer: { desktopsMax: 1 } };

const displayIdOf = async (bot) => (await bot.screen.capture({ maxWidth: 1 })).revision.displayId;
const botsWithDesktops = async (bot) =>
  (await bot.computer.get()).tenants.flatMap(({ botId, desktopRunning }) => (desktopRunning ? botId : []));

/** A desktop closes its browser first, and a stopped browser makes that take seconds. */
async function beginSlowClose(bot) {
  await bot.browser.perform({ action: { type: 'snapshot' } });
  await sh(bot, 'pkill -STOP chromium');
  const closed = bot.desktop.close();
  await expect.poll(() => botsWithDesktops(bot)).toEqual([]);
  return { closed };
}

describe('a desktop that is closing', () => {
  test('is not handed to a new call, and a second close waits for its end', async ({ bot }) => {
    const [oldId, oldPid] = [await displayIdOf(bot), await sh(bot, 'pgrep Xvfb')];
    const { closed } = await beginSlowClose(bot);
    const afterSecondClose = bot.desktop.close().then(() => bot.file.list({ path: '/proc' }));
    const [newId, { entries }] = await Promise.all([
      displayIdOf(bot),
      afterSecondClose,
      openTerminal(bot, 'cat'),
      closed,
    ]);
    expect(newId).not.toBe(oldId);
    expect(entries.map(({ name }) => name)).not.toContain(oldPid);
    expect(await displayIdOf(bot)).toBe(newId);
    await focusedWindow(bot, 'terminal');
  });

  test('is not adopted by the next daemon', async ({ host, bot }) => {
    const oldId = await displayIdOf(bot);
    const { closed } = await beginSlowClose(bot);
    bot.close();
    await closed.catch(() => {});
    await host.crashAndRestart();
    expect(await displayIdOf(await host.open())).not.toBe(oldId);
  });

  test('gives its place to another Bot only when it has gone', async ({ sharedHost }) => {
    const host = await sharedHost(ONE_DESKTOP);
    const { closed } = await beginSlowClose(await host.open('first'));
    const second = await host.open('second');
    expect(await sh(second, 'pgrep -c Xvfb')).toBe('1');
    expect(await botsWithDesktops(second)).toEqual(['second']);
    await closed;
  });
});

test('files, ports and runs start no desktop, and a command does', async ({ bot }) => {
  await bot.process.launch({ processId: 'server', command: 'socat TCP-LISTEN:7000,fork SYSTEM:"echo hello"' });
  await sh(bot, 'socat -u TCP:localhost:7000,retry=500,interval=0.02 -');
  const { revision } = await bot.screen.capture({ maxWidth: 1 });
  await bot.desktop.close();

  await bot.file.write({ path: 'note', text: 'written' });
  expect(text((await bot.file.read({ path: 'note' })).bytes)).toBe('written');
  expect((await bot.file.list()).entries).toMatchObject([{ name: 'note' }]);
  let answer = '';
  for await (const { bytes } of bot.port.open({ port: 7000 })) answer += text(bytes);
  expect(answer).toBe('hello\n');
  await bot.run.start({ mode: 'read' });
  expect(await failure(bot.file.list({ expect: revision }))).toMatchObject({ reason: 'display_changed' });
  expect(await botsWithDesktops(bot)).toEqual([]);

  await sh(bot, 'xterm -T fresh -e cat & echo hello >notes.txt');
  await focusedWindow(bot, 'fresh');
});

test('a handle can be opened without a desktop', async ({ host }) => {
  const bot = await host.client.open({ ...host.ids, startDesktop: false });
  await bot.file.write({ path: 'note', text: 'written' });
  expect(await botsWithDesktops(bot)).toEqual([]);
  expect(await bot.screen.capture()).toMatchObject(bot.opened.screen);
});

test('at the limit of desktops, a further Bot is refused only what needs a screen', async ({ sharedHost }) => {
  const host = await sharedHost(ONE_DESKTOP);
  const first = await host.open('first');
  const further = await host.open('further');
  expect(further.opened.screen).toEqual(first.opened.screen);
  await sh(further, 'true');
  await further.file.write({ path: 'note', text: 'written' });
  expect(await sh(further, 'cat note; echo " $DISPLAY"')).toBe(`written ${further.tenant.display}`);
  await further.process.launch({
    processId: 'later',
    command: 'until [ -e go ]; do sleep 0.02; done; xterm -T later -e cat',
  });
  expect(await further.exec.run({ command: 'xterm' })).toMatchObject({
    exitCode: 1,
    hint: expect.stringContaining('desktop.close'),
  });
  for (const call of [() => further.screen.capture(), () => further.window.list()])
    expect(await failure(call())).toMatchObject({
      code: 'limit-exceeded',
      hint: expect.stringContaining('desktop.close'),
    });
  expect(refusalText(await failure(further.screen.capture()))).toContain('Commands and files still work');
  expect(await botsWithDesktops(further)).toEqual(['first']);

  await first.desktop.close();
  await sh(further, 'touch go');
  await focusedWindow(further, 'later');
});
