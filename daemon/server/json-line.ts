import { randomUUID } from 'node:crypto';
import { KiB } from '../../src/base/units.js';
import { stringifyWith } from '../../src/protocol/framing.js';

/** A multiple of 3, so that only the last piece is padded. */
const PIECE_BYTES = 48 * KiB;

/** JSON and a line end, with bytes in base64. As strings, a large file would be in memory three times over. */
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
