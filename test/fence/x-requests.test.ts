import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteReader } from '../../src/base/byte-reader.js';
import { ClientHistory } from '../../src/guest/hold/client-history.js';
import { rule } from '../../src/guest/hold/decisions.js';
import { EXTENSIONS, effectOf } from '../../src/guest/hold/request-effects.js';
import { readRequest, requestsIn } from '../../src/guest/x/requests.js';

const NUMBERING = Object.fromEntries(
  EXTENSIONS.map((name, index) => [name, { majorOpcode: 128 + index, firstEvent: 70 }]),
);
const [ROOT, OWN, HELPERS, OTHERS] = [0x21f, 0x200001, 0x400001, 0x600001];
const ownerOf = (window) => window & ~0x1fffff;

function request(major, words, { isLong = false } = {}) {
  const all = isLong ? [major, words.length + 2, ...words] : [major | ((words.length + 1) << 16), ...words];
  return Buffer.from(Uint32Array.from(all).buffer);
}

const getImage = (window, options) => request(73, [window, 0, 0, 0], options);
/** With a background before the events. */
const select = (window, events) => request(2, [window, 0x802, 0, events]);
const grabKey = (keycode, modifiers) => request(33, [ROOT, modifiers | (keycode << 16), 0]);
const grabPointer = request(26, [ROOT, 0, 0, 0, 0]);
const queryKeymap = request(44, []);

test.for([
  ['reads its own window', true, [getImage(OWN)], 'run'],
  ["reads its helper's window", true, [getImage(HELPERS)], 'run'],
  ["reads another's window", true, [getImage(OTHERS)], 'suspend'],
  ['reads the screen with a long request', true, [getImage(ROOT, { isLong: true })], 'suspend'],
  ['asks for the keys once', true, [queryKeymap], 'run'],
  ['keeps asking for the keys', true, Array(11).fill(queryKeymap), 'suspend'],
  ["listens to another's keys", true, [select(OTHERS, 1)], 'disconnect'],
  ['has stopped listening', true, [select(OTHERS, 1), select(OTHERS, 0)], 'run'],
  ['has a shortcut', true, [grabKey(38, 4), grabKey(96, 0)], 'run'],
  ['grabs a letter', true, [grabKey(38, 0)], 'disconnect'],
  ['sends half a request', true, [request(73, [])], 'run'],
  ['has no window', false, [], 'suspend'],
  ['has no window and holds the pointer', false, [grabPointer], 'disconnect'],
  ['has no window and has let go', false, [grabPointer, request(27, [0])], 'suspend'],
])('the ruling on a client that %s', ([, hasWindow, requests, ruling]) => {
  const history = new ClientHistory(ownerOf(OWN), ownerOf);
  for (const effect of requests.flatMap((one) => effectOf(one, NUMBERING) ?? [])) history.note(effect, 0);
  const client = { id: ownerOf(OWN), pid: 10, application: hasWindow ? 10 : undefined, history };
  const others = [
    { id: ownerOf(HELPERS), application: 10 },
    { id: ownerOf(OTHERS), application: 20 },
  ];
  expect(rule(client, [client, ...others], ownerOf)).toBe(ruling);
});

test('requests come out whole, however their bytes arrive', async () => {
  const one = fc
    .tuple(fc.nat(255), fc.array(fc.nat(), { maxLength: 20 }), fc.boolean())
    .map(([major, words, isLong]) => request(major, words, { isLong }));
  const property = fc.asyncProperty(fc.array(one), fc.integer({ min: 1, max: 50 }), async (requests, size) => {
    const bytes = Buffer.concat(requests);
    const reader = new ByteReader(
      (async function* () {
        for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
      })(),
    );
    for (const sent of requests) expect(await readRequest(reader)).toEqual(sent);
    await expect(readRequest(reader)).rejects.toThrow();
    expect([...requestsIn(bytes)]).toEqual(requests);
  });
  await fc.assert(property, { seed: 1 });
});
