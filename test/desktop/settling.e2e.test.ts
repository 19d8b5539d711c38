import { expect } from 'vitest';
import { act, click, key, openPage, sh, startInside, type } from '../support/computer.js';
import { quietenOffice, test } from '../support/desktop-tools.js';
import { decode } from '../support/pixels.js';

const MIDDLE = { x: 640, y: 400, width: 1, height: 1 };

async function colourAfter(bot, action) {
  const { settled, capture } = await bot.input.act({
    actions: [action],
    capture: { region: MIDDLE, timeoutMs: 30_000 },
  });
  return [settled, (await decode(capture.bytes)).pixels.toString('hex')];
}

test.for(['busy', 'blocked', 'unpainted'])('an application that is %s has not settled', async (how, { bot }) => {
  await startInside(bot, 'slow', [how]);
  expect(await colourAfter(bot, key('F1'))).toEqual([true, 'ff0000']);
});

test('a wait that ends before the application does says so', async ({ bot }) => {
  await startInside(bot, 'slow', ['unpainted']);
  expect((await bot.input.act({ actions: [key('F1')], settle: { timeoutMs: 400 } })).settled).toBe(false);
});

test('a page that computes before it draws has not settled', async ({ bot }) => {
  const compute = 'for (const end = Date.now() + 900; Date.now() < end; ); document.body.style.background = `red`';
  const evaluate = await openPage(
    bot,
    `<body style="height: 100vh" onmouseup="isAwake = true" onkeydown="${compute}">`,
  );
  // A page drops its input for a moment after it has loaded.
  await expect.poll(() => act(bot, click(100, 100)).then(() => evaluate('Boolean(window.isAwake)'))).toBe(true);
  expect(await colourAfter(bot, key('a'))).toEqual([true, 'ff0000']);
});

test('a page that is always busy does not keep the screen from settling for good', async ({ bot }) => {
  await openPage(bot, `<script>new Worker(URL.createObjectURL(new Blob(['for (;;);'])))</script>`);
  await expect.poll(async () => (await bot.input.act({ actions: [key('a')], settle: true })).settled).toBe(true);
});

test("LibreOffice's Save dialog is up when a busy Computer has settled, and gone after Enter", async ({ bot }) => {
  await quietenOffice(bot);
  await sh(bot, 'soffice --norestore --nologo --writer &');
  const title = async () => (await bot.window.list()).windows.find(({ focused }) => focused)?.title;
  await expect.poll(title, { timeout: 60_000 }).toContain('Writer');
  const settle = { timeoutMs: 30_000 };
  await bot.input.act({ actions: [type('a')], settle });
  await bot.process.launch({ processId: 'load', command: 'for _ in 1 2 3; do yes >/dev/null & done; wait' });
  for (let round = 0; round < 4; round++) {
    const { settled, changed } = await bot.input.act({ actions: [key('ctrl+s')], capture: settle });
    expect([settled, changed, await title()]).toEqual([true, true, expect.stringMatching(/^Save/)]);
    if (round < 3) await bot.input.act({ actions: [key('Escape')], settle });
  }
  await bot.input.act({ actions: [key('ctrl+a'), type('note')], settle: { ...settle, quietMs: 300 } });
  await bot.input.act({ actions: [key('Enter')], settle });
  expect(await title()).toMatch(/^note\.odt/);
});
