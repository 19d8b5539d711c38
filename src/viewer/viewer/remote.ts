import { Mutex } from '../../base/async.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { ActionInput as Action } from '../../protocol/methods/input.js';
import type { Session } from './session.js';
import { leaseIdOf } from './state.js';

const BATCH_MAX = 500;

/** In these, Ctrl+V and Ctrl+C belong to the program that runs there. */
const TERMINAL = /term|konsole|alacritty|kitty|rxvt|tilix/i;

/** xterm copies whatever is selected, and takes this shortcut for an interrupt. */
const [XTERM, TERMINAL_COPY] = [/^u?xterm$/i, 'ctrl+shift+c'];

/** Sent first on a new picture. A connection may have dropped in mid-drag, and the daemon may not have noticed yet. */
const LET_GO: Action[] = [
  ...(['left', 'middle', 'right'] as const).map((button) => ({ type: 'mouseUp' as const, button })),
  ...['ctrl', 'shift', 'alt'].map((key) => ({ type: 'keyUp' as const, key })),
];

interface Terms {
  leaseId?: string;
  expect: { backendGeneration?: number; displayId?: string };
}

/** Sends the person's input in order. Input that comes while a call is in flight is batched into the next call. */
export class Remote {
  /** The `performance.now()` of the person's last key or button. */
  lastPressAt = -Infinity;
  readonly #session: Session;
  readonly #calls = new Mutex();
  #waiting?: Action[];
  #lastPicture?: object;

  constructor(session: Session) {
    this.#session = session;
  }

  get isInControl(): boolean {
    const { state } = this.#session;
    return leaseIdOf(state) !== undefined && state.picture !== undefined && !state.isSwitching;
  }

  act(...actions: Action[]): void {
    if (!this.isInControl) return;
    const { picture } = this.#session.state;
    const batch = this.#waiting && this.#waiting.length < BATCH_MAX ? this.#waiting : this.#nextBatch();
    if (picture !== this.#lastPicture) batch.push(...LET_GO);
    this.#lastPicture = picture;
    if (actions[0]?.type === 'move' && batch.at(-1)?.type === 'move') batch.pop();
    batch.push(...actions);
    if (actions.some(({ type }) => type !== 'move' && type !== 'scroll')) this.lastPressAt = performance.now();
  }

  /** Control characters other than newline and tab are dropped, since no key types them. */
  type(text: string): void {
    this.#session.typedAt = performance.now();
    this.act({ type: 'type', text: text.toWellFormed().replace(/[^\P{Cc}\n\t]/gu, '') });
  }

  /** `choose` resolves to the text to put on the desktop's clipboard first, if any. */
  paste(keys: string, choose: () => Promise<string | undefined>): void {
    const { line } = this.#session;
    if (!this.isInControl) return;
    void this.#inTurn(async (terms) => {
      const [text, app] = await Promise.all([choose(), this.#focusedApp(terms)]);
      if (text !== undefined) await line.call('clipboard.write', { ...terms, text: text.toWellFormed() });
      await line.call('input.act', {
        ...terms,
        actions: [{ type: 'key', keys: TERMINAL.test(app) ? 'ctrl+shift+v' : keys }],
      });
    });
  }

  /** Presses a shortcut for copying. Resolves to true if there was no need, since the selection is on the clipboard. */
  async copy(keys: string): Promise<boolean | undefined> {
    if (keys !== TERMINAL_COPY) return void this.act({ type: 'key', keys });
    if (!this.isInControl) return false;
    this.lastPressAt = performance.now();
    return this.#inTurn(async (terms) => {
      if (XTERM.test(await this.#focusedApp(terms))) return true;
      await this.#session.line.call('input.act', { ...terms, actions: [{ type: 'key', keys }] });
      return false;
    });
  }

  /** Puts the text on the desktop's clipboard. With `leave` it outlasts the takeover. */
  write(text: string, { leave = false } = {}): void {
    if (!this.isInControl) return;
    void this.#inTurn(async (terms) => {
      await this.#session.line.call('clipboard.write', { ...terms, text: text.toWellFormed(), leave });
      if (leave) this.#session.say('The Bot will find that text on the clipboard.');
    });
  }

  /** Resolves once all input so far has been taken. */
  flush(): Promise<void> {
    return this.#calls.run(async () => {});
  }

  async #focusedApp(terms: Terms): Promise<string> {
    const { windows } = await this.#session.line.call('window.list', terms);
    return windows.find(({ focused }) => focused)?.app ?? '';
  }

  #nextBatch(): Action[] {
    const actions: Action[] = [];
    void this.#inTurn((terms) => {
      if (this.#waiting === actions) this.#waiting = undefined;
      return this.#session.line.call('input.act', { ...terms, actions });
    });
    this.#waiting = actions;
    return actions;
  }

  /**
   * Queues a call, pinned to the lease and the picture that the person has now. It is dropped if either has changed.
   */
  #inTurn<T>(call: (terms: Terms) => Promise<T>): Promise<T | undefined> {
    const { state } = this.#session;
    const terms = {
      leaseId: leaseIdOf(state),
      expect: { backendGeneration: state.picture?.backendGeneration, displayId: state.picture?.displayId },
    };
    this.#waiting = undefined;
    return this.#calls
      .run(() => call(terms))
      .catch((error: unknown) => {
        if (codeOf(error) !== 'revision-invalidated') this.#session.say(messageOf(error));
        return undefined;
      });
  }
}
