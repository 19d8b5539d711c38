import { expect, test } from 'vitest';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import { claimStore, FORMAT_KEY } from '../../src/stores/format.js';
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
  await store.put(FORMAT_KEY, toJson({ version: 99, keyFingerprint: key.fingerprint }));
  await expect(claimStore(store, key)).rejects.toThrow('has format 99');
});

test('what is sealed opens only with its key and in its place', () => {
  const key = new SecretKey('secret');
  const sealed = key.seal('recipe', 'here');
  expect(key.open(sealed, 'here')).toBe('recipe');
  expect(() => key.open(sealed, 'there')).toThrow();
  expect(() => new SecretKey('other').open(sealed, 'here')).toThrow();
});
