import { expect, test } from 'vitest';
import { State } from '../../src/state/state.js';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import { attachStore, FORMAT_KEY } from '../../src/stores/format.js';
import { toJson } from '../../src/stores/object-store.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { scratchDirectory } from '../support/scratch.js';
import { storeContract } from './contract.js';

const openStore = () => DiskStore.open(scratchDirectory());

storeContract(openStore);

test.for(['../x', '/x', 'a/../../x', '.staging/x'])('%s is not a key', async (key) => {
  await expect((await openStore()).has(key)).rejects.toThrow('is not a store key');
});

test('a store of a newer format is refused', async () => {
  const [store, key] = [await openStore(), new SecretKey('secret')];
  await store.put(FORMAT_KEY, toJson({ version: 99, id: 'x', keyFingerprint: key.fingerprint }));
  await expect(attachStore(store, key, new State(':memory:'))).rejects.toThrow('has format 99');
});

test('what is sealed opens only with its key and in its place', () => {
  const key = new SecretKey('secret');
  const sealed = key.seal(Buffer.from('recipe'), 'here');
  expect(key.open(sealed, 'here').toString()).toBe('recipe');
  expect(() => key.open(sealed, 'there')).toThrow();
  expect(() => new SecretKey('other').open(sealed, 'here')).toThrow();
});

test('a state that has used one store refuses an empty one and any other', async () => {
  const [used, empty, other] = [await openStore(), await openStore(), await openStore()];
  const [key, state] = [new SecretKey('secret'), new State(':memory:')];
  await attachStore(used, key, state);
  await attachStore(other, key, new State(':memory:'));
  await expect(attachStore(empty, key, state)).rejects.toThrow('The store is empty');
  expect(await empty.has(FORMAT_KEY)).toBe(false);
  await expect(attachStore(other, key, state)).rejects.toThrow('another one');
  await attachStore(used, key, state);
});
