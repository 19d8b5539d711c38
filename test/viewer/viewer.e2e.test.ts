import { createServer } from 'node:http';
import { expect } from 'vitest';
import { browserOf, serveSite } from '../support/browser.js';
import { act, openPage, openTerminal, sh, stateOf } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { button, canvasOf, PHONE, placeOf } from '../support/person.js';
import { decode } from '../support/pixels.js';
import { daemonProxy, listen } from '../support/proxies.js';
import { holdReprovision } from '../support/reprovision.js';
import { expectDesktopOn, takeOver, test, until } from './fixtures.js';

const PASSWORD = 'Pâté-ñø@ß€9';

/** A field above a long page. It notes each press of a button, and tells the test so that no lease is in the way. */
const PLAYGROUND = `<body style="margin: 0; height: 9000px"><textarea id=field style="width: 600px; height: 300px"></textarea><script>
  const seen = [];
  for (const name of ['mousedown', 'mouseup', 'dblclick'])
    addEventListener(name, (e) => seen.push([name, e.button, Math.round(e.clientX / 10), Math.round(e.clientY / 10), e.ctrlKey].join()));
  addEventListener('contextmenu', (e) => e.preventDefault());
</script>`;

/** Opens the playground, takes it over, and resolves to the viewer and to a function that evaluates code in the playground. */
async function play(bot, person, device) {
  const terms = {};
  const evaluate = await openPage({ exec: { run: (params) => bot.exec.run({ ...params, ...terms }) } }, PLAYGROUND);
  const page = await person.open((await bot.viewer.open({ control: true })).url, device);
  await takeOver(page);
  terms.leaseId = (await bot.computer.get()).leases[0].id;
  return { page, evaluate, devtools: await page.context().newCDPSession(page) };
}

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

  expect(await help).toEqual({ outcome: 'handed-back' });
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

test("what was cut on the desktop is pasted there, and the person's own clipboard stays out of it", async ({
  bot,
  person,
}) => {
  const { page, evaluate } = await play(bot, person);
  await page.evaluate(() => navigator.clipboard.writeText('secret'));
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  await page.keyboard.type('moved');
  for (const keys of ['Control+a', 'Control+x', 'Control+v', 'Control+v']) await page.keyboard.press(keys);
  await expect.poll(() => evaluate('field.value')).toBe('movedmoved');
});

test('on a phone it fits, and takes taps, presses, swipes and an on-screen keyboard', async ({ bot, person }) => {
  const { page, evaluate, devtools } = await play(bot, person, PHONE);
  const box = await page.locator('canvas').boundingBox();
  expect([box.x >= 0, box.x + box.width <= 390, box.width > 350]).toEqual([true, true, true]);
  const touch = async (type, point, timestamp) => {
    const [x, y] = point ? await placeOf(page, ...point) : [];
    await devtools.send('Input.dispatchTouchEvent', { type, touchPoints: point ? [{ x, y }] : [], timestamp });
  };
  await touch('touchStart', [800, 500]);
  await touch('touchEnd', undefined, Date.now() / 1000 + 1);
  await page.touchscreen.tap(...(await placeOf(page, 100, 100)));
  await expect
    .poll(() => evaluate('seen'))
    .toEqual(expect.arrayContaining(['mousedown,2,80,50,false', 'mousedown,0,10,10,false']));

  await button(page, 'Keyboard').tap();
  for (const text of ['c', 'co', 'cod', 'cot'])
    await devtools.send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length });
  await expect.poll(() => evaluate('field.value')).toBe('cot');
  await devtools.send('Input.insertText', { text: 'code ' });
  await devtools.send('Input.imeSetComposition', { text: '4', selectionStart: 1, selectionEnd: 1 });
  await page.touchscreen.tap(...(await placeOf(page, 400, 100)));
  await devtools.send('Input.insertText', { text: '219' });
  await page.evaluate(() => document.execCommand('delete'));
  await button(page, 'Enter').tap();
  await expect.poll(() => evaluate('field.value')).toBe('code 421\n');

  await touch('touchStart', [900, 700]);
  for (const y of [600, 400, 200]) await touch('touchMove', [900, y]);
  await touch('touchEnd');
  await expect.poll(() => evaluate('scrollY')).toBeGreaterThan(300);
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
  const again = await person.open(url);
  await until(again, 'You are in control');
  expect((await bot.computer.get()).leases).toMatchObject([{ id: lease.id, scope: 'desktop-gui' }]);
  await expect.poll(() => again.evaluate(() => document.activeElement.className)).toBe('typing');
  await again.keyboard.type('resumed\n');
  await button(again, 'Hand back').click();
  await until(again, 'The Bot is in control');
  await expect.poll(() => sh(bot, 'cat typed')).toBe('resumed');
});

test('a double click takes over once, and coming back wakes nothing', async ({ host, bot, person }) => {
  const page = await person.open((await bot.viewer.open({ control: true })).url);
  await until(page, 'The Bot is in control');
  await button(page, 'Take over').dblclick({ delay: 100 });
  await expect.poll(() => button(page, 'Hand back').isEnabled()).toBe(true);
  await until(page, 'You are in control');

  await page.context().setOffline(true);
  await host.crashAndRestart();
  await until(page, 'Disconnected');
  await bot.computer.hibernate();
  await page.context().setOffline(false);
  await until(page, 'Asleep');
  await button(page, 'Hand back').click();
  await button(page, 'Take over').waitFor();
  expect(await bot.computer.get()).toMatchObject({ state: 'hibernated', backendGeneration: 1 });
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
  await page.getByText('was rebound').waitFor();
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
  await bot.viewer.revoke({ id: link.id });
  await until(page, 'Link ended');
  expect(await page.locator('canvas').isVisible()).toBe(false);
});

test('only the viewer can be embedded, and only by the origins that the operator allows', async ({
  startHost,
  person,
}) => {
  let framed;
  const servers = [1, 2].map(() =>
    createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${framed}" width=900 height=700></iframe>`),
    ),
  );
  for (const server of servers) await listen(server, 0, '127.0.0.1');
  const [allowed, other] = servers.map((server) => `http://127.0.0.1:${server.address().port}`);
  const host = await startHost({ embedOrigins: [allowed] });
  framed = (await (await host.open()).viewer.open({ control: true })).url;
  await takeOver((await person.open(allowed)).frameLocator('iframe'));
  expect(person.problems).toEqual([]);

  await person.open(other);
  framed = `${host.url}/`;
  await person.open(allowed);
  await expect.poll(() => person.problems.filter((problem) => problem.includes('frame-ancestors'))).toHaveLength(2);
  person.problems.length = 0;
});

test('a person is warned before their link expires, resumes with a new one, and leaves text for the Bot', async ({
  bot,
  person,
}) => {
  const link = await bot.viewer.open({ control: true });
  const page = await person.open(link.url);
  await takeOver(page);
  const next = await person.open((await bot.viewer.open({ control: true })).url);
  await until(next, 'Someone else is in control');
  const warning = page.getByText('This link expires at');
  expect(await warning.count()).toBe(0);
  await bot.viewer.renew({ id: link.id, ttlMs: 240_000 });
  await warning.waitFor();

  await bot.viewer.renew({ id: link.id, ttlMs: 1000 });
  await page.getByText('it resumes where you were').waitFor();
  await until(next, 'Takeover interrupted');
  await button(next, 'Resume').click();
  await until(next, 'You are in control');
  await button(next, 'Clipboard').click();
  await next.getByRole('dialog').getByRole('textbox').fill('order 17');
  await button(next, 'Leave it for the Bot').click();
  await next.getByText('The Bot will find that text').waitFor();
  await button(next, 'Hand back').click();
  await until(next, 'The Bot is in control');
  expect(await bot.clipboard.read()).toEqual({ text: 'order 17' });
});
