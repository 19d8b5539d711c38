// The frames are on a thread, which runs the build.
import { expect, test } from 'vitest';
import { DialogCounts } from '../../dist/src/computers/link/dialog-counts.js';
import { Operation } from '../../dist/src/fence/operation.js';
import { captureOptions } from '../../dist/src/protocol/methods/screen.js';
import { Screen } from '../../dist/src/screen/screen.js';

/** A display whose guest answers each pull with the next of `greys`, as one whole patch. */
function screenShowing(greys) {
  const size = { width: 8, height: 8 };
  const call = async (name, _, { onItem }) => {
    if (name === 'screen.wait' && greys.length === 0) await new Promise(() => {});
    for (const grey of name === 'screen.pull' ? greys.splice(0, 1) : [])
      onItem({ x: 0, y: 0, ...size, runs: Buffer.from([0x80, 64, grey, grey, grey]) });
    return { serial: 1, dialogs: { count: 0, open: [] } };
  };
  return new Screen({ size, tenant: {}, link: { call }, ended: new AbortController().signal });
}

test('an unchanged frame is not encoded again, even if it was drawn again', async () => {
  const screen = screenShowing([1, 1, 2]);
  const capture = async () =>
    (
      await screen.capture(
        { operation: new Operation(), desktop: { seen: {}, dialogCounts: new DialogCounts() } },
        captureOptions.parse({}),
      )
    ).bytes;
  const first = await capture();
  expect(await capture()).toBe(first);
  expect(await capture()).not.toEqual(first);
});

test('an update is encoded once for all viewers', async () => {
  const screen = screenShowing([1, 2]);
  const viewers = [[], []];
  const operation = new Operation();
  for (const frames of viewers) {
    const sink = { ready: async () => {}, send: (frame) => frames.push(frame) };
    screen.watch(operation, { format: 'png', quality: 80, maxFps: 60 }, sink).catch(() => {});
  }
  await expect.poll(() => viewers.map((frames) => frames.length)).toEqual([2, 2]);
  operation.abort(new Error('done'));
  for (const index of [0, 1]) expect(viewers[0][index].rectangles[0].bytes).toBe(viewers[1][index].rectangles[0].bytes);
});
