/**
 * A blob is the object that holds chunks. It consists of frames, a table of what they hold, and the table's length. Each
 * frame is compressed and encrypted on its own, and has one large chunk or several small ones.
 */
import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { ByteReader } from '../base/byte-reader.js';
import { KiB } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import { damaged, readWhole } from '../stores/object-store.js';
import type { Vault } from './vault.js';

/** A frame is closed once it has this much. Larger frames compress better, but a read must decode a whole frame. */
const FRAME_BYTES = 64 * KiB;

const LENGTH_BYTES = 4;

/** The end of a blob is read in one request of this size, which nearly always covers the table. */
const TABLE_GUESS_BYTES = 32 * KiB;

/** For each frame, its stored length, and the hash and size of each chunk in it. */
export const blobTable = z.array(z.tuple([z.int(), z.array(z.tuple([z.string(), z.int()]))]));
export type BlobTable = z.infer<typeof blobTable>;

export interface Blob {
  /** It has a random part and is never reused, so a delayed deletion cannot hit bytes that were stored later. */
  key: string;
  frames: Frame[];
}

export interface Frame {
  blob: Blob;
  index: number;
  offset: number;
  length: number;
  places: Place[];
}

/** Where a chunk is, as `size` bytes at `offset` of the decoded frame. */
export interface Place {
  hash: string;
  size: number;
  frame: Frame;
  offset: number;
  /** An older place of the same chunk. */
  next?: Place;
}

export function blobsPrefix({ prefix }: Vault): string {
  return `${prefix}content/blobs/`;
}

export function blobFrom(key: string, table: BlobTable): Blob {
  const blob: Blob = { key, frames: [] };
  let offset = 0;
  for (const [index, [length, chunks]] of table.entries()) {
    const frame: Frame = { blob, index, offset, length, places: [] };
    let end = 0;
    frame.places = chunks.map(([hash, size]) => {
      end += size;
      return { hash, size, frame, offset: end - size, next: undefined };
    });
    blob.frames.push(frame);
    offset += length;
  }
  return blob;
}

export function tableOf({ frames }: Blob): BlobTable {
  return frames.map(({ length, places }) => [length, places.map(({ hash, size }) => [hash, size])]);
}

export function placesIn({ frames }: Blob): Place[] {
  return frames.flatMap(({ places }) => places);
}

export class BlobBuilder {
  readonly key: string;
  /** The size of its chunks before compression. */
  bytes = 0;
  readonly #vault: Vault;
  readonly #table: BlobTable = [];
  readonly #sealed: Uint8Array[] = [];
  #open = new Map<string, Uint8Array>();
  #openBytes = 0;

  constructor(vault: Vault) {
    this.#vault = vault;
    this.key = blobsPrefix(vault) + randomBytes(16).toString('hex');
  }

  /** The caller may reuse `bytes` afterwards. */
  add(hash: string, bytes: Uint8Array): void {
    this.bytes += bytes.length;
    this.#openBytes += bytes.length;
    const isFull = this.#openBytes >= FRAME_BYTES;
    this.#open.set(hash, isFull ? bytes : Buffer.from(bytes));
    if (isFull) this.#closeFrame();
  }

  finish(): { blob: Blob; body: Buffer } {
    if (this.#open.size > 0) this.#closeFrame();
    const table = this.#vault.sealJson(this.#table, this.key);
    const length = Buffer.alloc(LENGTH_BYTES);
    length.writeUInt32BE(table.length);
    return { blob: blobFrom(this.key, this.#table), body: Buffer.concat([...this.#sealed, table, length]) };
  }

  #closeFrame(): void {
    const chunks = [...this.#open.values()];
    const plain = chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks);
    const sealed = this.#vault.seal(plain, this.key, this.#table.length);
    this.#table.push([sealed.length, [...this.#open].map(([hash, { length }]) => [hash, length])]);
    this.#sealed.push(sealed);
    [this.#open, this.#openBytes] = [new Map(), 0];
  }
}

/** Undefined if the blob is gone. */
export async function readTable(vault: Vault, key: string, size: number): Promise<BlobTable | undefined> {
  const last = (count: number) => readWhole(vault.store, key, { offset: Math.max(0, size - count), length: count });
  let end = await last(TABLE_GUESS_BYTES);
  if (!end) return undefined;
  if (end.length < LENGTH_BYTES) throw damaged(key);
  const length = end.readUInt32BE(end.length - LENGTH_BYTES) + LENGTH_BYTES;
  if (length > end.length) end = await last(length);
  return end && vault.openJson(blobTable, end.subarray(-length, -LENGTH_BYTES), key);
}

/**
 * Reads places of one blob, which must be in the order of their frames, with one request. It yields an error for each
 * place in a damaged frame. The bytes are views of the decoded frame.
 */
export async function* readPlaces(vault: Vault, places: Place[]): AsyncGenerator<[Place, Uint8Array | ComputerError]> {
  const [first, last] = [places[0]?.frame, places.at(-1)?.frame];
  if (!first || !last) return;
  const { key } = first.blob;
  const body = await vault.store.read(key, { offset: first.offset, length: last.offset + last.length - first.offset });
  const reader = body && new ByteReader(body);
  const decode = async ({ offset, length, index }: Frame) => {
    if (!reader) return lost(key, 'has lost');
    await reader.pieces(offset - first.offset - reader.position);
    const sealed = await reader.read(length);
    try {
      return vault.open(sealed, key, index);
    } catch {
      return lost(key, 'has damaged');
    }
  };
  try {
    let current: { frame: Frame; bytes: Buffer | ComputerError } | undefined;
    for (const place of places) {
      if (current?.frame !== place.frame) current = { frame: place.frame, bytes: await decode(place.frame) };
      const { bytes } = current;
      yield [place, bytes instanceof Error ? bytes : bytes.subarray(place.offset, place.offset + place.size)];
    }
  } finally {
    await reader?.close();
  }
}

/** Names the stored object that an error is about. */
export class LostContent extends ComputerError {
  constructor(
    readonly key: string,
    message: string,
  ) {
    super('provider-failure', message, { hint: 'Run `computerd store verify`.' });
  }
}

function lost(key: string, how: string): LostContent {
  return new LostContent(key, `The store ${how} the blob ${key}.`);
}
