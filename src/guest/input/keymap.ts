import type { XConnection } from '../x/connection.js';

export interface Key {
  keycode: number;
  shifted: boolean;
  borrowed?: boolean;
}

/**
 * Finds the key for a keysym. A keysym that the layout lacks is mapped onto a spare keycode.
 *
 * An application looks a keycode up when it reads the event, not when the event was sent. So a spare keycode is never
 * given another meaning until `recycle` says that every event sent so far has been read.
 */
export class Keymap {
  /** Rises whenever a spare keycode gets a new meaning. */
  version = 0;
  readonly #x: XConnection;
  #layout = new Map<number, Key>();
  /** Spare keycodes with the keysym on each, least recently used first. */
  #spares = new Map<number, number>();
  readonly #unread = new Set<number>();

  constructor(x: XConnection) {
    this.#x = x;
  }

  /** Reads the server's layout, which any program may have changed. */
  async load(): Promise<void> {
    const { min_keycode: first, max_keycode: last } = this.#x.display;
    const rows = await this.#x.ask<number[][]>((done) =>
      this.#x.client.GetKeyboardMapping(first, last - first + 1, done),
    );
    const isSpare = (keycode: number, row: number[]) =>
      // Toolkits take the lowest keycode for "no key".
      keycode > first && (row.every((keysym) => keysym === 0) || this.#spares.get(keycode) === row[0]);
    const spares = new Map<number, number>();
    this.#layout = new Map();
    for (const [index, row] of rows.entries()) {
      const keycode = first + index;
      if (isSpare(keycode, row)) spares.set(keycode, row[0] ?? 0);
      else
        for (const [level, keysym] of row.slice(0, 2).entries()) this.#offer(keysym, { keycode, shifted: level > 0 });
    }
    this.#spares = spares;
  }

  /** Keys for the longest prefix of `keysyms` that the layout and the free spare keycodes can cover. */
  arrange(keysyms: number[], { allowShift }: { allowShift: boolean }): Key[] {
    const keys: Key[] = [];
    const taken = new Set(this.#unread);
    for (const keysym of keysyms) {
      const own = this.#layout.get(keysym);
      const key = own && (allowShift || !own.shifted) ? own : this.#borrow(keysym, taken);
      if (!key) break;
      keys.push(key);
    }
    return keys;
  }

  sent({ keycode, borrowed }: Key): void {
    if (borrowed) this.#unread.add(keycode);
  }

  recycle(): void {
    this.#unread.clear();
  }

  /** Sends the mappings of the spare keycodes again, for a keyboard that was detached while they changed. */
  repeatChanges(): void {
    for (const [keycode, keysym] of this.#spares)
      if (keysym !== 0) this.#x.client.ChangeKeyboardMapping(keycode, 2, [keysym, keysym]);
    this.version++;
  }

  #borrow(keysym: number, taken: Set<number>): Key | undefined {
    const spares = [...this.#spares];
    const spare = spares.find(([, held]) => held === keysym) ?? spares.find(([keycode]) => !taken.has(keycode));
    if (!spare) return undefined;
    const [keycode, held] = spare;
    if (held !== keysym) {
      // The same keysym on both levels keeps the server from pairing a letter with its other case.
      this.#x.client.ChangeKeyboardMapping(keycode, 2, [keysym, keysym]);
      this.version++;
    }
    this.#spares.delete(keycode);
    this.#spares.set(keycode, keysym);
    taken.add(keycode);
    return { keycode, shifted: false, borrowed: true };
  }

  /** The lowest keycode wins, so that a character comes from the main block and not from a media key. */
  #offer(keysym: number, key: Key): void {
    if (keysym !== 0 && !this.#layout.has(keysym)) this.#layout.set(keysym, key);
  }
}
