import { expect } from 'vitest';
import { browserOf, serveSite } from '../support/browser.js';
import { act, openTerminal, sh, stateOf } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { button, canvasOf, placeOf } from '../support/person.js';
import { decode } from '../support/pixels.js';
import { daemonProxy } from '../support/proxies.js';
import { holdReprovision } from '../support/reprovision.js';
import { expectDesktopOn, play, takeOver, test, until } from './fixtures.js';

const PASSWORD = 'Pâté-ñø@ß€9';

test('a person answers a request for help, logs in with accents, and the Bot goes on logged in', async ({
  bot,
  person,
}) => {
  const browser = browserOf(bot);
  await serveSite(bot);
  await browser.go('/');
  await browser.perform('fill', { label: 'Name', text: 'ada' });
  const page = await person.open((await bot.presence.connect({ control: true })).url);
  await until(page, 'The Bot is in control');
  await expectDesktopOn(page, bot);

  const help = bot.control.request({ reason: '<b>Your password</b>, please.', timeoutMs: 100_000 });
  await page.getByText('<b>Your password</b>, please.').waitFor();
  await button(page, 'Take over').press('Enter');
  await until(page, 'You are in control');
  for (const call of [browser.text(), bot.screen.capture(), sh(bot, 'true')].map(failure))
    expect(await call).toMatchObject({ code: 'human-control-active' });
  await page.keyboard.press('Tab');
  await page.keyboard.type(`${PASSWORD}\n`);
  await expect
    .poll(async () => (await bot.file.read({ path: '/tmp/password' }).catch(() => ({}))).bytes?.length)
    .toBeGreaterThan(0);
  await page.keyboard.press('F8');
  await expect.poll(() => button(page, 'Hand back').isEnabled()).toBe(true);
  await page.keyboard.press('Enter');

  expect(await help).toMatchObject({ outcome: 'handed-back' });
  expect([await browser.who(), await sh(bot, 'cat /tmp/password')]).toEqual(['ada', PASSWORD]);
  await until(page, 'The Bot is in control');
  await expectDesktopOn(page, bot);
});

test('the mouse, the wheel, other layouts, an input method and the clipboard work', async ({ bot, person }) => {
  const { page, evaluate, devtools } = await play(bot, person);
  await page.mouse.click(...(await placeOf(page, 700, 400)), { button: 'right' });
  await page.keyboard.down('Control');
  await page.mouse.move(...(await placeOf(page, 800, 500)));
  await page.mouse.down();
  await page.mouse.move(...(await placeOf(page, 900, 600)), { steps: 5 });
  await page.mouse.up();
  await page.keyboard.up('Control');
  await page.mouse.dblclick(...(await placeOf(page, 100, 100)));
  await expect
    .poll(() => evaluate('seen.slice(0, 4).concat(seen.at(-1))'))
    .toEqual([
      ...[
        'mousedown,2,70,40,false',
        'mouseup,2,70,40,false',
        'mousedown,0,80,50,true',
        'mouseup,0,90,60,true',
        'dblclick,0,10,10,false',
      ],
    ]);

  const press = (key, code, modifiers = 0) =>
    devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key, code, modifiers });
  const [CONTROL, SHIFT] = [2, 8];
  await press('z', 'KeyY');
  await press('1', 'Digit1', SHIFT);
  await press('ф', 'KeyA');
  await devtools.send('Input.imeSetComposition', { text: 'にほん', selectionStart: 3, selectionEnd: 3 });
  await devtools.send('Input.insertText', { text: '日本' });
  await page.keyboard.type('xy');
  await page.keyboard.press('Control+Space');
  await page.keyboard.press('Backspace');
  await expect.poll(() => evaluate('field.value')).toBe('z1ф日本x');

  await press('ф', 'KeyA', CONTROL);
  await page.keyboard.press('Control+c');
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('z1ф日本x');
  await page.evaluate(() => navigator.clipboard.writeText('pasted 👩‍💻\n'));
  await page.keyboard.press('Control+v');
  await expect.poll(() => evaluate('field.value')).toBe('pasted 👩‍💻\n');
  await button(page, 'Clipboard').click();
  await expect.poll(() => page.getByRole('dialog').getByRole('textbox').inputValue()).toBe('pasted 👩‍💻\n');
  await page.getByRole('dialog').getByRole('textbox').fill('typed');
  await button(page, 'Type it').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await expect.poll(() => page.evaluate(() => document.activeElement.className)).toBe('typing');
  await page.keyboard.type('!');
  await expect.poll(() => evaluate('field.value')).toBe('pasted 👩‍💻\ntyped!');

  await page.mouse.move(...(await placeOf(page, 900, 600)));
  await page.mouse.wheel(0, 300);
  await expect.poll(() => evaluate('scrollY')).toBe(360);
});

test('a dropped link keeps the Bot out, and comes back in control, also in a new tab', async ({
  host,
  bot,
  person,
}) => {
  await openTerminal(bot, 'cat >typed');
  const proxy = await daemonProxy(host.url);
  const url = (await bot.viewer.open({ control: true })).url.replace(host.url, proxy.url);
  const page = await person.open(url);
  await takeOver(page);
  const [lease] = (await bot.computer.get()).leases;
  await host.stop('SIGKILL');
  await until(page, 'Disconnected');
  await page.keyboard.type('lost');
  await host.start();
  await until(page, 'You are in control');

  const droppedAt = Date.now();
  await page.close();
  await expect
    .poll(async () => Date.parse((await bot.computer.get()).leases[0].expiresAt))
    .toBeGreaterThanOrEqual(droppedAt + 600_000);
  const again = await page.context().newPage();
  await again.goto(url);
  await until(again, 'You are in control');
  expect((await bot.computer.get()).leases).toMatchObject([{ id: lease.id, scope: 'desktop-gui' }]);
  await expect.poll(() => again.evaluate(() => document.activeElement.className)).toBe('typing');
  await again.keyboard.type('resumed\n');
  await button(again, 'Hand back').click();
  await until(again, 'The Bot is in control');
  await expect.poll(() => sh(bot, 'cat typed')).toBe('resumed');
});

test("a view-only page shows the pointer and each state, and is blank in another's takeover", async ({
  host,
  person,
}) => {
  const bot = await host.open('<img src=x>', '<script>');
  await bot.computer.hibernate();
  const link = await bot.viewer.open();
  const page = await person.open(link.url);
  await until(page, 'Waking');
  await until(page, 'The Bot is in control');
  expect([await page.getByRole('heading').textContent(), await button(page, 'Take over').count()]).toEqual([
    '<img src=x><script>',
    0,
  ]);
  await act(bot, { type: 'move', x: 900, y: 600 });
  const [x, y] = await placeOf(page, 900, 600);
  await expect
    .poll(async () => {
      const box = await page.locator('.pointer').boundingBox();
      return Math.hypot(box.x - x, box.y - y);
    })
    .toBeLessThan(20);

  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  await until(page, 'Someone else is in control');
  expect(new Set((await decode(await canvasOf(page))).pixels).size).toBe(1);
  await bot.control.release({ leaseId });
  await bot.computer.rebind();
  await page.getByText('was restarted').waitFor();
  const { outcome, proceed } = await holdReprovision(host, bot, 'smaller', { display: { width: 640, height: 480 } });
  await until(page, 'Updating');
  await proceed();
  expect(await outcome).toMatchObject({ status: 'succeeded' });
  await expectDesktopOn(page, bot);

  await bot.computer.hibernate();
  await until(page, 'Asleep');
  expect(await stateOf(bot)).toBe('hibernated');
  await button(page, 'Wake it').click();
  await until(page, 'The Bot is in control');
  await page.getByText('has woken up').waitFor();
  await bot.viewer.revoke({ id: link.id });
  await until(page, 'Link ended');
  await page.getByText('This link was revoked').waitFor();
  expect(await page.locator('canvas').isVisible()).toBe(false);
});
