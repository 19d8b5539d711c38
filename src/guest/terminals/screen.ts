/** What a terminal shows, kept by an emulator. */
import type { ITerminalAddon, Terminal } from '@xterm/headless';
import { TERMINAL_SCROLLBACK_LINES, TERMINAL_TEXT_CHARACTERS_MAX } from '../../protocol/limits.js';

export interface Size {
  cols: number;
  rows: number;
}

export class Screen {
  readonly #emulator: Terminal;
  readonly #serializer: { serialize(): string };

  private constructor(emulator: Terminal, serializer: { serialize(): string }) {
    this.#emulator = emulator;
    this.#serializer = serializer;
  }

  /** `answer` gets the emulator's replies to a program's questions, such as where the cursor is. */
  static async create(size: Size, answer: (text: string) => void): Promise<Screen> {
    // Most Computers never open a terminal, and so never pay for loading these.
    const [{ Terminal }, { SerializeAddon }, { Unicode11Addon }] = await Promise.all([
      import('@xterm/headless'),
      import('@xterm/addon-serialize'),
      import('@xterm/addon-unicode11'),
    ]);
    const emulator = new Terminal({
      ...size,
      scrollback: TERMINAL_SCROLLBACK_LINES,
      allowProposedApi: true,
      logLevel: 'off',
    });
    const serializer = new SerializeAddon();
    for (const addon of [serializer, new Unicode11Addon()]) emulator.loadAddon(addon as ITerminalAddon);
    emulator.unicode.activeVersion = '11';
    emulator.onData(answer);
    return new Screen(emulator, serializer);
  }

  get size(): Size {
    return { cols: this.#emulator.cols, rows: this.#emulator.rows };
  }

  /** In this mode, which full-screen programs turn on, the arrow keys send other bytes. */
  get isApplicationMode(): boolean {
    return this.#emulator.modes.applicationCursorKeysMode;
  }

  write(data: Uint8Array, onDrawn: () => void): void {
    this.#emulator.write(data, onDrawn);
  }

  /** Calls `look` when all that has been written so far is drawn, and nothing later is. */
  whenDrawn<T>(look: () => T): Promise<T> {
    return new Promise((resolve) => this.#emulator.write('', () => resolve(look())));
  }

  resize({ cols, rows }: Size): void {
    this.#emulator.resize(cols, rows);
  }

  /** The bytes that make another terminal show the same. */
  redraw(): Buffer {
    return Buffer.from(this.#serializer.serialize());
  }

  /** The rows, after up to `scrollback` that have scrolled off. `lines` joins the rows of a line that has wrapped. */
  read(scrollback: number): { screen: string; lines: string; cursor: { row: number; col: number } } {
    const buffer = this.#emulator.buffer.active;
    const first = Math.max(0, buffer.baseY - scrollback);
    const rows = Array.from({ length: buffer.length - first }, (_, index) => buffer.getLine(first + index));
    const texts = rows.map((row) => row?.translateToString(true) ?? '');
    const lines = texts.map((text, index) => (rows[index + 1]?.isWrapped ? text : `${text}\n`)).join('');
    const screen = texts
      .map((text) => text.trimEnd())
      .join('\n')
      .trimEnd();
    return {
      screen: screen.slice(-TERMINAL_TEXT_CHARACTERS_MAX).toWellFormed(),
      lines: lines.replace(/\n+$/, ''),
      cursor: { row: buffer.cursorY, col: buffer.cursorX },
    };
  }
}
