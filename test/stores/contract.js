import { randomBytes } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import { expect, test } from 'vitest';

/** What every object store must do. `openStore` resolves to an empty one. */
export function storeContract(openStore) {
  const bytes = (string) => Buffer.from(string);

  test('objects are written, read in ranges, overwritten and deleted', async () => {
    const store = await openStore();
    expect([await store.read('a/b'), await store.has('a/b')]).toEqual([undefined, false]);
    await store.put('a/b', bytes('old'));
    await store.put('a/b', bytes('0123456'));
    expect(await text(await store.read('a/b'))).toBe('0123456');
    expect(await text(await store.read('a/b', { offset: 2, length: 3 }))).toBe('234');
    expect(await text(await store.read('a/b', { offset: 5, length: 9 }))).toBe('56');
    expect(await text(await store.read('a/b', { offset: 9, length: 9 }))).toBe('');
    await store.delete('a/b');
    await store.delete('a/b');
    expect(await store.has('a/b')).toBe(false);
  });

  test('of racing creates exactly one wins', async () => {
    const store = await openStore();
    const won = await Promise.all(Array.from({ length: 12 }, (_, index) => store.create('key', bytes(`${index}`))));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await text(await store.read('key'))).toBe(`${won.indexOf(true)}`);
  });

  test('a large object is streamed out', async () => {
    const store = await openStore();
    const pieces = [randomBytes(9_000_001), randomBytes(3), randomBytes(9_000_000)];
    await store.put('large', Buffer.concat(pieces));
    expect((await buffer(await store.read('large'))).equals(Buffer.concat(pieces))).toBe(true);
    expect(await buffer(await store.read('large', { offset: 9_000_001, length: 3 }))).toEqual(pieces[1]);
  });

  test('a listing is sorted, deep, only of its prefix, and can begin after a key', async () => {
    const store = await openStore();
    for (const key of ['a/2', 'a/1/y', 'a/1/x', 'a/3/x', 'ab/1', 'b']) await store.put(key, bytes(key));
    await store.sweep();
    const keys = async (...args) => (await store.list(...args)).map(({ key }) => key);
    expect([await keys('a/'), await keys('c/')]).toEqual([['a/1/x', 'a/1/y', 'a/2', 'a/3/x'], []]);
    expect([await keys('a/', 'a/1/x'), await keys('a/', 'a/0/x')]).toEqual([
      ['a/1/y', 'a/2', 'a/3/x'],
      await keys('a/'),
    ]);
    expect(await store.list('ab/')).toEqual([{ key: 'ab/1', size: 4 }]);
    expect(await store.folders('a/')).toEqual(['a/1/', 'a/3/']);
  });
}
