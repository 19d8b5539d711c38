import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Framebuffer } from '../../src/guest/desktop/framebuffer.js';
import { scratchDirectory } from '../support/scratch.js';

const SIZE = { width: 8, height: 8 };
const XWD_HEADER_BYTES = 100;

/** A display on which `area` is drawn just after each pull has taken the damage, which is rare on a real server. */
function displayDrawing(area) {
  const path = join(scratchDirectory(), 'screen');
  const file = Buffer.alloc(XWD_HEADER_BYTES + SIZE.width * SIZE.height * 4);
  file.writeUInt32BE(XWD_HEADER_BYTES);
  writeFileSync(path, file);
  const closing = new AbortController();
  onTestFinished(() => closing.abort());

  let report = () => {};
  let [pending, region] = [[], []];
  const Subtract = () => {
    [pending, region] = [[area], pending];
    setImmediate(report, { name: 'DamageNotify', damage: 1 });
  };
  const x = {
    closed: closing.signal,
    client: { AllocID: () => 1 },
    exclusively: (work) => work(),
    extensions: {
      damage: { ReportLevel: {}, Create() {}, Subtract },
      fixes: { CreateRegion() {}, FetchRegion: (_, done) => setImmediate(done, { rectangles: region }) },
    },
    ask: (request) => new Promise(request),
    onEvent(listener) {
      report = listener;
    },
  };
  const nothing = { current: async () => undefined };
  return new Framebuffer(x, nothing, nothing, path, SIZE);
}

test('drawing that is reported during one pull is sent by the next', async () => {
  const area = { x: 1, y: 2, width: 3, height: 4 };
  const framebuffer = displayDrawing(area);
  const { serial } = await framebuffer.pull(-1, async () => {});

  const patches = [];
  await framebuffer.pull(serial, async (patch) => void patches.push(patch));
  expect(patches).toMatchObject([area]);
});
