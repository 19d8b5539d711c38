/** Looking at one path without following a link or blocking on a FIFO. */
import { createHash } from 'node:crypto';
import { type BigIntStats, constants, type Stats } from 'node:fs';
import { lstat, open, readlink } from 'node:fs/promises';
import { ignoring } from '../../protocol/errors.js';
import { KiB } from '../../protocol/limits.js';
import type { Content } from '../../wire/files.js';

const READ_BYTES = 256 * KiB;

/** File times advance in ticks of up to 10 ms, so a second change within one tick leaves them the same. */
const UNSETTLED_MS = 25;

export function statOf(path: string): Promise<BigIntStats | undefined> {
  return lstat(path, { bigint: true }).catch(ignoring('ENOENT', 'ENOTDIR'));
}

export function typeOf(stats: BigIntStats | Stats): Content['type'] | undefined {
  if (stats.isFile()) return 'file';
  if (stats.isDirectory()) return 'directory';
  return stats.isSymbolicLink() ? 'symlink' : undefined;
}

/** Changes with any change of the content. A directory's content is only its mode. */
export function fingerprintOf(stats: BigIntStats): string {
  return stats.isDirectory() ? `d${stats.mode}` : [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join(':');
}

export function stampOf(stats: BigIntStats): string | null {
  return !stats.isDirectory() && Date.now() - Number(stats.ctimeMs) < UNSETTLED_MS ? null : fingerprintOf(stats);
}

/** The first `size` bytes of a file, or a link's target. Stopping at `size` lets a file that keeps growing be stored. */
export async function* bytesOf(path: string, type: Content['type'] | undefined, size: number): AsyncGenerator<Buffer> {
  if (type === 'symlink') yield await readlink(path, 'buffer');
  if (type !== 'file') return;
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    for (let offset = 0; offset < size; ) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(READ_BYTES, size - offset)));
      if (bytesRead === 0) return;
      offset += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

export async function contentOf(path: string, stats: BigIntStats): Promise<Content> {
  const type = typeOf(stats);
  if (!type) throw new Error('it is not a file, a directory or a link');
  const hash = createHash('sha256');
  let size = 0;
  for await (const chunk of bytesOf(path, type, Number(stats.size))) {
    hash.update(chunk);
    size += chunk.length;
  }
  // A directory that its owner could not write could not be filled on a restore.
  const mode = (Number(stats.mode) & 0o777) | (type === 'directory' ? 0o700 : 0);
  return { type, hash: hash.digest('hex'), size, mode };
}
