import { filesize } from 'filesize';
import { KiB, SECOND_MS } from '../../src/base/units.js';
import { sizeOf } from '../../src/folders/local.js';
import { printable, terminalProgress } from './output.js';

/** Progress is not shown during this time, so a short transfer prints none. */
const SILENCE_MS = SECOND_MS / 2;
const REDRAW_MS = 100;

export function inUnits(bytes: number): string {
  return filesize(bytes, { standard: 'iec', round: 1, pad: bytes >= KiB });
}

export function copiedLine(verb: string, where: string, entries: { type: string; size: number }[]): string {
  const files = entries.filter(({ type }) => type !== 'directory');
  return `${verb} ${printable(where)}: ${files.length} ${files.length === 1 ? 'file' : 'files'}, ${inUnits(sizeOf(files))}.`;
}

/** Shows on stderr how far a transfer has got. */
export class Meter {
  totalBytes?: number;
  #bytes = 0;
  readonly #progress = terminalProgress();
  readonly #startedAt = performance.now();
  #drawnAt = this.#startedAt + SILENCE_MS;

  count(chunk: Uint8Array): void {
    this.reach(this.#bytes + chunk.length);
  }

  reach(bytes: number): void {
    this.#bytes = bytes;
    const now = performance.now();
    if (now - this.#drawnAt < REDRAW_MS) return;
    this.#drawnAt = now;
    const total = this.totalBytes;
    const share = total ? ` of ${inUnits(total)} (${Math.floor((100 * bytes) / total)}%)` : '';
    this.#progress.detail(`${inUnits(bytes)}${share}, ${inUnits((bytes * SECOND_MS) / (now - this.#startedAt))}/s`);
  }

  /** Clears the line when `work` ends. */
  static during<T>(work: (meter: Meter) => Promise<T>): Promise<T> {
    const meter = new Meter();
    return work(meter).finally(meter.#progress.done);
  }
}
