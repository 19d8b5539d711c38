import { expect, test } from 'vitest';
import { charactersIn, keyAt, thin } from '../../src/guest/browser/logins/database-entries.js';

const storeOf = (name, sizes) => sizes.map((size, key) => [keyAt('db', name, `${key}`), { value: 'x'.repeat(size) }]);
const sizesIn = (entries) => [...entries.values()].map(({ value }) => value.length);

test("thinning takes the largest store's larger values, and keeps their keys", () => {
  const origins = new Map([
    ['old', new Map(storeOf('login', [20_000]))],
    ['new', new Map([...storeOf('mixed', [15_000, 10, 16_000, 14_000]), ...storeOf('login', [18_000])])],
  ]);
  thin(origins);
  expect([...origins.values()].map(sizesIn)).toEqual([[20_000], [0, 10, 0, 14_000, 18_000]]);
});

test('once all stores are small, thinning drops the oldest origin, and ends with nothing', () => {
  const origins = new Map(['old', 'new'].map((origin) => [origin, new Map(storeOf('login', [100]))]));
  thin(origins);
  expect([...origins.keys()]).toEqual(['new']);
  thin(origins);
  expect(charactersIn(origins)).toBe(0);
});
