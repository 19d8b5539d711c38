import { randomUUID } from 'node:crypto';
import { KiB } from '../../src/base/units.js';
import { stringifyWith } from '../../src/protocol/framing.js';

/** A multiple of 3, so that only the last piece gets base64 padding. */
const PIECE_BYTES = 48 * KiB;

/**
 * Encodes one line of JSON, with bytes as base64. Building it from strings would hold a large file in memory three
 * times.
 */
export function jsonLine(body: unknown): Buffer {
  const attachments: Uint8Array[] = [];
  const mark = randomUUID();
  const texts = `${stringifyWith(body, (bytes) => attachments.push(bytes) && mark)}\n`.split(mark);
  const sizes = [
    ...texts.map((text) => Buffer.byteLength(text)),
    ...attachments.map(({ length }) => 4 * Math.ceil(length / 3)),
  ];
  const line = Buffer.alloc(sizes.reduce((sum, size) => sum + size));
  let filled = 0;
  for (const [index, text] of texts.entries()) {
    filled += line.write(text, filled);
    const { buffer, byteOffset, length } = attachments[index] ?? new Uint8Array();
    const bytes = Buffer.from(buffer, byteOffset, length);
    for (let at = 0; at < length; at += PIECE_BYTES)
      filled += line.write(bytes.toString('base64', at, at + PIECE_BYTES), filled, 'latin1');
  }
  return line;
}
