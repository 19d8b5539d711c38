import { createHash, randomUUID } from 'node:crypto';
import * as z from 'zod';
import { ComputerError } from '../protocol/errors.js';
import type { State } from '../state/state.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';
import type { SecretKey } from './secret-key.js';

export const STORE_VERSION = 2;
export const FORMAT_KEY = 'format.json';

export const PURGES_PREFIX = 'purges/';

const format = z.object({ version: z.int(), id: z.string(), keyFingerprint: z.string() });
type Format = z.infer<typeof format>;

/** The store names a User by this, so that no id ever becomes part of a path. */
export function userHash(userId: string): string {
  return createHash('sha256').update(userId).digest('hex');
}

/** Everything of one User is under this prefix. */
export function userPrefix(userId: string): string {
  return `users/${userHash(userId)}/`;
}

/**
 * The prefix of the roots and logins of the User's own Computer, or of a fork's copies. The daemon generates fork ids,
 * so they are safe in a path.
 */
export function spacePrefix(userId: string, forkId?: string): string {
  return forkId === undefined ? userPrefix(userId) : `${userPrefix(userId)}forks/${forkId}/`;
}

/** A number as part of a key, so that keys sort as their numbers do. */
export function numbered(number: number): string {
  return String(number).padStart(12, '0');
}

export function numberOf(key: string): number {
  return Number(/(\d+)\.\w+$/.exec(key)?.[1]);
}

/**
 * Journals depend on writes that fail if their key exists. Some stores accept that condition but ignore it, so it is
 * tested.
 */
async function requireConditionalWrites(store: ObjectStore): Promise<void> {
  const key = `probes/${randomUUID()}`;
  const honoured = (await store.create(key, toJson(1))) && !(await store.create(key, toJson(2)));
  await store.delete(key);
  if (honoured) return;
  throw new ComputerError('capability-unavailable', 'The store ignores conditional writes, so it could lose files.', {
    hint: 'Use a store that honours `If-None-Match: *` on PUT.',
  });
}

export function readFormat(store: ObjectStore): Promise<Format | undefined> {
  return readJson(store, FORMAT_KEY, format);
}

/** An older format passes, and must be migrated before the store is used. */
export function requireReadable(found: Format | undefined, key: SecretKey): asserts found is Format {
  if (!found || found.version > STORE_VERSION) {
    throw new ComputerError(
      'conflict',
      `The store has format ${found?.version}; this computerd knows ${STORE_VERSION}.`,
      { hint: 'Run the newer computerd that wrote it.' },
    );
  }
  if (found.keyFingerprint !== key.fingerprint) {
    throw new ComputerError('conflict', 'The secret key does not match the store.', {
      hint: 'Copy `secret-key` from the state directory of the daemon that wrote this store into this one.',
    });
  }
}

/**
 * Initialises an empty store. Refuses a store that has a newer format version, was written with another secret key, or
 * is not the store that the state was used with.
 */
export async function attachStore(store: ObjectStore, key: SecretKey, state: State): Promise<void> {
  await requireConditionalWrites(store);
  const [known] = state.all<{ id: string }>('SELECT id FROM store');
  if (!known)
    await store.create(
      FORMAT_KEY,
      toJson({ version: STORE_VERSION, id: randomUUID(), keyFingerprint: key.fingerprint }),
    );
  const found = await readFormat(store);
  if (known && known.id !== found?.id) {
    throw new ComputerError(
      'conflict',
      `The store is ${found ? 'another one than this daemon has used' : 'empty, but this daemon has used one before'}.`,
      {
        hint: 'Check `store` in the configuration, and that its disk is mounted. To change stores on purpose, copy the old one or remove state.db.',
      },
    );
  }
  requireReadable(found, key);
  if (known) return;
  // A new state holds no data of Users who were purged earlier, so it starts at the end of the purge log.
  const lastPurge = (await store.list(PURGES_PREFIX)).at(-1);
  state.run('INSERT INTO store VALUES (?, ?)', found.id, lastPurge ? numberOf(lastPurge.key) : 0);
}
