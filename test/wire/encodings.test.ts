import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeMessage, encodeMessage } from '../../src/protocol/framing.js';
import { demultiplexer } from '../../src/providers/docker/exec-stream.js';
import { patchBudget, ShadowFrame } from '../../src/screen/shadow-frame.js';
import { decodeRuns, encodeRuns } from '../../src/wire/pixels.js';
import { coalesce, RECTANGLES_MAX } from '../../src/wire/rectangles.js';

fc.configureGlobal({ seed: 1, numRuns: 300 });

test('messages keep their bytes', () => {
  const value = fc.oneof(fc.uint8Array(), fc.string({ unit: 'binary' }), fc.integer(), fc.array(fc.uint8Array()));
  fc.assert(
    fc.property(fc.dictionary(fc.string(), value), (message) => {
      expect(decodeMessage(encodeMessage(message))).toEqual(message);
    }),
  );
});

test.for(['[[0,5]]', '[[-1,1]]', '[[0,4],[0,4]]'])('a message cannot name bytes %s when it holds 4', (ranges) => {
  const head = Buffer.from(JSON.stringify(JSON.parse(ranges).map(($bytes) => ({ $bytes }))));
  const message = Buffer.concat([Buffer.from([0, 0, 0, head.length]), head, Buffer.alloc(4)]);
  expect(() => decodeMessage(message)).toThrow('names bytes that it does not hold');
});

test('runs decode to the pixels that were encoded', () => {
  const run = fc.tuple(
    fc.oneof(fc.constantFrom(0, 0xffffff), fc.integer()),
    fc.oneof(fc.integer({ min: 1, max: 4 }), fc.nat(80)),
  );
  fc.assert(
    fc.property(fc.array(run, { minLength: 1, size: 'medium' }), fc.integer({ min: 1, max: 90 }), (runs, width) => {
      const all = runs.flatMap(([pixel, count]) => Array(count).fill(pixel));
      const height = Math.floor(all.length / width);
      const encoded = encodeRuns(Int32Array.from(all), width, { x: 0, y: 0, width, height });
      const rgb = all.slice(0, width * height).flatMap((pixel) => [pixel >> 16, pixel >> 8, pixel]);
      expect(decodeRuns(encoded, width * height).toString('hex')).toBe(Buffer.from(rgb).toString('hex'));
    }),
  );
});

test('a patch that is off the screen, too short or too long changes nothing', () => {
  const whole = { x: 0, y: 0, width: 4, height: 4 };
  const frame = new ShadowFrame(whole);
  const apply = (patches) => {
    const update = frame.update();
    patches.forEach(patchBudget(whole));
    patches.forEach(update.add);
    return update.commit();
  };
  const red = (count) => Buffer.from([0x80, count, 255, 0, 0]);
  const good = { ...whole, height: 1, runs: red(4) };
  for (const bad of [
    { ...good, y: 4 },
    { ...good, runs: red(3) },
    { ...good, runs: red(5) },
    { ...good, runs: red(4).subarray(0, 4) },
  ]) {
    expect(() => apply([good, bad])).toThrow();
  }
  expect(frame.crop(whole).pixels).toEqual(Buffer.alloc(48));
  expect(apply([good])).toEqual([{ ...whole, height: 1 }]);
  expect(apply([good])).toEqual([]);
});

test('the patches of one pull cannot hold more than a screen', () => {
  const size = { width: 2000, height: 4 };
  const row = { x: 0, y: 0, width: 2000, height: 1, runs: Buffer.alloc(5) };
  const check = (count, patch) => () => Array(count).fill(patch).forEach(patchBudget(size));
  expect(check(4, row)).not.toThrow();
  expect(check(5, row)).toThrow('do not fit');
  expect(check(1, { ...row, runs: Buffer.alloc(10_001) })).toThrow('do not fit');
  expect(check(1025, { ...row, width: 1 })).toThrow('do not fit');
});

test('coalesced rectangles are few, and cover what they stand for', () => {
  const side = fc.integer({ min: 1, max: 300 });
  const rectangle = fc.record({ x: fc.nat(3000), y: fc.nat(2000), width: side, height: side });
  const covers = (a, b) =>
    a.x <= b.x && a.y <= b.y && a.x + a.width >= b.x + b.width && a.y + a.height >= b.y + b.height;
  fc.assert(
    fc.property(fc.array(rectangle, { maxLength: 40, size: 'max' }), (rectangles) => {
      const merged = coalesce(rectangles);
      expect(merged.length).toBeLessThanOrEqual(RECTANGLES_MAX);
      expect(rectangles.every((one) => merged.some((kept) => covers(kept, one)))).toBe(true);
    }),
  );
});

test("the engine's framing is split off however the bytes are cut", () => {
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array())),
      fc.integer({ min: 1, max: 30 }),
      (parts, cut) => {
        const framed = Buffer.concat(
          parts.flatMap(([stream, bytes]) => [Buffer.from([stream, 0, 0, 0, 0, 0, 0, bytes.length]), bytes]),
        );
        const received = [];
        const feed = demultiplexer((stream, payload) => received.push(...[...payload].map((byte) => [stream, byte])));
        for (let at = 0; at < framed.length; at += cut) feed(framed.subarray(at, at + cut));
        expect(received).toEqual(parts.flatMap(([stream, bytes]) => [...bytes].map((byte) => [stream, byte])));
      },
    ),
  );
});
