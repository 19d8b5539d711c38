/**
 * Reads `CryptoKey`s that a page cannot export. Chromium stores such a key in the clear, so the hidden page stores it in
 * a new bucket, and the guest finds it in that bucket's files.
 */
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { KiB, SECOND_MS } from '../../../base/units.js';
import { namesIn } from './profiles.js';

const BUCKETS = 'Default/WebStorage';

/** A file's time can be behind the clock by this much. */
const CLOCK_SLACK_MS = SECOND_MS;

/** LevelDB cuts its log into blocks, and begins each with a header. */
const LOG_BLOCK_BYTES = 32 * KiB;
const LOG_HEADER_BYTES = 7;

/** In Blink's serialisation, these begin a key, and a string of one byte a character. */
const KEY_TAG = '\\K';
const STRING_TAG = '"';

const RSA = 4;

/** By the kind of key, how many numbers describe its algorithm. An RSA key's last gives the length of its exponent. */
const NUMBERS_BY_KIND: Record<number, number> = { 1: 2, 2: 2, [RSA]: 4, 5: 3, 6: 1, 7: 2, 8: 2, 9: 2 };

/** By token, the bytes in base64 of each key that was found. `since` is a time before the bucket was made. */
export async function readSealedKeys(profile: string, tokens: string[], since: number): Promise<Map<string, string>> {
  const keys = new Map<string, string>();
  for (const bucket of await namesIn(join(profile, BUCKETS))) {
    for (const file of await filesIn(join(profile, BUCKETS, bucket), since).catch(() => [])) {
      for (const token of tokens) {
        const key = keyIn(file, token);
        if (key) keys.set(token, key.toString('base64'));
      }
    }
  }
  return keys;
}

async function filesIn(bucket: string, since: number): Promise<Buffer[]> {
  if ((await stat(bucket)).mtimeMs < since - CLOCK_SLACK_MS) return [];
  const directory = join(bucket, 'IndexedDB');
  const read = async (name: string) => {
    const bytes = await readFile(join(directory, name)).catch(() => Buffer.alloc(0));
    if (!name.endsWith('.log')) return bytes;
    const blocks: Buffer[] = [];
    for (let at = 0; at < bytes.length; at += LOG_BLOCK_BYTES)
      blocks.push(bytes.subarray(at + LOG_HEADER_BYTES, at + LOG_BLOCK_BYTES));
    return Buffer.concat(blocks);
  };
  return Promise.all((await readdir(directory, { recursive: true })).map(read));
}

/** The token must follow the key's bytes exactly, so a format that has changed gives no key and never a wrong one. */
function keyIn(file: Buffer, token: string): Buffer | undefined {
  const start = file.indexOf(token + KEY_TAG);
  if (start < 0) return undefined;
  let at = start + token.length + KEY_TAG.length;
  const varint = (): number => {
    const byte = file[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * varint();
  };
  const kind = varint();
  const numbers = Array.from({ length: NUMBERS_BY_KIND[kind] ?? 0 }, varint);
  if (kind === RSA) {
    at += numbers.at(-1) ?? 0;
    varint();
  }
  const [_usages, length] = [varint(), varint()];
  const after = STRING_TAG + String.fromCharCode(token.length) + token;
  const isWhole = file.toString('latin1', at + length, at + length + after.length) === after;
  return isWhole ? file.subarray(at, at + length) : undefined;
}
