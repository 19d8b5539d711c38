import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { MiB } from '../../base/units.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { LogPart } from '../../wire/processes.js';

/** When a log passes this size, all but its beginning and its end is cut out. */
export const LOG_BYTES_MAX = 4 * MiB;
const HEAD_BYTES = MiB;
const TAIL_BYTES = MiB;

/** A background process's output, in a file of bounded size. */
export class Log {
  readonly #path: string;
  readonly #file: number;
  #size = 0;
  #written = 0;

  /** The file has a temporary name until `publish`, so that a failed launch leaves the last run's log alone. */
  constructor(path: string) {
    this.#path = path;
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.#file = openSync(`${path}.new`, 'w+');
    } catch (error) {
      throw new ComputerError(
        'provider-failure',
        `Nothing was launched: ${path} cannot be written (${codeOf(error)}).`,
      );
    }
  }

  publish(): void {
    try {
      renameSync(`${this.#path}.new`, this.#path);
    } catch {
      // The process is already running. Tracking it without a log is better than not tracking it.
    }
  }

  append(data: Buffer): void {
    this.#written += data.length;
    try {
      this.#size += writeSync(this.#file, data, 0, data.length, this.#size);
      if (this.#size > LOG_BYTES_MAX) this.#cutMiddle();
    } catch {
      // On a full disk the output is lost, and the process goes on.
    }
  }

  close(): void {
    closeSync(this.#file);
  }

  #cutMiddle(): void {
    const tail = readAt(this.#file, this.#size - TAIL_BYTES, TAIL_BYTES);
    const rest = Buffer.concat([Buffer.from(`\n[${this.#written - HEAD_BYTES - TAIL_BYTES} bytes cut]\n`), tail]);
    this.#size = HEAD_BYTES + writeSync(this.#file, rest, 0, rest.length, HEAD_BYTES);
    ftruncateSync(this.#file, this.#size);
  }
}

const CUT_NOTE = /^\n\[(\d+) bytes cut\]\n/;
const CUT_NOTE_BYTES_MAX = 64;

/**
 * The last `bytesMax` of what was printed from the position `since` on, in whole characters. Positions count all that was
 * printed, cut or not. While the log `isGrowing`, half a character at its end stays in the `decoder`. Undefined if the
 * log cannot be read.
 */
export function readLog(
  path: string,
  bytesMax: number,
  { since = 0, isGrowing = false, decoder = new StringDecoder() } = {},
): LogPart | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const { size } = fstatSync(file);
    const [note = '', cutBytes = 0] = CUT_NOTE.exec(readAt(file, HEAD_BYTES, CUT_NOTE_BYTES_MAX).toString()) ?? [];
    const printed = size - note.length + Number(cutBytes);
    // For a position in the part that was cut, the reading begins at the note.
    const from = since <= HEAD_BYTES ? since : Math.max(HEAD_BYTES, size - (printed - since));
    const length = Math.min(bytesMax, Math.max(0, size - from));
    const bytes = readAt(file, size - length, length);
    const first = length === size ? 0 : bytes.findIndex((byte) => byte >> 6 !== 0b10);
    const text = first < 0 ? '' : decoder.write(bytes.subarray(first));
    const start = printed - length + Math.max(first, 0);
    if (!isGrowing) return { text: text + decoder.end(), start, end: printed };
    const isUnfinished = new StringDecoder().end(bytes.subarray(-4)).endsWith('\ufffd') && !text.endsWith('\ufffd');
    const heldBytes = isUnfinished && first >= 0 ? length - bytes.findLastIndex((byte) => byte >> 6 === 0b11) : 0;
    return { text, start, end: printed - heldBytes };
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function readAt(file: number, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  return bytes.subarray(0, readSync(file, bytes, 0, length, position));
}
