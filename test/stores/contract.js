import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';

/** What every object store must do. `openStore` resolves to an empty one. */
export function storeContract(openStore) {
  const bytes = (string) => Buffer.from(string);

  test('objects are written, read in ranges, overwritten and deleted', async () => {
    const store = await openStore();
    expect([await store.read('a/b'), await store.has('a/b')]).toEqual([undefined, false]);
    await store.put('a/b', bytes('old'));
    await store.put(
      'a/b',
      (async function* () {
        yield* [bytes('0123'), bytes('456')];
      })(),
    );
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

  test('a body that fails leaves the old object', async () => {
    const store = await openStore();
    await store.put('key', bytes('old'));
    async function* failing() {
      yield bytes('half');
      throw new Error('cut short');
    }
    await expect(store.put('key', failing())).rejects.toThrow('cut short');
    expect(await text(await store.read('key'))).toBe('old');
  });

  test('a listing is sorted, deep, and only of its prefix', async () => {
    const store = await openStore();
    for (const key of ['a/2', 'a/1/x', 'ab/1', 'b']) await store.put(key, bytes(''));
    expect([await store.list('a/'), await store.list('c/')]).toEqual([['a/1/x', 'a/2'], []]);
  });
}
