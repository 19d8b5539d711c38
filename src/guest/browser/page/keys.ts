/** A `CryptoKey` as JSON. */
import { KEY_BUCKET } from '../logins/database-calls.js';
import { fromBase64, toBase64 } from './base64.js';
import { committed, resultOf } from './connections.js';

const FORMATS = { secret: 'raw', private: 'pkcs8', public: 'spki' } as const;

export type EncodedKey = Pick<CryptoKey, 'type' | 'extractable' | 'usages'> & { algorithm: Algorithm; bytes: string };

/** The keys that cannot be exported, each by the token that stands for its bytes. */
export type SealedKeys = Map<string, CryptoKey>;

interface StorageBuckets {
  open(name: string, options: { durability: 'strict' }): Promise<{ indexedDB: IDBFactory }>;
  delete(name: string): Promise<void>;
}

const buckets = () => (navigator as Navigator & { storageBuckets: StorageBuckets }).storageBuckets;

export async function encodeKey(key: CryptoKey, sealed: SealedKeys): Promise<EncodedKey> {
  const { type, extractable, usages, algorithm } = key;
  const bytes = extractable ? toBase64(await crypto.subtle.exportKey(FORMATS[type], key)) : crypto.randomUUID();
  if (!extractable) sealed.set(bytes, key);
  return { type, extractable, usages, algorithm, bytes };
}

export function decodeKey({ type, extractable, usages, algorithm, bytes }: EncodedKey): Promise<CryptoKey> {
  return crypto.subtle.importKey(FORMATS[type], fromBase64(bytes), algorithm, extractable, usages);
}

/** Has Chromium write the keys to a new file, each between two copies of its token. The guest reads them there. */
export async function writeKeys(sealed: SealedKeys): Promise<void> {
  await dropKeys();
  const request = (await buckets().open(KEY_BUCKET, { durability: 'strict' })).indexedDB.open(KEY_BUCKET);
  request.onupgradeneeded = () => request.result.createObjectStore(KEY_BUCKET);
  const transaction = (await resultOf(request)).transaction(KEY_BUCKET, 'readwrite');
  for (const [token, key] of sealed) transaction.objectStore(KEY_BUCKET).put([token, key, token], token);
  await committed(transaction);
}

export function dropKeys(): Promise<void> {
  return buckets().delete(KEY_BUCKET);
}
