import { expect, test } from 'vitest';
import { jsonLine } from '../../daemon/server/json-line.js';

test.for([0, 1, 49_152, 49_153, 100_001])('a line with %i bytes is what JSON and base64 give', (size) => {
  const bytes = Uint8Array.from({ length: size + 1 }, (_, index) => index * 7).subarray(1);
  const body = (value) => ({ before: 'é👋\ud800"', value, after: [value] });
  expect(jsonLine(body(bytes)).toString()).toBe(`${JSON.stringify(body(Buffer.from(bytes).toString('base64')))}\n`);
});
