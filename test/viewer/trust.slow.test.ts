// What the viewer says is true, and a takeover is the one person's.
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { act, key, sh, stateOf } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { button, canvasOf, PHONE, placeOf } from '../support/person.js';
import { decode } from '../support/pixels.js';
import { daemonProxy } from '../support/proxies.js';
import { play, takeOver, test, ticketOf, until } from './fixtures.js';

test('it tells a crash from a destroy, and a view-only link makes no new Computer', async ({ host, bot, person }) => {
  const link = await bot.viewer.open();
  const page = await person.open(link.url);
  await until(page, 'The Bot is in control');
  await (await host.container()).kill();
  await page.getByText('crashed, and has started again').waitFor();

  await bot.computer.destroy();
  await until(page, 'Destroyed');
  expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
  const frames = host.connect({ token: ticketOf(link) }).screen.watch(host.ids);
  expect([(await failure(frames.next())).reason, await stateOf(bot)]).toEqual(['destroyed', 'destroyed']);
  await host.open();
  await page.getByText('This is a new Computer').waitFor();

  await bot.viewer.renew({ id: link.id, ttlMs: 1000 });
  await until(page, 'Link ended');
  await page.reload();
  await page.getByText('This link has expired').waitFor();
  await (await person.open(link.url.slice(0, -3))).getByText('Check that you have all of it').waitFor();
});

test('a stalled connection is no longer called control, and comes back soon after the network', async ({
  host,
  bot,
  person,
}) => {
  const proxy = await daemonProxy(host.url);
  const { page, evaluate } = await play(bot, person, undefined, (url) => url.replace(host.url, proxy.url));
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  await expect.poll(() => evaluate('seen.length')).toBe(2);
  proxy.stalls(true);
  await until(page, 'No answer');
  await until(page, 'Disconnected');
  await page.getByText('may not have arrived').waitFor();
  // By now it has begun a new connection, which is never answered.
  await page.waitForTimeout(1000);
  proxy.stalls(false);
  await until(page, 'You are in control');
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  await page.keyboard.type('again');
  await expect.poll(() => evaluate('field.value')).toBe('again');
});

test('a second device with the same link sees nothing, until the takeover is moved to it', async ({ bot, person }) => {
  await bot.computer.hibernate();
  const link = await bot.viewer.open({ control: true });
  const [first, second] = [await person.open(link.url), await person.open(link.url, PHONE)];
  await until(first, 'The Bot is in control');
  await bot.computer.hibernate();
  await until(first, 'Asleep');
  await takeOver(first);
  const isBlank = async (page) => new Set((await decode(await canvasOf(page))).pixels).size === 1;
  await until(second, 'In use on another device');
  expect([await isBlank(first), await isBlank(second)]).toEqual([false, true]);

  await button(second, 'Move it here').tap();
  await until(second, 'You are in control');
  await until(first, 'In use on another device');
  expect([await isBlank(first), await isBlank(second)]).toEqual([true, false]);
  await bot.viewer.revoke({ id: link.id });
  expect((await bot.computer.get()).leases).toEqual([]);
});

test("typing goes on after Actual size, and an input method's Enter sends nothing", async ({ bot, person }) => {
  const { page, evaluate, devtools } = await play(bot, person);
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  await button(page, 'Actual size').click();
  await page.keyboard.type('a');
  await devtools.send('Input.insertText', { text: '日本' });
  await devtools.send('Input.dispatchKeyEvent', {
    type: 'rawKeyDown',
    key: 'Enter',
    code: 'Enter',
    windowsVirtualKeyCode: 229,
  });
  await page.keyboard.type('b');
  await expect.poll(() => evaluate('field.value')).toBe('a日本b');
});

test.for([
  ['upright', { width: 390, height: 400 }, 230],
  ['on its side', { width: 760, height: 170 }, 120],
])(
  'a phone %s with its keyboard up shows the field in focus, beside a long request',
  async ([, size, heightMin], { bot, person }) => {
    await bot.control.request({ reason: 'Please enter the code. '.repeat(40), timeoutMs: 100_000, wait: false });
    const { page, evaluate, devtools } = await play(bot, person, PHONE);
    await evaluate(`field.style = 'position: fixed; left: 900px; top: 600px'; field.blur()`);
    await button(page, 'Keyboard').tap();
    await page.setViewportSize(size);
    const stage = await page.getByRole('main').boundingBox();
    expect(stage.height).toBeGreaterThanOrEqual(heightMin);
    const showsField = async (left = 905, top = 610) => {
      const [x, y] = await placeOf(page, left, top);
      return x > stage.x && x < stage.x + stage.width && y > stage.y && y < stage.y + stage.height;
    };
    expect(await showsField()).toBe(false);
    await evaluate('field.focus()');
    await expect.poll(showsField).toBe(true);
    // In a large field, the page follows what is typed.
    await evaluate(`field.style = 'position: fixed; inset: 0; width: 99vw; height: 99vh'`);
    const typeAtStart = () => evaluate("field.value = ''").then(() => devtools.send('Input.insertText', { text: '4' }));
    await expect.poll(() => typeAtStart().then(() => showsField(8, 12))).toBe(true);
    expect((await page.locator('canvas').boundingBox()).width).toBe(1280);
  },
);

test("a person in control drops a file, and takes the Bot's download", async ({ host, bot, person }) => {
  await sh(bot, 'mkdir -p downloads; echo paid >downloads/invoice.txt');
  const link = await bot.viewer.open({ control: true });
  const page = await person.open(link.url);
  const drop = async () => {
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(['é'.repeat(3_000_000)], 'invoice.txt'));
      return transfer;
    });
    await page.locator('canvas').dispatchEvent('drop', { dataTransfer });
  };
  await until(page, 'The Bot is in control');
  await drop();
  await page.getByText('Take over first').waitFor();
  const reading = { ...host.ids, path: `~/${bot.tenant.directory}/downloads/invoice.txt`, leaseId: 'made-up' };
  const { file } = host.connect({ token: ticketOf(link) });
  expect((await failure(file.read(reading))).message).toBe('Take over first.');
  for (const path of ['~/.bashrc', '~/bots/another/downloads/invoice.txt', `${reading.path}/../../notes`])
    expect((await failure(file.read({ ...reading, path }))).message).toContain('only the files among');

  await takeOver(page);
  await drop();
  await page.getByText("invoice (2).txt is in the Bot's downloads").waitFor();
  await button(page, 'Files').click();
  const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Save invoice.txt').click()]);
  expect(await text(await download.createReadStream())).toBe('paid\n');
  expect((await bot.file.read({ path: 'downloads/invoice (2).txt', length: 0 })).size).toBe(6_000_000);
});

test('the field in focus is found in a zoomed page, inside a frame, and in an application', async ({ bot }) => {
  const fieldOf = async () => (await bot.input.field()).field;
  expect(await fieldOf()).toBeUndefined();
  const inner =
    '<input style="position: fixed; left: 30px; top: 40px; width: 90px; height: 30px; border: 0; padding: 0; outline: 0; background: red">';
  const html = `<iframe style="position: fixed; left: 300px; top: 200px; border: 0" srcdoc='${inner}'></iframe>`;
  await bot.browser.perform({ action: { type: 'navigate', url: `data:text/html,${encodeURIComponent(html)}` } });
  await bot.browser.perform({ action: { type: 'click', role: 'textbox' } });
  await act(bot, key('ctrl+plus'));
  await expect.poll(fieldOf).toMatchObject({ width: 99, height: 33 });
  const { x, y } = await fieldOf();
  const region = { x: x + 5, y: y + 2, width: 90, height: 29 };
  const isRed = async () =>
    (await decode((await bot.screen.capture({ region })).bytes)).pixels.every(
      (value, at) => value === (at % 3 ? 0 : 255),
    );
  await expect.poll(isRed).toBe(true);

  await bot.browser.perform({ action: { type: 'newTab' } });
  await act(bot, key('ctrl+1'));
  await expect.poll(fieldOf).toMatchObject({ x, y });

  await sh(bot, 'mousepad >/dev/null 2>&1 &');
  await expect.poll(async () => (await fieldOf())?.height).toBeGreaterThan(200);
});
