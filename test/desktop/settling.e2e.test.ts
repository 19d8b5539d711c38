import { expect } from 'vitest';
import { act, click, key, openPage, startInside } from '../support/computer.js';
import { test } from '../support/fixtures.js';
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
