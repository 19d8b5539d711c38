/**
 * Messages with bytes in them. A binary message is a 32-bit big-endian length, that many bytes of JSON, and then the
 * attachments. In the JSON, `{"$bytes": [offset, length]}` stands for a range of the attachments.
 */
import { ComputerError } from './errors.js';
import { MESSAGE_DEPTH_MAX } from './limits.js';

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Copies a JSON-like value. Where `replace` returns a value for an object, the copy has that value instead. */
function rewrite(value: unknown, replace: (object: object) => unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth > MESSAGE_DEPTH_MAX)
    throw new ComputerError('limit-exceeded', `The message is nested more than ${MESSAGE_DEPTH_MAX} deep.`);
  const replaced = replace(value);
  if (replaced !== undefined) return replaced;
  if (Array.isArray(value)) return value.map((item) => rewrite(item, replace, depth + 1));
  const copy: Record<string, unknown> = { ...value };
  for (const key in copy) if (typeof copy[key] === 'object') copy[key] = rewrite(copy[key], replace, depth + 1);
  return copy;
}

/** JSON text, with each byte array in `message` replaced by what `encode` makes of it. */
export function stringifyWith(message: unknown, encode: (bytes: Uint8Array) => unknown): string {
  return JSON.stringify(rewrite(message, (object) => (object instanceof Uint8Array ? encode(object) : undefined)));
}

function detach(message: unknown): { json: string; attachments: Uint8Array[]; size: number } {
  const attachments: Uint8Array[] = [];
  let size = 0;
  const json = stringifyWith(message, (bytes) => {
    attachments.push(bytes);
    size += bytes.length;
    return { $bytes: [size - bytes.length, bytes.length] };
  });
  return { json, attachments, size };
}

const newBytes = (size: number): Uint8Array => new Uint8Array(size);

function pack({ json, attachments, size }: ReturnType<typeof detach>, allocate = newBytes): Uint8Array {
  const head = encoder.encode(json);
  const packed = allocate(4 + head.length + size);
  new DataView(packed.buffer, packed.byteOffset).setUint32(0, head.length);
  let offset = 4;
  for (const part of [head, ...attachments]) {
    packed.set(part, offset);
    offset += part.length;
  }
  return packed;
}

export function encodeBinary(message: unknown): Uint8Array {
  return pack(detach(message));
}

/** Plain JSON text for a message without bytes, and a binary message otherwise. */
export function encodeMessage(message: unknown, allocate = newBytes): string | Uint8Array {
  const detached = detach(message);
  return detached.attachments.length === 0 ? detached.json : pack(detached, allocate);
}

/** The bytes in the result are views of `data`, not copies. */
export function decodeMessage(data: string | Uint8Array, valuesMax = Infinity): unknown {
  if (typeof data === 'string') return rewrite(parseJson(data, valuesMax), () => undefined);
  const end = data.length < 4 ? Infinity : 4 + new DataView(data.buffer, data.byteOffset).getUint32(0);
  if (end > data.length) throw malformed('is shorter than its length prefix says');
  // Ranges may not add up to more than was sent, or a small message could stand for a huge one.
  let unclaimed = data.length - end;
  return rewrite(parseJson(decoder.decode(data.subarray(4, end)), valuesMax), (object) => {
    if (!('$bytes' in object) || !Array.isArray(object.$bytes)) return undefined;
    const [offset, length]: unknown[] = object.$bytes;
    if (!isCount(offset) || !isCount(length) || length > unclaimed || end + offset + length > data.length) {
      throw malformed('names bytes that it does not hold');
    }
    unclaimed -= length;
    return data.subarray(end + offset, end + offset + length);
  });
}

/** Counts commas and opening brackets outside of strings, and builds nothing. */
function hasMoreValues(text: string, valuesMax: number): boolean {
  for (let at = 0, values = 0, inString = false; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if ((character === ',' || character === '[' || character === '{') && ++values > valuesMax) return true;
  }
  return false;
}

function parseJson(text: string, valuesMax: number): unknown {
  if (text.length > valuesMax && hasMoreValues(text, valuesMax))
    throw new ComputerError('limit-exceeded', `The message has more than ${valuesMax} values.`);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may hold a secret.
    throw malformed('is not valid JSON');
  }
}

function isCount(value: unknown): value is number {
  return typeof value === 'number' && Number.isSafeInteger(value) && value >= 0;
}

function malformed(problem: string): ComputerError {
  return new ComputerError('invalid-request', `The message ${problem}.`);
}
