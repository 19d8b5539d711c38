import { expect } from 'vitest';
import { openPage, openTerminal, sh } from '../support/computer.js';
import { button, placeOf } from '../support/person.js';
import { digest } from '../support/pixels.js';
import { play, takeOver, test, until } from './fixtures.js';

const ownClipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

/** As if the person had copied it in another window. */
const copyElsewhere = (page, text) =>
  page.evaluate(async (text) => {
    dispatchEvent(new Event('blur'));
    await navigator.clipboard.writeText(text);
    dispatchEvent(new Event('focus'));
  }, text);

async function enter(page, text, how) {
  await button(page, 'Clipboard').click();
  await page.getByRole('dialog').getByRole('textbox').fill(text);
  if (how) await button(page, how).click();
}

test("a slow copy and a page's button reach the person, and their own copy reaches a menu", async ({ bot, person }) => {
  const { page, evaluate, terms } = await play(bot, person);
  await evaluate(`field.onkeydown = ({ key }) => { for (const end = Date.now() + 400; key === 'c' && Date.now() < end; ); };
    oncontextmenu = () => navigator.clipboard.writeText('by a button'); 0`);
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  for (const word of ['one', 'two']) {
    await page.keyboard.press('Control+a');
    await page.keyboard.type(word);
    for (const keys of ['Control+a', 'Control+c']) await page.keyboard.press(keys);
    await expect.poll(() => ownClipboard(page)).toBe(word);
  }
  await page.mouse.click(...(await placeOf(page, 900, 600)), { button: 'right' });
  await expect.poll(() => ownClipboard(page)).toBe('by a button');
  await page.mouse.click(...(await placeOf(page, 100, 100)));
  for (const keys of ['Control+a', 'Control+c']) await page.keyboard.press(keys);
  await expect.poll(() => ownClipboard(page)).toBe('two');

  await copyElsewhere(page, 'from elsewhere');
  await expect.poll(() => bot.clipboard.read(terms)).toEqual({ text: 'from elsewhere' });
});

// A browser under test cannot show its question. So the page is told that it must ask, and the answer is arranged.
test.for([
  ['asks once', 'prompt'],
  ['asks at every read', undefined],
  ['has refused', 'denied'],
])('what a menu pastes in a browser that %s', async ([, state], { bot, person }) => {
  const page = await person.open((await bot.viewer.open({ control: true })).url);
  await page.evaluate(async (first) => {
    let state = first;
    await navigator.clipboard.writeText('from before');
    const read = navigator.clipboard.readText.bind(navigator.clipboard);
    navigator.permissions.query = async () => (state ? { state } : Promise.reject(new TypeError('No such name.')));
    navigator.clipboard.readText = async () => {
      if (state === 'denied') throw new Error('Not allowed.');
      state &&= 'granted';
      return read();
    };
  }, state);
  await takeOver(page);
  const onDesktop = async () => (await bot.clipboard.read({ leaseId: (await bot.computer.get()).leases[0].id })).text;
  const click = async (button) => page.mouse.click(...(await placeOf(page, 600, 300)), { button });
  await page.evaluate(() => ['blur', 'focus'].map((name) => dispatchEvent(new Event(name))));
  await click('left');
  expect(await onDesktop()).toBe('');
  await click('right');
  if (state === 'denied') return page.getByText('Your browser hides your clipboard').waitFor();
  await expect.poll(onDesktop).toBe('from before');
  await copyElsewhere(page, 'from elsewhere');
  // A menu bar is opened by a left click, at which the page cannot ask.
  const send = page.getByRole('button', { name: 'Send my clipboard' });
  if (!state) await send.click();
  await expect.poll(onDesktop).toBe('from elsewhere');
  await send.waitFor({ state: 'detached' });
});

test("the first menu's Paste gives what the person had copied before they took over", async ({ bot, person }) => {
  const terms = {};
  const html = '<textarea id=field style="width: 600px; height: 300px" spellcheck=false></textarea>';
  const run = (params) => bot.exec.run({ ...params, ...terms });
  // A kiosk has no menus.
  const evaluate = await openPage({ exec: { run } }, html, ['--start-fullscreen']);
  const page = await person.open((await bot.viewer.open({ control: true })).url);
  await page.evaluate(() => navigator.clipboard.writeText('4711'));
  await takeOver(page);
  terms.leaseId = (await bot.computer.get()).leases[0].id;
  const shown = async () =>
    digest((await bot.screen.capture({ ...terms, region: { x: 120, y: 110, width: 100, height: 100 } })).bytes);
  const before = await shown();
  await page.mouse.click(...(await placeOf(page, 100, 100)), { button: 'right' });
  await expect.poll(shown).not.toBe(before);
  await page.keyboard.press('p');
  await expect.poll(() => evaluate('field.value')).toBe('4711');
});

test('a terminal takes pastes, and neither kind of Ctrl+C does what the other should', async ({ bot, person }) => {
  await bot.clipboard.write({ text: 'old text' });
  await openTerminal(
    bot,
    "trap 'echo interrupted >>typed' INT; echo selectable; while :; do read -r line && echo $line >>typed; done",
  );
  const page = await person.open((await bot.viewer.open({ control: true })).url);
  await page.evaluate(() => navigator.clipboard.writeText('mine'));
  await takeOver(page);
  const typed = async () =>
    Buffer.from((await bot.file.read({ path: 'typed' }).catch(() => ({ bytes: [] }))).bytes).toString();
  await page.mouse.click(...(await placeOf(page, 300, 200)));
  await page.keyboard.press('Control+c');
  await expect.poll(typed).toBe('interrupted\n');
  for (const keys of ['Control+v', 'Enter']) await page.keyboard.press(keys);
  await expect.poll(typed).toBe('interrupted\nmine\n');
  await enter(page, 'by the dialog\n', 'Paste it');
  await expect.poll(typed).toBe('interrupted\nmine\nby the dialog\n');
  expect(await ownClipboard(page)).toBe('mine');

  const [{ x, y }] = (await bot.window.list({ leaseId: (await bot.computer.get()).leases[0].id })).windows;
  await page.mouse.dblclick(...(await placeOf(page, x + 30, y + 14)));
  for (const keys of ['Control+Shift+C', 'Enter']) await page.keyboard.press(keys);
  await expect.poll(() => ownClipboard(page)).toBe('selectable');
  await expect.poll(typed).toBe('interrupted\nmine\nby the dialog\n\n');
});

test('a hand-back waits for what is being typed, and too long a text is not cut', async ({ bot, person }) => {
  await openTerminal(bot, 'stty -icanon; cat >typed');
  const page = await person.open((await bot.viewer.open({ control: true })).url);
  await takeOver(page);
  await enter(page, 'x'.repeat(100_001));
  await page.getByText('more than the 100,000 characters').waitFor();
  expect([await button(page, 'Type it').isEnabled(), await button(page, 'Paste it').isEnabled()]).toEqual([
    false,
    true,
  ]);
  await page.keyboard.press('Escape');

  // Characters that the keyboard lacks are slow to type.
  const text = Array.from({ length: 6000 }, (_, index) => String.fromCodePoint(0x4e00 + index)).join('');
  await enter(page, text, 'Type it');
  await button(page, 'Hand back').click();
  await until(page, 'Finishing your typing');
  await expect.poll(() => page.getByRole('status').textContent(), { timeout: 100_000 }).toBe('The Bot is in control');
  await expect.poll(() => sh(bot, 'cat typed')).toBe(text);
});
