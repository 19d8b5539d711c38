import type { SelectionRequest } from 'x11';
import { abortable, Condition, Mutex } from '../../base/async.js';
import { KiB } from '../../base/units.js';
import { CLIPBOARD_BYTES_MAX } from '../../protocol/limits.js';
import type { XConnection } from '../x/connection.js';
import { APPEND, REPLACE } from '../x/constants.js';
import { SelectionReader } from './selection-reader.js';

/** Data is written in pieces of this size, which is below the request limit of every X server. */
const REQUEST_BYTES = 128 * KiB;

/** A selection's data in each format that it is offered in, by the format's atom. */
export type Content = Map<number, Buffer>;

type Read = (form: number) => Promise<Buffer | undefined>;

/** The clipboard, or the selected text. In X the content stays with an owner, which is asked for it at each paste. */
export class Selection {
  /** How many times any client has set the selection's owner. */
  takings = 0;
  readonly reader: SelectionReader;
  readonly #x: XConnection;
  readonly #atom: number;
  readonly #window: number;
  readonly #reads = new Mutex();
  readonly #onTaken = new Set<(owner: number) => void>();
  #content: Content = new Map();

  constructor(x: XConnection, name: 'CLIPBOARD' | 'PRIMARY') {
    this.#x = x;
    this.#atom = x.atoms[name];
    this.#window = x.hiddenWindow();
    this.reader = new SelectionReader(x, this.#atom);
    const { fixes } = x.extensions;
    fixes.SelectSelectionInput(this.#window, this.#atom, fixes.SelectionEventMask.SetSelectionOwner);
    x.onEvent((event) => {
      if (event.name === 'SelectionRequest' && event.selection === this.#atom) this.#serve(event);
      else if (event.name === 'SelectionNotify' && 'window' in event && event.window === this.#window) {
        this.takings++;
        for (const listener of this.#onTaken) listener(event.owner);
      }
    });
  }

  /** Returns a function that stops listening. */
  onTaken(listener: (owner: number) => void): () => void {
    this.#onTaken.add(listener);
    return () => this.#onTaken.delete(listener);
  }

  /** Tells the text now, and after each taking by another client. Takings that come during a read count as one. */
  async follow(tell: (text: string) => Promise<void>, signal: AbortSignal): Promise<never> {
    const taken = new Condition();
    let isDue = true;
    const stop = this.onTaken((owner) => {
      isDue ||= owner !== this.#window && owner !== 0;
      taken.notify();
    });
    try {
      for (;;) {
        await taken.until(() => isDue, signal);
        isDue = false;
        await tell(
          (await abortable(
            this.text().catch(() => undefined),
            signal,
          )) ?? '',
        );
      }
    } finally {
      stop();
    }
  }

  /** The owner's window, or 0. */
  owner(): Promise<number> {
    return this.#x.ask((done) => this.#x.client.GetSelectionOwner(this.#atom, done));
  }

  formsOf(text: string): Content {
    const { atoms } = this.#x;
    const utf8 = Buffer.from(text);
    return new Map([
      [atoms.UTF8_STRING, utf8],
      [atoms['text/plain;charset=utf-8'], utf8],
      [atoms.TEXT, utf8],
      [atoms.STRING, Buffer.from(text.replace(/[^\0-\xff]/gu, '?'), 'latin1')],
    ]);
  }

  /** Takes the selection from its owner. With empty content, the selection is left with no owner. */
  offer(content: Content): Promise<void> {
    this.#content = content;
    this.#x.client.SetSelectionOwner(content.size > 0 ? this.#window : 0, this.#atom);
    return this.#x.sync();
  }

  /** Undefined if it holds no text. */
  async text(read: Read = (form) => this.#read(form)): Promise<string | undefined> {
    const { UTF8_STRING, STRING } = this.#x.atoms;
    return (await read(UTF8_STRING))?.toString() ?? (await read(STRING))?.toString('latin1');
  }

  /** Resolves when the reads of `text` so far have ended. An owner may ignore a request that comes during another. */
  untilUnread(): Promise<void> {
    return this.#reads.run(async () => {});
  }

  #read(form: number): Promise<Buffer | undefined> {
    return this.#reads.run(() => this.reader.read(form, CLIPBOARD_BYTES_MAX));
  }

  #serve({ time, requestor, selection, target, property: asked }: SelectionRequest): void {
    const { client, atoms } = this.#x;
    const data = this.#content.get(target);
    let property = asked || target;
    if (target === atoms.TARGETS)
      client.ChangeProperty(REPLACE, requestor, property, atoms.ATOM, 32, [target, ...this.#content.keys()]);
    else if (data) {
      const type = target === atoms.TEXT ? atoms.UTF8_STRING : target;
      for (let at = 0; at === 0 || at < data.length; at += REQUEST_BYTES) {
        const piece = data.subarray(at, at + REQUEST_BYTES);
        client.ChangeProperty(at === 0 ? REPLACE : APPEND, requestor, property, type, 8, piece);
      }
    } else property = 0;
    client.SendEvent(requestor, 0, 0, { name: 'SelectionNotify', time, requestor, selection, target, property });
  }
}
