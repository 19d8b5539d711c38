import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Framebuffer } from '../../src/guest/desktop/framebuffer.js';

const SIZE = { width: 8, height: 8 };
const XWD_HEADER_BYTES = 100;

/** A display that runs `afterSubtract` at a moment which a real server's timing gives too seldom for a test. */
function scriptedDisplay(afterSubtract) {
  const directory = mkdtempSync(join(tmpdir(), 'computerd-screen-'));
  const file = Buffer.alloc(XWD_HEADER_BYTES + SIZE.width * SIZE.height * 4);
  file.writeUInt32BE(XWD_HEADER_BYTES);
  writeFileSync(join(directory, 'screen'), file);
  const closing = new AbortController();
  onTestFinished(() => {
    closing.abort();
    rmSync(directory, { recursive: true });
  });

  let report = () => {};
  let [pending, region] = [[], []];
  const draw = (area) => {
    if (pending.push(area) === 1) setImmediate(report, { name: 'DamageNotify', damage: 1 });
  };
  const Subtract = () => {
    [pending, region] = [[], pending];
    afterSubtract(draw);
  };
  const x = {
    closed: closing.signal,
    client: { AllocID: () => 1, GrabServer() {}, UngrabServer() {} },
    extensions: {
      damage: { ReportLevel: {}, Create() {}, Subtract },
      fixes: { CreateRegion() {}, FetchRegion: (_, done) => setImmediate(done, { rectangles: region }) },
    },
    ask: (request) => new Promise(request),
    onEvent(listener) {
      report = listener;
    },
  };
  return new Framebuffer(x, { current: async () => undefined }, join(directory, 'screen'), SIZE);
}

test('drawing that is reported during one pull is sent by the next', async () => {
  const area = { x: 1, y: 2, width: 3, height: 4 };
  const drawings = [area];
  const framebuffer = scriptedDisplay((draw) => drawings.splice(0).forEach(draw));
  const { serial } = await framebuffer.pull(-1, async () => {});

  const patches = [];
  await framebuffer.pull(serial, async (patch) => void patches.push(patch));
  expect(patches).toMatchObject([area]);
});
