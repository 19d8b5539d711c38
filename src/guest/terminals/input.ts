import { delay, Mutex } from '../../base/async.js';
import type { Turn } from '../gate.js';
import { isEditingLines, type Pty } from '../processes/pty.js';

const FULL_POLL_MS = 5;

/** While the kernel edits lines, as it does for `cat`, it drops what follows a line's first 4,095 bytes. */
const LINE_BYTES_MAX = 4000;

/** In mid-line, Ctrl+D gives the program what has been typed so far, and is not passed on itself. */
const CONTROL_D = Uint8Array.of(4);

/** After Return, Ctrl+C, Ctrl+D, Ctrl+U, Ctrl+Z and Ctrl+\ the kernel's line is empty. */
const LINE_ENDS = new Set(Buffer.from('\r\n\x03\x04\x15\x1a\x1c'));

/** Types into a pseudo-terminal, in order and without loss. */
export class Input {
  readonly #pty: Pty;
  readonly #writeSome: (bytes: Uint8Array) => number;
  readonly #writes = new Mutex();
  #waiting = 0;
  #lineBytes = 0;

  /** `writeSome` returns how many bytes the terminal had room for. */
  constructor(pty: Pty, writeSome: (bytes: Uint8Array) => number) {
    this.#pty = pty;
    this.#writeSome = writeSome;
  }

  async write(bytes: Uint8Array, turn: Turn): Promise<void> {
    const rest = this.#waiting === 0 ? this.#tryWriting(bytes, turn) : bytes;
    if (rest.length === 0) return;
    this.#waiting++;
    await this.#writes.run(() => this.#writeAll(rest, turn)).finally(() => this.#waiting--);
  }

  async #writeAll(bytes: Uint8Array, turn: Turn): Promise<void> {
    for (let rest = bytes; rest.length > 0; ) {
      if (this.#lineBytes >= LINE_BYTES_MAX) {
        const isEdited = await isEditingLines(this.#pty);
        this.#lineBytes = 0;
        if (isEdited) {
          // A change of mode empties the kernel's line, and on an empty line Ctrl+D would end the input.
          await this.#writeAll(rest.subarray(0, 1), turn);
          rest = rest.subarray(1);
          if (this.#lineBytes > 0) await this.#writeAll(CONTROL_D, turn);
          continue;
        }
      }
      const { length } = rest;
      rest = this.#tryWriting(rest, turn);
      if (rest.length === length) await delay(FULL_POLL_MS, turn.signal);
    }
  }

  /** Returns what is left. */
  #tryWriting(bytes: Uint8Array, { guard }: Turn): Uint8Array {
    if (bytes.length === 0) return bytes;
    guard();
    const count = this.#writeSome(bytes.subarray(0, LINE_BYTES_MAX - this.#lineBytes));
    for (let at = 0; at < count; at++) this.#lineBytes = LINE_ENDS.has(bytes[at] ?? 0) ? 0 : this.#lineBytes + 1;
    return bytes.subarray(count);
  }
}
