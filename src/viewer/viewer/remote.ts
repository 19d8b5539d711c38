import { delay, Mutex } from '../../base/async.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { ActionInput as Action } from '../../protocol/methods/input.js';
import { leaseIdOf, type Session } from './session.js';

const BATCH_MAX = 500;

/** After a copy shortcut, an application needs this long to update the clipboard. */
const COPY_MS = 150;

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
  }

  /** Control characters other than newline and tab are dropped, since no key types them. */
  type(text: string): void {
    this.act({ type: 'type', text: text.toWellFormed().replace(/[^\P{Cc}\n\t]/gu, '') });
  }

  /** `choose` gets the desktop's clipboard text, and returns the text to replace it with before the paste, if any. */
  paste(keys: string, choose: (present: string) => string | undefined): void {
    const { line } = this.#session;
    if (!this.isInControl) return;
    void this.#inTurn(async (terms) => {
      const text = choose((await this.#read(terms)) ?? '')?.toWellFormed();
      if (text !== undefined) await line.call('clipboard.write', { ...terms, text });
      await line.call('input.act', { ...terms, actions: [{ type: 'key', keys }] });
    });
  }

  /** Puts the text on the desktop's clipboard, where it outlasts the takeover. */
  leave(text: string): void {
    const { line } = this.#session;
    if (!this.isInControl) return;
    void this.#inTurn(async (terms) => {
      await line.call('clipboard.write', { ...terms, text: text.toWellFormed(), leave: true });
      this.#session.say('The Bot will find that text on the clipboard.');
    });
  }

  /** Undefined if it cannot be read. */
  readClipboard({ afterKey = false } = {}): Promise<string | undefined> {
    return this.#inTurn((terms) => delay(afterKey ? COPY_MS : 0).then(() => this.#read(terms)));
  }

  /** Resolves once all input so far has been taken. */
  flush(): Promise<void> {
    return this.#calls.run(async () => {});
  }

  #read(terms: Terms): Promise<string | undefined> {
    return this.#session.line.call('clipboard.read', terms).then(
      ({ text }) => text,
      () => undefined,
    );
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
