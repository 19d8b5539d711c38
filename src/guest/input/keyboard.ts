import { ComputerError } from '../../protocol/errors.js';
import type { Turn } from '../gate.js';
import type { XConnection } from '../x/connection.js';
import type { Devices } from './devices.js';
import { type Key, Keymap } from './keymap.js';
import { caughtUp } from './reader.js';

/** Typing waits for the application after this many keys, so that stopping it takes effect at once. */
const KEYS_IN_FLIGHT_MAX = 32;

const SHIFT_KEYSYM = 0xffe1;
const CAPS_LOCK_KEYSYM = 0xffe5;
const CAPS_LOCK_MASK = 2;

/** Presses keys by keysym, no faster than the application reads them. */
export class Keyboard {
  readonly #x: XConnection;
  readonly #devices: Devices;
  readonly #keymap: Keymap;
  /** Windows that may have unread key events. */
  readonly #recipients = new Set<number>();
  #sent = 0;
  #read = 0;

  constructor(x: XConnection, devices: Devices) {
    this.#x = x;
    this.#devices = devices;
    this.#keymap = new Keymap(x);
  }

  async type(keysyms: number[], turn: Turn, onTyped: () => void): Promise<void> {
    const [{ keyMask }] = await Promise.all([this.#x.pointer(), this.#prepare()]);
    const shift = await this.#find(SHIFT_KEYSYM, turn);
    const capsLock = keyMask & CAPS_LOCK_MASK ? await this.#find(CAPS_LOCK_KEYSYM, turn) : undefined;
    if (capsLock) this.#tap([capsLock], turn);
    for (const keysym of keysyms) {
      await this.#pace(turn);
      const key = await this.#find(keysym, turn, true);
      this.#tap(key.shifted ? [shift, key] : [key], turn);
      onTyped();
    }
    if (capsLock) this.#tap([capsLock], turn);
  }

  /** Holds exactly these keys, with no added Shift, while `during` runs. */
  async hold(keysyms: number[], turn: Turn, during: () => Promise<void>): Promise<void> {
    if (keysyms.length === 0) return during();
    await this.#prepare();
    await this.#pace(turn);
    const keys: Key[] = [];
    for (const keysym of keysyms) keys.push(await this.#find(keysym, turn));
    this.#press(keys, turn);
    await during();
    this.#release(keys);
  }

  /** Resolves to whether every key sent so far has been read. */
  async drain(signal?: AbortSignal): Promise<boolean> {
    const sent = this.#sent;
    if (sent === this.#read) return true;
    const focus = await this.#x.focus();
    const windows = [...this.#recipients.add(focus)];
    const answers = await Promise.all(windows.map((window) => caughtUp(this.#x, window, signal)));
    if (sent === this.#sent) {
      // A window that hangs is given up on, or it would block typing into the others for ever.
      this.#recipients.clear();
      this.#recipients.add(focus);
      this.#read = sent;
      this.#keymap.recycle();
    }
    return answers[windows.indexOf(focus)] === true;
  }

  async #prepare(): Promise<void> {
    const [focus] = await Promise.all([this.#x.focus(), this.#keymap.load()]);
    this.#recipients.add(focus);
  }

  async #pace(turn: Turn): Promise<void> {
    if (this.#sent - this.#read >= KEYS_IN_FLIGHT_MAX) await this.#catchUp(turn);
  }

  async #catchUp({ signal }: Turn): Promise<void> {
    if (await this.drain(signal)) return;
    throw new ComputerError('timeout', 'The application with the focus has stopped reading its input.');
  }

  async #find(keysym: number, turn: Turn, allowShift = false): Promise<Key> {
    let key = this.#keymap.find(keysym, { allowShift });
    if (!key) {
      await this.#catchUp(turn);
      this.#keymap.recycle();
      key = this.#keymap.find(keysym, { allowShift });
    }
    if (key) return key;
    throw new ComputerError('capability-unavailable', 'The keyboard layout has no spare key for a character it lacks.');
  }

  #tap(keys: Key[], turn: Turn): void {
    this.#press(keys, turn);
    this.#release(keys);
  }

  #press(keys: Key[], { guard }: Turn): void {
    this.#sent++;
    for (const { keycode } of keys) this.#devices.pressKey(keycode, guard);
  }

  #release(keys: Key[]): void {
    for (const { keycode } of keys.toReversed()) this.#devices.releaseKey(keycode);
  }
}
