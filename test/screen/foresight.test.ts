import { expect, test } from 'vitest';
import { Foresight } from '../../src/screen/foresight.js';
import { ShadowFrame } from '../../src/screen/shadow-frame.js';
import { encodeRuns } from '../../src/wire/pixels.js';
import { pass, useClock } from '../support/memory/clock.js';

/** A screen that is drawn on every `everyMs`. */
function watched(everyMs) {
  useClock();
  const [link, encoded] = [{ isResting: false }, []];
  const untilRested = (timeoutMs) =>
    new Promise((resolve) => setTimeout(resolve, Math.min(everyMs, timeoutMs), everyMs <= timeoutMs));
  const mirror = {
    desktop: { link },
    untilRested,
    refresh: async () => {},
    encode: async (view) => encoded.push(view),
  };
  return { link, encoded, foresight: new Foresight(mirror) };
}

test('a screen that keeps changing costs two images for each capture, and none for a Bot that takes no capture', async () => {
  const { foresight, encoded } = watched(100);
  foresight.noteAction();
  await pass(5000);
  expect(encoded).toEqual([]);
  foresight.noteCapture('view');
  await pass(5000);
  foresight.noteAction();
  await pass(5000);
  expect(encoded).toEqual(['view', 'view']);
});

test('what is drawn late is left alone, and so is a Computer that has been paused', async () => {
  const late = watched(3000);
  late.foresight.noteCapture('view');
  const paused = watched(100);
  paused.foresight.noteCapture('view');
  paused.link.isResting = true;
  await pass(10_000);
  expect([late.encoded, paused.encoded]).toEqual([[], []]);
});

test('a mark tells a change from a caret, and from a change that was undone', () => {
  const frame = new ShadowFrame({ width: 100, height: 100 });
  const fill = (region, colour) => {
    const update = frame.update();
    update.add({ ...region, runs: encodeRuns(new Int32Array(100 * 100).fill(colour), 100, region) });
    update.commit();
  };
  const differs = (...fills) => {
    const hasChanged = frame.mark();
    for (const one of fills) fill(...one);
    return hasChanged();
  };
  const [box, caret] = [
    { x: 10, y: 10, width: 50, height: 50 },
    { x: 80, y: 10, width: 1, height: 16 },
  ];
  expect([differs(), differs([caret, 1]), differs([box, 1], [box, 0]), differs([box, 1])]).toEqual([
    false,
    false,
    false,
    true,
  ]);
});
