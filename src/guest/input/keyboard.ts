import { ComputerError } from '../../protocol/errors.js';
import type { WindowManager } from '../desktop/window-manager.js';
import type { Turn } from '../gate.js';
import type { XConnection } from '../x/connection.js';
import { isFunctionKey, KEYSYM } from '../x/constants.js';
import { DeferredKeys } from './deferred-keys.js';
import type { Devices } from './devices.js';
import type { Key, Keymap } from './keymap.js';
import { caughtUp, type Reading, tellOfKeymap } from './reader.js';
import type { TargetCheck } from './target-check.js';

/** Typing waits for the application after this many keys, so that stopping it takes effect at once. */
const KEYS_IN_FLIGHT_MAX = 32;

const CAPS_LOCK_MASK = 2;

type Typing = Turn & Pick<TargetCheck, 'aim'>;

/** Presses keys by keysym, no faster than the application reads them. */
export class Keyboard {
  readonly #x: XConnection;
  readonly #devices: Devices;
  readonly #windowManager: WindowManager;
  readonly #keymap: Keymap;
  readonly #deferred: DeferredKeys;
  /** Windows that may have unread key events. */
  readonly #recipients = new Set<number>();
  /** The keys that `down` has pressed, by keysym. */
  readonly #down = new Map<number, Key[]>();
  /** The Caps Lock key, while `type` has switched the lock off and has yet to switch it back on. */
  #capsLock?: Key[];
  #lastTold = '';
  #sent = 0;
  #read = 0;

  constructor(x: XConnection, devices: Devices, keymap: Keymap, windowManager: WindowManager) {
    this.#windowManager = windowManager;
    this.#x = x;
    this.#devices = devices;
    this.#keymap = keymap;
    this.#deferred = new DeferredKeys(x);
  }

  async type(keysyms: number[], turn: Typing, onTyped: () => void): Promise<void> {
    const [{ keyMask }] = await Promise.all([this.#x.pointer(), this.#prepare()]);
    const shift = await this.#arrange([KEYSYM.shift], turn);
    if (keyMask & CAPS_LOCK_MASK) {
      const capsLock = await this.#arrange([KEYSYM.capsLock], turn);
      this.#tap(capsLock, turn);
      this.#capsLock = capsLock;
    }
    for (let done = 0; done < keysyms.length; ) {
      await this.#deferred.awaitDone(turn.signal);
      await this.#pace(turn);
      const next = keysyms.slice(done, done + KEYS_IN_FLIGHT_MAX - this.#inFlight);
      // What follows a Return or a Tab may be meant for the window that it opens, or the field that it leads to.
      const line = next.slice(0, next.findIndex(isFunctionKey) + 1 || undefined);
      const keys = await this.#arrange(line, turn, true);
      await turn.aim({ keysyms: line.slice(0, keys.length), isText: true }, () => {
        for (const key of keys) {
          this.#tap(key.shifted ? [...shift, key] : [key], turn);
          onTyped();
          done++;
        }
      });
      this.#deferred.note(line);
    }
    this.restoreCapsLock();
  }

  /** Switches Caps Lock back on if `type` has switched it off. Like a key release, this bypasses the guard. */
  restoreCapsLock(): void {
    if (this.#capsLock) this.#tap(this.#capsLock, { guard() {} });
    this.#capsLock = undefined;
  }

  /** Holds exactly these keys, with no added Shift, while `during` runs. */
  async hold(keysyms: number[], turn: Typing, during: () => Promise<void>): Promise<void> {
    await this.#deferred.awaitDone(turn.signal);
    if (keysyms.length === 0) return during();
    const keys = await this.#pressExactly(keysyms, turn);
    await during();
    this.#release(keys);
  }

  async down(keysym: number, turn: Typing): Promise<void> {
    this.#down.set(keysym, await this.#pressExactly([keysym], turn));
  }

  up(keysym: number): void {
    this.#release(this.#down.get(keysym) ?? []);
    this.#down.delete(keysym);
  }

  async #pressExactly(keysyms: number[], turn: Typing): Promise<Key[]> {
    await this.#prepare();
    await this.#pace(turn);
    const keys = await this.#arrange(keysyms, turn, false, keysyms.length);
    await turn.aim({ keysyms, isText: false }, () => this.#press(keys, turn));
    this.#deferred.note(keysyms);
    return keys;
  }

  /** Waits for all recipients to read their keys. Resolves to the outcome for the focused window. */
  async #awaitRead(signal?: AbortSignal): Promise<Reading> {
    const sent = this.#sent;
    const focus = await this.#x.focus();
    const windows = [...this.#recipients.add(focus)];
    const readings = await Promise.all(windows.map((window) => caughtUp(this.#x, window, signal)));
    const reading = readings[windows.indexOf(focus)] ?? 'stuck';
    if (sent !== this.#sent || reading === 'stuck') return reading;
    // An unfocused window that hangs is forgotten, or it would block typing into the focused window for ever.
    this.#recipients.clear();
    this.#recipients.add(focus);
    this.#read = sent;
    if (reading === 'read') this.#keymap.recycle();
    return reading;
  }

  /** Waits for the keys sent so far to be read, if there are any. */
  async awaitRead(signal?: AbortSignal): Promise<void> {
    if (this.#inFlight > 0) await this.#awaitRead(signal);
  }

  get #inFlight(): number {
    return this.#sent - this.#read;
  }

  async #prepare(): Promise<void> {
    const [focus] = await Promise.all([this.#x.focus(), this.#keymap.load()]);
    if (this.#inFlight === 0) this.#recipients.clear();
    this.#recipients.add(focus);
  }

  async #pace({ signal }: Turn): Promise<void> {
    if (this.#inFlight >= KEYS_IN_FLIGHT_MAX && (await this.#awaitRead(signal)) === 'stuck') throw notReading();
  }

  /**
   * Finds keys for at least the first `least` keysyms. If any keycode was remapped, waits until the application knows.
   */
  async #arrange(keysyms: number[], turn: Turn, allowShift = false, least = 1): Promise<Key[]> {
    let keys = this.#keymap.arrange(keysyms, { allowShift });
    if (keys.length < least) {
      // Spare keycodes are reused only once the keys are known to be read. Remapping earlier would change unread keys.
      if ((await this.#awaitRead(turn.signal)) !== 'read') throw notReading();
      keys = this.#keymap.arrange(keysyms, { allowShift });
    }
    if (keys.length < least) {
      throw new ComputerError(
        'capability-unavailable',
        'The keyboard layout has too few spare keys for what it lacks.',
      );
    }
    if (keys.some(({ borrowed }) => borrowed)) {
      const focus = await this.#x.focus();
      const news = `${focus} ${this.#keymap.version}`;
      this.#recipients.add(focus);
      if (news === this.#lastTold) return keys;
      // The window manager also processes each keymap change, and holds back clicks until it has caught up.
      const [reading] = await Promise.all([tellOfKeymap(this.#x, focus, turn.signal), this.#windowManager.sync()]);
      if (reading === 'stuck') throw notReading();
      this.#lastTold = news;
    }
    return keys;
  }

  #tap(keys: Key[], turn: Pick<Turn, 'guard'>): void {
    this.#press(keys, turn);
    this.#release(keys);
  }

  #press(keys: Key[], { guard }: Pick<Turn, 'guard'>): void {
    this.#sent++;
    for (const key of keys) {
      this.#devices.pressKey(key.keycode, guard);
      this.#keymap.sent(key);
    }
  }

  #release(keys: Key[]): void {
    for (const { keycode } of keys.toReversed()) this.#devices.releaseKey(keycode);
  }
}

function notReading(): ComputerError {
  return new ComputerError('timeout', 'The application with the focus is not seen to read its input.');
}
