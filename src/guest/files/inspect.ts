/** Inspects one path without following a symlink or blocking on a FIFO. */
import { createHash } from 'node:crypto';
import {
  type BigIntStats,
  closeSync,
  constants,
  lstatSync,
  openSync,
  read,
  readlinkSync,
  readSync,
  type Stats,
} from 'node:fs';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { KiB } from '../../base/units.js';
import { codeOf, ignoring, messageOf } from '../../protocol/errors.js';
import { UNCUT_BYTES_MAX } from '../../wire/cutting.js';
import type { Content, Obstacle } from '../../wire/files.js';
import type { Has } from '../../wire/groups.js';
import { onDisk } from '../../wire/names.js';
import { hashAndCut } from './cuts.js';

export const READ_BYTES = 256 * KiB;

/** File times advance in ticks of up to 10 ms, so a second change within one tick leaves them the same. */
export const UNSETTLED_MS = 25;

/** Synchronous calls are several times cheaper than asynchronous ones. Yielding this often keeps input responsive. */
const TURN_MS = 1;

const readLater = promisify(read);
let turnBegan = 0;

/** To be awaited between pieces of synchronous work. */
export async function takeTurns(): Promise<void> {
  if (performance.now() - turnBegan < TURN_MS) return;
  await yieldTurn();
  turnBegan = performance.now();
}

export function statOf(path: string): BigIntStats | undefined {
  try {
    return lstatSync(onDisk(path), { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    return ignoring('ENOTDIR')(error);
  }
}

/** Like `statOf`, but a path that cannot be inspected counts as absent. */
export function peek(path: string): BigIntStats | undefined {
  try {
    return statOf(path);
  } catch {
    return undefined;
  }
}

export function presenceIn(directory: string): Has {
  return (path) => peek(`${directory}/${path}`) !== undefined;
}

export function typeOf(stats: BigIntStats | Stats): Content['type'] | undefined {
  if (stats.isFile()) return 'file';
  if (stats.isDirectory()) return 'directory';
  return stats.isSymbolicLink() ? 'symlink' : undefined;
}

export function modeOf(stats: BigIntStats): number {
  return Number(stats.mode) & 0o777;
}

/** To the microsecond, which is as exactly as Node can set it. */
export function modifiedAtMsOf(stats: BigIntStats): number {
  return Number(stats.mtimeNs / 1000n) / 1000;
}

/** Changes whenever the content does. For a directory, only the mode counts as content. */
export function fingerprintOf(stats: BigIntStats): string {
  return stats.isDirectory() ? `d${stats.mode}` : [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(':');
}

export function stampOf(stats: BigIntStats, asOf = Date.now()): string | null {
  return !stats.isDirectory() && asOf - Number(stats.ctimeMs) < UNSETTLED_MS ? null : fingerprintOf(stats);
}

export function unreadable(path: string, error: unknown): Obstacle[] {
  const code = codeOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR') return [];
  return [{ path, reason: 'failed', detail: `it cannot be read (${code ?? messageOf(error)})`.slice(0, 256) }];
}

/**
 * `size` bytes of a file from `start`, or a link's target. Stopping at `size` lets a file that keeps growing be stored.
 * The buffer is reused, so each chunk is valid only until the next is requested.
 */
export async function* bytesOf(
  path: string,
  type: Content['type'] | undefined,
  size: number,
  start = 0,
): AsyncGenerator<Buffer> {
  if (type === 'symlink') yield readlinkSync(onDisk(path), 'buffer').subarray(0, size);
  if (type !== 'file') return;
  const file = openSync(onDisk(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, size));
    for (let offset = 0; offset < size; ) {
      const length = Math.min(buffer.length, size - offset);
      const count =
        size <= READ_BYTES
          ? readSync(file, buffer, 0, length, start + offset)
          : (await readLater(file, buffer, 0, length, start + offset)).bytesRead;
      if (count === 0) return;
      offset += count;
      yield buffer.subarray(0, count);
    }
  } finally {
    closeSync(file);
  }
}

export async function contentOf(path: string, stats: BigIntStats, signal: AbortSignal): Promise<Content> {
  const type = typeOf(stats);
  if (!type) throw new Error('it is not a file, a directory or a link');
  if (type === 'file' && stats.size > UNCUT_BYTES_MAX)
    return { type, ...(await hashAndCut(bytesOf(path, type, Number(stats.size)), signal)), mode: modeOf(stats) };
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of bytesOf(path, type, Number(stats.size))) {
    signal.throwIfAborted();
    hash.update(chunk);
    size += chunk.length;
  }
  return { type, hash: hash.digest('hex'), size, mode: modeOf(stats) };
}
