/**
 * A Linux file name is any bytes, but a path here is a string. So each byte that is not part of valid UTF-8 is written
 * as the private-use character U+EF00 plus its value: 0xFF becomes U+EFFF. If a real name contains such a character,
 * its bytes are escaped in the same way.
 */
import { isUtf8 } from 'node:buffer';

const ESCAPE_BASE = 0xef00;
const ESCAPED = /([\uef80-\uefff])/;
const UTF8_LENGTHS = [1, 2, 3, 4];

export function decodeName(bytes: Buffer): string {
  const plain = bytes.toString();
  if (isUtf8(bytes) && !ESCAPED.test(plain)) return plain;
  let name = '';
  for (let at = 0; at < bytes.length; ) {
    const length = UTF8_LENGTHS.find((count) => isUtf8(bytes.subarray(at, at + count)));
    const character = length && bytes.toString('utf8', at, at + length);
    const isPlain = character && !ESCAPED.test(character);
    name += isPlain ? character : String.fromCharCode(ESCAPE_BASE + bytes.readUInt8(at));
    at += isPlain ? length : 1;
  }
  return name;
}

export function encodeName(name: string): Buffer {
  const pieces = name.split(ESCAPED);
  return Buffer.concat(
    pieces.map((piece, index) => (index % 2 ? Buffer.of(piece.charCodeAt(0) - ESCAPE_BASE) : Buffer.from(piece))),
  );
}

/** What `node:fs` takes for the path. */
export function onDisk(path: string): string | Buffer {
  return ESCAPED.test(path) ? encodeName(path) : path;
}
