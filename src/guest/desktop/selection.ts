import type { SelectionRequest, XEvent } from 'x11';
import { Mutex } from '../../base/async.js';
import { KiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { CLIPBOARD_BYTES_MAX } from '../../protocol/limits.js';
import { wordsOf, type XConnection } from '../x/connection.js';

/** The application that owns the clipboard gets this long for each of its answers. */
const OWNER_MS_MAX = 3 * SECOND_MS;

/** Data is written in pieces of this size, which is below the request limit of every X server. */
const REQUEST_BYTES = 128 * KiB;

const TARGETS_BYTES_MAX = 4 * KiB;

const REPLACE = 0;
const APPEND = 2;
const NEW_VALUE = 0;

/** A selection's data in each format that it is offered in, by the format's atom. */
export type Content = Map<number, Buffer>;

/** The clipboard, or the selected text. In X the content stays with an owner, which is asked for it at each paste. */
export class Selection {
  /** How many times any client has set the selection's owner. */
  takings = 0;
  readonly #x: XConnection;
  readonly #atom: number;
  readonly #window: number;
  readonly #reads = new Mutex();
  #content: Content = new Map();

  constructor(x: XConnection, name: 'CLIPBOARD' | 'PRIMARY') {
    this.#x = x;
    this.#atom = x.atoms[name];
    this.#window = x.hiddenWindow();
    const { fixes } = x.extensions;
    fixes.SelectSelectionInput(this.#window, this.#atom, fixes.SelectionEventMask.SetSelectionOwner);
    x.onEvent((event) => {
      if (event.name === 'SelectionRequest' && event.selection === this.#atom) this.#serve(event);
      else if (event.name === 'SelectionNotify' && 'window' in event && event.window === this.#window) this.takings++;
    });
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
  async text(bytesMax = CLIPBOARD_BYTES_MAX): Promise<string | undefined> {
    const { UTF8_STRING, STRING } = this.#x.atoms;
    return (
      (await this.read(UTF8_STRING, bytesMax))?.toString() ?? (await this.read(STRING, bytesMax))?.toString('latin1')
    );
  }

  /**
   * The owner's formats that are media types, by name. Requesting other formats, such as DELETE, can have side effects.
   */
  async mediaTypes(): Promise<Map<string, number>> {
    const x = this.#x;
    const offered = wordsOf(await this.read(x.atoms.TARGETS, TARGETS_BYTES_MAX));
    const names = await Promise.all(
      offered.map((atom) => x.askAbout<string>((done) => x.client.GetAtomName(atom, done))),
    );
    return new Map(offered.flatMap((atom, index) => (names[index]?.includes('/') ? [[names[index], atom]] : [])));
  }

  /** Undefined if there is no owner, or it does not have this form. */
  read(form: number, bytesMax: number): Promise<Buffer | undefined> {
    return this.#reads.run(() => this.#fetch(form, bytesMax));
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

  async #fetch(target: number, bytesMax: number): Promise<Buffer | undefined> {
    const { client, atoms } = this.#x;
    client.ConvertSelection(this.#window, this.#atom, target, this.#atom);
    const answer = await this.#fromOwner(
      (event) => event.name === 'SelectionNotify' && event.requestor === this.#window && event.target === target,
    );
    if (!('property' in answer) || answer.property === 0) return undefined;

    // A large selection comes in pieces (INCR). The owner sends each once the last was read, and ends with an empty
    // one.
    const pieces: Buffer[] = [];
    for (let size = 0, inPieces = false; ; ) {
      const next = this.#fromOwner(
        (event) => event.name === 'PropertyNotify' && event.wid === this.#window && event.state === NEW_VALUE,
      );
      next.catch(() => {});
      const { type, data, bytesAfter } = await this.#x.ask<{ type: number; data: Buffer; bytesAfter: number }>((done) =>
        client.GetProperty(1, this.#window, this.#atom, 0, 0, Math.ceil(bytesMax / 4), done),
      );
      if (type === atoms.INCR) inPieces = true;
      else {
        size += data.length + bytesAfter;
        if (size > bytesMax) {
          throw new ComputerError('limit-exceeded', `The clipboard holds more than ${bytesMax} bytes.`);
        }
        pieces.push(data);
        if (!inPieces || data.length === 0) return Buffer.concat(pieces);
      }
      await next;
    }
  }

  async #fromOwner(matches: (event: XEvent) => boolean): Promise<XEvent> {
    const event = await this.#x.nextEvent(matches, OWNER_MS_MAX);
    if (event) return event;
    throw new ComputerError('timeout', 'The application that owns the clipboard does not answer.');
  }
}
