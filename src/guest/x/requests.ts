/** The framing of what a little-endian client sends to an X server. */

import type { ByteReader } from '../../base/byte-reader.js';
import { MiB } from '../../base/units.js';

export const NO_OPERATION = 127;

/** The most that an X server takes. */
const REQUEST_BYTES_MAX = 16 * MiB;

/** A request over 256 KiB has 0 as its 16-bit length. A 32-bit length follows, which shifts all fields by 4 bytes. */
const isLong = (request: Buffer) => request.readUInt16LE(2) === 0;

function lengthOf(request: Buffer): number {
  return 4 * (isLong(request) ? request.readUInt32LE(4) : request.readUInt16LE(2));
}

/** The request with its fields at their usual offsets. */
export function fieldsOf(request: Buffer): Buffer {
  return isLong(request) ? request.subarray(4) : request;
}

export function* requestsIn(bytes: Buffer): Generator<Buffer> {
  for (let rest = bytes; rest.length > 0; ) {
    const length = Math.max(4, lengthOf(rest));
    yield rest.subarray(0, length);
    rest = rest.subarray(length);
  }
}

/** Rejects at the end of the stream, and for a length that no request has. */
export async function readRequest(reader: ByteReader): Promise<Buffer> {
  const start = await reader.read(4);
  const head = isLong(start) ? Buffer.concat([start, await reader.read(4)]) : start;
  const length = lengthOf(head);
  if (length < head.length || length > REQUEST_BYTES_MAX) throw new RangeError(`No X request has ${length} bytes.`);
  return Buffer.concat([head, ...(await reader.pieces(length - head.length))]);
}

/** A request of this many 4-byte words, with all its fields 0. */
export function blankRequest(major: number, minor: number, words: number): Buffer {
  const request = Buffer.alloc(4 * words);
  request.set([major, minor, words]);
  return request;
}
