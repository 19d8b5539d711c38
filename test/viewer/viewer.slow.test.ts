import { createServer } from 'node:http';
import { expect } from 'vitest';
import { button, PHONE, placeOf } from '../support/person.js';
import { listen } from '../support/proxies.js';
import { play, takeOver, test, until } from './fixtures.js';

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
  await page.touchscreen.tap(...(await placeOf(page, 200, 60)));
  await devtools.send('Input.insertText', { text: '219' });
  await page.evaluate(() => document.execCommand('delete'));
  await button(page, 'Enter').tap();
  await expect.poll(() => evaluate('field.value')).toBe('code 421\n');

  await button(page, 'Keyboard').tap();
  await expect.poll(async () => (await page.locator('canvas').boundingBox()).width).toBe(box.width);
  await touch('touchStart', [900, 700]);
  for (const y of [600, 400, 200]) await touch('touchMove', [900, y]);
  await touch('touchEnd');
  await expect.poll(() => evaluate('scrollY')).toBeGreaterThan(300);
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
