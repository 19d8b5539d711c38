import { buffer } from 'node:stream/consumers';
import type { z } from 'zod';
import { ComputerError } from '../protocol/errors.js';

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
  /** Writes or overwrites. If `body` throws, nothing is written and its error is passed on. */
  put(key: string, body: Uint8Array | AsyncIterable<Uint8Array>): Promise<void>;
  /** Writes only if the key is free, and resolves to whether it did. Of racing calls exactly one wins. */
  create(key: string, body: Uint8Array): Promise<boolean>;
  /** The sorted keys under `prefix`, which ends in a slash. */
  list(prefix: string): Promise<string[]>;
  /** Succeeds if there is no such object. */
  delete(key: string): Promise<void>;
}

export function toJson(value: unknown): Uint8Array {
  return Buffer.from(`${JSON.stringify(value)}\n`);
}

export async function readJson<Schema extends z.ZodType>(
  store: ObjectStore,
  key: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const body = await store.read(key);
  if (!body) return undefined;
  const text = (await buffer(body)).toString();
  try {
    return schema.parse(JSON.parse(text));
  } catch (cause) {
    throw new ComputerError('provider-failure', `The stored object ${key} is damaged.`, { cause });
  }
}
