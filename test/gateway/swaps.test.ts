import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Swaps } from '../../src/gateway/swaps.js';

const [placeholder, value] = ['stand_in', 'sk/<a&b>+"c"=0123456789'];
const swaps = () => new Swaps([{ placeholder, value }], []);

test.for([
  ['JSON', JSON.stringify(value), `"${placeholder}"`],
  ["PHP's JSON", JSON.stringify(value).replace('/', '\\/'), `"${placeholder}"`],
  ["Go's JSON", '"sk/\\u003ca\\u0026b\\u003e+\\"c\\"=0123456789"', `"${placeholder}"`],
  ['HTML', 'sk/&lt;a&amp;b&gt;+&quot;c&quot;=0123456789', placeholder],
  ['a URL', `?key=${encodeURIComponent(value)}`, `?key=${placeholder}`],
])('a value in %s comes back as its placeholder', ([, written, scrubbed]) => {
  expect(swaps().scrub(written)).toBe(scrubbed);
});

test.for(['', 'a', 'ab'])('a value in base64 after %j does too', (before) => {
  expect(swaps().scrub(btoa(`${before}${value}after`))).toMatch(new RegExp(`^.{0,3}${placeholder}.{0,10}$`));
});

test('a body is scrubbed wherever its chunks are cut, and its other bytes stay', async () => {
  const body = Buffer.from(`é ${value}${value}\n${value.slice(0, -1)} ${value}`);
  for (let size = 1; size <= body.length; size++) {
    const chunks = Array.from({ length: Math.ceil(body.length / size) }, (_, at) =>
      body.subarray(at * size, (at + 1) * size),
    );
    expect(await text(Readable.from(chunks).pipe(swaps().scrubber()))).toBe(
      body.toString().replaceAll(value, placeholder),
    );
  }
});

test("a value with a pattern's signs goes into a header as it is", () => {
  const { headers } = new Swaps([{ placeholder, value: "$&$1$'\\d" }], [['X-Key', `(${placeholder})`]]);
  expect(headers).toEqual([['X-Key', "($&$1$'\\d)"]]);
});

test.for([
  ['a placeholder after it', `Basic ${btoa(`me:${placeholder}`)}${placeholder}`],
  ['a very long name', `Basic ${btoa(`${'u'.repeat(30_000)}:${placeholder}`)}`],
])('the echo of a login with %s comes back as it was sent', ([, login]) => {
  const one = new Swaps([{ placeholder, value }], [['Authorization', login]]);
  expect(one.scrub(one.headers[0][1])).toBe(login);
});

test('placeholders cannot make a request of any size', () => {
  expect(() => new Swaps([{ placeholder, value }], [['X-Key', placeholder.repeat(4000)]])).toThrow('too large');
});
