import { createHash } from 'node:crypto';
import { z } from 'zod';
import { ComputerError } from '../protocol/errors.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';
import type { SecretKey } from './secret-key.js';

export const STORE_VERSION = 1;
export const FORMAT_KEY = 'format.json';

const format = z.object({ version: z.int(), keyFingerprint: z.string() });

/** Everything of one User is under this prefix. It is a hash, so that no id ever becomes part of a path. */
export function userPrefix(userId: string): string {
  return `users/${createHash('sha256').update(userId).digest('hex')}/`;
}

/** Marks an empty store as ours, and refuses one of a newer format or of another key. */
export async function claimStore(store: ObjectStore, key: SecretKey): Promise<void> {
  await store.create(FORMAT_KEY, toJson({ version: STORE_VERSION, keyFingerprint: key.fingerprint }));
  const found = await readJson(store, FORMAT_KEY, format);
  if (found?.version !== STORE_VERSION) {
    throw new ComputerError(
      'conflict',
      `The store has format ${found?.version}; this computerd knows ${STORE_VERSION}.`,
      {
        hint: 'Run the newer computerd that wrote it.',
      },
    );
  }
  if (found.keyFingerprint !== key.fingerprint) {
    throw new ComputerError('conflict', 'The secret key does not match the store.', {
      hint: 'Copy `secret-key` from the state directory of the daemon that wrote this store into this one.',
    });
  }
}
