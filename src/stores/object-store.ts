import type { z } from 'zod';
import { ComputerError } from '../protocol/errors.js';

export interface StoredObject {
  key: string;
  size: number;
}

export interface ByteRange {
  offset: number;
  length: number;
}

/**
 * Durable objects under keys such as `a/b/c`. A write that has resolved survives a crash, and nobody ever sees part of
 * an object. A fault of the store itself is `provider-unavailable`.
 */
export interface ObjectStore {
  /** Undefined if there is no such object. */
  read(key: string, range?: ByteRange): Promise<AsyncIterable<Uint8Array> | undefined>;
  has(key: string): Promise<boolean>;
  /** Writes or overwrites. */
  put(key: string, body: Uint8Array): Promise<void>;
  /**
   * Writes only if the key is free, and resolves to whether it did. If different bodies race for a key, exactly one
   * wins.
   */
  create(key: string, body: Uint8Array): Promise<boolean>;
  /**
   * The objects under `prefix`, which ends in a slash, sorted by key. With `after`, only those whose key is greater.
   * Folders are also read in key order: the listing of `snapshots/` is never older than the listing of `entries/`.
   */
  list(prefix: string, after?: string): Promise<StoredObject[]>;
  /** The prefixes one level below `prefix`. */
  folders(prefix: string): Promise<string[]>;
  /** Succeeds if there is no such object. */
  delete(key: string): Promise<void>;
  /**
   * Removes every remnant of deleted and overwritten objects under `prefix`, such as a bucket's old versions. Nothing
   * may be writing there.
   */
  scrub(prefix: string): Promise<void>;
  /**
   * How many more bytes of content fit, which is negative once the reserve has been broken into. Writes do not check it,
   * since deleting files and stopping Computers write records, and must work on a full disk.
   */
  room(): Promise<number>;
  /** Frees what was left by writes that a crash cut short. */
  sweep(): Promise<void>;
}

export function toJson(value: unknown): Uint8Array {
  return Buffer.from(`${JSON.stringify(value)}\n`);
}

export async function readWhole(store: ObjectStore, key: string, range?: ByteRange): Promise<Buffer | undefined> {
  const body = await store.read(key, range);
  if (!body) return undefined;
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks);
}

export async function readJson<Schema extends z.ZodType>(
  store: ObjectStore,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const body = await readWhole(store, key);
  if (!body) return undefined;
  try {
    return schema.parse(JSON.parse(body.toString()));
  } catch (cause) {
    throw damaged(key, cause);
  }
}

export function damaged(key: string, cause?: unknown): ComputerError {
  return new ComputerError('provider-failure', `The stored object ${key} is damaged or missing.`, {
    hint: 'Run `computerd store verify`.',
    cause,
  });
}
