import {
  closeSync,
  constants,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { MiB } from '../../base/units.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';

/** When a log passes this size, all but its beginning and its end is cut out. */
const LOG_BYTES_MAX = 4 * MiB;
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
    const tail = Buffer.alloc(TAIL_BYTES);
    readSync(this.#file, tail, 0, TAIL_BYTES, this.#size - TAIL_BYTES);
    const rest = Buffer.concat([Buffer.from(`\n[${this.#written - HEAD_BYTES - TAIL_BYTES} bytes cut]\n`), tail]);
    this.#size = HEAD_BYTES + writeSync(this.#file, rest, 0, rest.length, HEAD_BYTES);
    ftruncateSync(this.#file, this.#size);
  }
}

/** The end of a log as text, from the first whole character. Undefined if it cannot be read. */
export function tailOf(path: string, length: number): string | undefined {
  let file: number | undefined;
  try {
    const start = Math.max(0, statSync(path).size - length);
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const tail = Buffer.alloc(length);
    const bytes = tail.subarray(0, readSync(file, tail, 0, length, start));
    const first = start === 0 ? 0 : bytes.findIndex((byte) => byte >> 6 !== 0b10);
    return first < 0 ? '' : bytes.subarray(first).toString();
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
