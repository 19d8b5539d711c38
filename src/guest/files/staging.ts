/** Files are first written here, outside the roots but on their volume, so that half a file is never seen or synced. */
import { execFile } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { closeSync, fchmodSync, fdatasync, lutimesSync, openSync, symlinkSync, writeSync, writev } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ByteReader } from '../../base/byte-reader.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import { ignoring } from '../../protocol/errors.js';
import type { Content, Replacement } from '../../wire/files.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { onDisk } from '../../wire/names.js';
import { READ_BYTES, UNSETTLED_MS } from './inspect.js';

export const STAGING = `${HOME}/${OWN_DIRECTORY}/staging`;

/** With more paths than this, the whole volume is flushed. That waits for the disk once, and not once per path. */
const SEPARATE_FLUSHES_MAX = 16;

const WRITE_BYTES = MiB;

/** A large file is flushed as it arrives, so that the disk works meanwhile. */
const FLUSH_BYTES = 64 * MiB;

/** Half a microsecond. Node rounds a time down, and a number of seconds may be a little less than was meant. */
const ROUNDING_MS = 0.0005;

type Times = Pick<Replacement, 'modifiedAtMs' | 'writtenAtMs'>;

const writeLater = promisify(writev);
const flushLater = promisify(fdatasync);
const run = promisify(execFile);

export async function flush(paths: string[]): Promise<void> {
  if (paths.length > SEPARATE_FLUSHES_MAX) return void (await run('/bin/sync', ['--file-system', STAGING]));
  const flushOne = async (path: string) => {
    // A directory may have been removed meanwhile. Flushing its parent covers that.
    const handle = await open(onDisk(path)).catch(ignoring('ENOENT', 'ENOTDIR'));
    await handle?.sync().finally(() => handle.close());
  };
  await Promise.all(paths.map(flushOne));
}

export function stagingPath(): string {
  return join(STAGING, randomUUID());
}

/** Writes the next bytes of the upload to `path`. */
export async function stage(path: string, content: Content, upload: ByteReader, times: Times = {}): Promise<void> {
  const hash = createHash('sha256');
  if (content.type === 'symlink') {
    const target = await upload.read(content.size);
    hash.update(target);
    symlinkSync(target, onDisk(path));
  } else {
    const file = openSync(onDisk(path), 'wx', 0o600);
    let writing: Promise<unknown> = Promise.resolve();
    let flushing = writing;
    try {
      for (let left = content.size; left > 0; left -= WRITE_BYTES) {
        const pieces = await upload.pieces(Math.min(left, WRITE_BYTES));
        for (const piece of pieces) hash.update(piece);
        await writing;
        writing = writeAll(file, pieces, { atOnce: content.size <= READ_BYTES });
        // `writing` and `flushing` are awaited later. Until then, a failure must not be an unhandled rejection.
        writing.catch(() => {});
        if ((content.size - left) % FLUSH_BYTES !== FLUSH_BYTES - WRITE_BYTES) continue;
        flushing = flushing.then(() => flushLater(file));
        flushing.catch(() => {});
      }
      await Promise.all([writing, flushing]);
      fchmodSync(file, content.mode);
    } finally {
      await Promise.allSettled([writing, flushing]);
      closeSync(file);
    }
  }
  if (hash.digest('hex') !== content.hash) throw new Error('the stored bytes do not match their hash');
  const time = timeOf(times);
  lutimesSync(onDisk(path), time, time);
}

/** The time is never the present, so that any later write changes the file's stamp, however soon that write comes. */
function timeOf({ modifiedAtMs, writtenAtMs = Infinity }: Times): number | Date {
  const past = Date.now() - UNSETTLED_MS;
  const isKept = modifiedAtMs !== undefined && (modifiedAtMs < past || modifiedAtMs > past + SECOND_MS);
  const timeMs = isKept ? modifiedAtMs : Math.min(modifiedAtMs ?? writtenAtMs, past);
  // Node takes a negative number for the present.
  return timeMs < 0 ? new Date(timeMs) : (timeMs + ROUNDING_MS) / SECOND_MS;
}

async function writeAll(file: number, pieces: Uint8Array[], { atOnce }: { atOnce: boolean }): Promise<void> {
  let written = atOnce ? 0 : (await writeLater(file, pieces)).bytesWritten;
  // A full disk first shows as a short write. Only the next write fails with the reason.
  for (const piece of pieces) {
    while (written < piece.length) written += writeSync(file, piece, written);
    written -= piece.length;
  }
}
