// The frames are on a thread, which runs the build.
import { Worker } from 'node:worker_threads';
import { expect, test, vi } from 'vitest';
import { DialogCounts } from '../../dist/src/computers/link/dialog-counts.js';
import { Operation } from '../../dist/src/fence/operation.js';
import { captureOptions } from '../../dist/src/protocol/methods/screen.js';
import { pixelThread } from '../../dist/src/screen/remote-frame.js';
import { Screen } from '../../dist/src/screen/screen.js';

const size = { width: 8, height: 8 };
const filled = (grey, count = 64) => ({ x: 0, y: 0, ...size, runs: Buffer.from([0x80, count, grey, grey, grey]) });

/** A display whose guest answers each pull with the next of `pulls`, which is a list of patches or one whole grey. */
function screenShowing(pulls) {
  const call = async (name, _, { onItem }) => {
    if (name === 'screen.wait' && pulls.length === 0) await new Promise(() => {});
    for (const pull of name === 'screen.pull' ? pulls.splice(0, 1) : [])
      for (const patch of Array.isArray(pull) ? pull : [filled(pull)]) onItem(patch);
    return { serial: 1, dialogs: { count: 0, open: [] } };
  };
  return new Screen({ size, tenant: {}, link: { call }, ended: new AbortController().signal });
}

async function imageOf(screen) {
  const call = { operation: new Operation(), desktop: { seen: {}, dialogCounts: new DialogCounts() } };
  return (await screen.capture(call, captureOptions.parse({}))).bytes;
}

test('an unchanged frame is not encoded again, even if it was drawn again', async () => {
  const screen = screenShowing([1, 1, 2]);
  const first = await imageOf(screen);
  expect(await imageOf(screen)).toBe(first);
  expect(await imageOf(screen)).not.toEqual(first);
});

test.each([
  [
    'too few pixels',
    [
      { ...filled(2, 8), height: 1 },
      { ...filled(2, 7), y: 1, height: 1 },
    ],
  ],
  ['more than a screen', [filled(2), filled(2)]],
])('a pull with %s fails, and leaves nothing behind', async (_, patches) => {
  const corner = { ...filled(3, 1), x: 7, y: 7, width: 1, height: 1 };
  const screen = screenShowing([1, patches, [corner]]);
  await screen.mirror.refresh();
  await expect(screen.mirror.refresh()).rejects.toThrow('answer to screen.pull is not valid');
  await screen.mirror.refresh();
  const { pixels } = await screen.mirror.frame.crop({ x: 0, y: 0, ...size });
  expect(pixels).toEqual(Buffer.alloc(192, 1).fill(3, 189));
});

test("the padding around a patch's runs does not go to the thread", async () => {
  const posting = vi.spyOn(pixelThread(), 'postMessage');
  const posted = [];
  posting.mockImplementation(function (order, moved) {
    if (order.name === 'add') posted.push(order.argument.runs.buffer.byteLength);
    Worker.prototype.postMessage.call(this, order, moved);
  });
  const runs = Buffer.concat([filled(1).runs, Buffer.alloc(100_000)]).subarray(0, 5);
  await screenShowing([[{ ...filled(1), runs }]]).mirror.refresh();
  posting.mockRestore();
  expect(posted).toEqual([5]);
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
