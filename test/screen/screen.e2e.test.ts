import sharp from 'sharp';
import { expect } from 'vitest';
import { openTerminal, sh, startInside } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { noise } from '../support/noise.js';
import { Canvas, crop, decode, digest } from '../support/pixels.js';

const AREA = { x: 101, y: 53, width: 333, height: 207 };
const BACKGROUND = [0x2b, 0x3a, 0x55];

const paint = (bot, { x, y, width, height }, seed) => startInside(bot, 'x', ['paint', x, y, width, height, seed]);
const drawn = ({ width, height }, seed) => digest(noise(width, height, seed));
const seen = async (bot, options = {}) => decode((await bot.screen.capture(options)).bytes);

test('two Bots have two desktops in one container, and two Users two containers', async ({ host }) => {
  const bots = await Promise.all([host.open('red', 'ada'), host.open('blue', 'ada'), host.open('red', 'bob')]);
  await Promise.all(bots.map((bot, seed) => paint(bot, AREA, seed)));

  for (const [seed, bot] of bots.entries()) expect(digest(crop(await seen(bot), AREA))).toBe(drawn(AREA, seed));
  expect(bots[0].tenant.display).not.toBe(bots[1].tenant.display);
  expect(await sh(bots[0], 'pgrep -c Xvfb')).toBe('2');
  expect(await sh(bots[2], 'pgrep -c Xvfb')).toBe('1');
  expect(await host.containers()).toHaveLength(2);
});

test('the first capture shows the painted desktop, never a black frame, even with a slow window manager', async ({
  host,
  bot,
}) => {
  const slow = '#!/bin/sh\nsleep 1\nexec /tmp/openbox "$@"';
  await sh(bot, `cd /usr/bin; mv openbox /tmp; echo '${slow}' >openbox; chmod +x openbox`);
  const capture = await host.client.screen.capture({ userId: host.userId, botId: 'late' });
  expect(await sh(bot, 'pgrep -cf ^/tmp/openbox')).toBe('1');
  expect(capture).toMatchObject({ width: 1280, height: 800, mediaType: 'image/png', display: ':2' });
  const { pixels } = await decode(capture.bytes);
  const abovePanel = Buffer.alloc(1280 * 760 * 3, Buffer.from(BACKGROUND));
  expect(digest(pixels.subarray(0, abovePanel.length))).toBe(digest(abovePanel));
  expect(digest(pixels)).toBe(digest((await seen(bot)).pixels));
});

test('a capture is never older than the call', async ({ bot }) => {
  for (let seed = 0; seed < 5; seed++) {
    const earlier = bot.screen.capture();
    await paint(bot, AREA, seed);
    expect(digest((await seen(bot, { region: AREA })).pixels)).toBe(drawn(AREA, seed));
    await earlier;
  }
});

test('formats, regions and scales', async ({ bot }) => {
  await paint(bot, AREA, 7);
  for (const format of ['png', 'jpeg', 'webp']) {
    const capture = await bot.screen.capture({ format, maxWidth: 640 });
    expect(capture).toMatchObject({ mediaType: `image/${format}`, width: 640, height: 400 });
    expect(await sharp(capture.bytes).metadata()).toMatchObject({ format, width: 640, height: 400 });
    const corner = crop(await decode(capture.bytes), { x: 600, y: 350, width: 1, height: 1 });
    for (const [channel, value] of BACKGROUND.entries()) expect(Math.abs(corner[channel] - value)).toBeLessThan(4);
  }
  expect(digest((await seen(bot, { format: 'webp', quality: 100, region: AREA })).pixels)).toBe(drawn(AREA, 7));
  expect(await seen(bot, { scale: 0.25 })).toMatchObject({ width: 320, height: 200 });
  expect(await seen(bot, { region: AREA, maxWidth: 5000 })).toMatchObject({ width: 333, height: 207 });
  expect(await failure(bot.screen.capture({ region: { ...AREA, x: 1000 } }))).toMatchObject({
    code: 'invalid-request',
    message: 'region: is not inside the 1280x800 screen',
  });
});

test('the pointer is drawn only on request, and where it is', async ({ bot }) => {
  const plain = digest((await seen(bot)).pixels);
  const around = ({ x, y }) => ({ x: x - 20, y: y - 20, width: 60, height: 60 });
  const empty = digest(Buffer.alloc(60 * 60 * 3, Buffer.from(BACKGROUND)));
  const [first, second] = [
    { x: 200, y: 200 },
    { x: 900, y: 500 },
  ];
  for (const [here, there] of [
    [first, second],
    [second, first],
  ]) {
    await bot.input.act({ actions: [{ type: 'move', ...here }] });
    const picture = await seen(bot, { cursor: true });
    expect(digest(crop(picture, around(here)))).not.toBe(empty);
    expect(digest(crop(picture, around(there)))).toBe(empty);
    expect(digest((await seen(bot)).pixels)).toBe(plain);
  }
});

test('a stream sends a key frame, then exactly the pixels that change', async ({ bot }) => {
  const viewers = [new Canvas().follow(bot.screen.watch()), new Canvas().follow(bot.screen.watch())];
  await expect.poll(() => viewers.map(({ frames }) => frames.length)).toEqual([1, 1]);
  await paint(bot, AREA, 1);
  const other = { x: 900, y: 600, width: 50, height: 31 };
  await paint(bot, other, 2);

  const whole = digest((await seen(bot)).pixels);
  for (const viewer of viewers) {
    await expect.poll(() => viewer.digest()).toBe(whole);
    expect(viewer.digest(AREA)).toBe(drawn(AREA, 1));
    expect(viewer.digest(other)).toBe(drawn(other, 2));
    expect(viewer.frames[0]).toMatchObject({ key: true, width: 1280, height: 800, backendGeneration: 1 });
    const last = viewer.frames.at(-1);
    expect(last.key).toBe(false);
    expect(last.rectangles.every(({ x, width }) => x >= other.x && width <= other.width)).toBe(true);
  }
});

test('a viewer that stops reading holds up nobody, and resumes on the newest frame', async ({ bot }) => {
  const stream = bot.screen.watch();
  const slow = new Canvas();
  await slow.paint((await stream.next()).value);
  const lively = new Canvas().follow(bot.screen.watch());
  await startInside(bot, 'x', ['animate', 0, 0, 400, 300, 1]);
  await expect.poll(() => lively.frames.length).toBeGreaterThan(40);
  await sh(bot, 'pkill -f "[x].cjs"; while pgrep -f "[x].cjs"; do sleep 0.02; done');
  await paint(bot, AREA, 9);

  const newest = digest((await seen(bot)).pixels);
  while (slow.digest() !== newest) await slow.paint((await stream.next()).value);
  expect(slow.frames.length).toBeLessThanOrEqual(5);
  await expect.poll(() => lively.digest()).toBe(newest);
});

test('a click gives a terminal the focus, and typing reaches its shell', async ({ bot }) => {
  await openTerminal(bot, 'exec bash --norc');
  const actions = [
    { type: 'click', x: 100, y: 100 },
    { type: 'type', text: 'echo "Hi, $((6*7))!" > typed\n' },
  ];
  expect(await bot.input.act({ actions })).toMatchObject({ actionsRun: 2 });
  await expect.poll(() => sh(bot, 'cat typed || true')).toBe('Hi, 42!');
});
