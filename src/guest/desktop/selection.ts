import type { SelectionRequest, XEvent } from 'x11';
import { Mutex } from '../../base/async.js';
import { KiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { CLIPBOARD_BYTES_MAX } from '../../protocol/limits.js';
import { wordsOf, type XConnection } from '../x/connection.js';
import { APPEND, REPLACE } from '../x/constants.js';

/** The application that owns the clipboard gets this long for each of its answers. */
const OWNER_MS_MAX = 3 * SECOND_MS;

/** Data is written in pieces of this size, which is below the request limit of every X server. */
const REQUEST_BYTES = 128 * KiB;

/** A read of too much data fails after this long, even if the owner is still sending. */
const DISCARD_MS_MAX = 5 * SECOND_MS;

/** Late answers are accepted for this many unfinished reads. An owner that answers an older one gets an X error. */
const ABANDONED_MAX = 1024;

const TARGETS_BYTES_MAX = 4 * KiB;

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
  /** The window to which owners send their data. */
  #inbox: number;
  /** The inboxes of unfinished reads. Whatever arrives there is discarded. */
  readonly #abandoned: number[] = [];
  #content: Content = new Map();

  constructor(x: XConnection, name: 'CLIPBOARD' | 'PRIMARY') {
    this.#x = x;
    this.#atom = x.atoms[name];
    this.#window = x.hiddenWindow();
    this.#inbox = x.hiddenWindow();
    const { fixes } = x.extensions;
    fixes.SelectSelectionInput(this.#window, this.#atom, fixes.SelectionEventMask.SetSelectionOwner);
    x.onEvent((event) => {
      if (event.name === 'SelectionRequest' && event.selection === this.#atom) this.#serve(event);
      else if (event.name === 'SelectionNotify' && 'window' in event && event.window === this.#window) this.takings++;
      else if (event.name === 'PropertyNotify' && event.state === NEW_VALUE && this.#abandoned.includes(event.wid))
        x.client.DeleteProperty(event.wid, event.atom);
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
    const inbox = this.#inbox;
    client.ConvertSelection(inbox, this.#atom, target, this.#atom);
    const answer = await this.#fromOwner(
      this.#nextEvent(
        (event) => event.name === 'SelectionNotify' && event.requestor === inbox && event.target === target,
      ),
    );
    if (!('property' in answer) || answer.property === 0) return undefined;

    // A large selection comes in pieces (INCR). The owner sends each once the last was read, and ends with an empty
    // one. An owner such as xclip serves nobody else until then, so pieces past the limit are discarded, not left.
    const pieces: Buffer[] = [];
    const deadline = performance.now() + DISCARD_MS_MAX;
    let size = 0;
    for (let inPieces = false; ; ) {
      const next = this.#nextEvent(
        (event) => event.name === 'PropertyNotify' && event.wid === inbox && event.state === NEW_VALUE,
      );
      next.catch(() => {});
      const { type, data, bytesAfter } = await this.#x.ask<{ type: number; data: Buffer; bytesAfter: number }>((done) =>
        client.GetProperty(1, inbox, this.#atom, 0, 0, size > bytesMax ? 0 : Math.ceil(bytesMax / 4), done),
      );
      // The server deletes only a property that was read to its end.
      if (bytesAfter > 0) client.DeleteProperty(inbox, this.#atom);
      if (type === atoms.INCR) inPieces = true;
      else {
        size += data.length + bytesAfter;
        if (size <= bytesMax) pieces.push(data);
        if (!inPieces || data.length + bytesAfter === 0) break;
      }
      if (size > bytesMax && performance.now() > deadline) {
        this.#abandonInbox();
        break;
      }
      await this.#fromOwner(next);
    }
    if (size > bytesMax) throw new ComputerError('limit-exceeded', `The clipboard holds more than ${bytesMax} bytes.`);
    return Buffer.concat(pieces);
  }

  #nextEvent(matches: (event: XEvent) => boolean): Promise<XEvent | undefined> {
    return this.#x.nextEvent(matches, OWNER_MS_MAX);
  }

  async #fromOwner(next: Promise<XEvent | undefined>): Promise<XEvent> {
    const event = await next;
    if (event) return event;
    this.#abandonInbox();
    throw new ComputerError('timeout', 'The application that owns the clipboard does not answer.');
  }

  /** The owner may still answer. It must be able to finish, and its answer must not be taken for that of a later read. */
  #abandonInbox(): void {
    const { client } = this.#x;
    this.#abandoned.push(this.#inbox);
    client.DeleteProperty(this.#inbox, this.#atom);
    for (const window of this.#abandoned.splice(0, this.#abandoned.length - ABANDONED_MAX))
      client.DestroyWindow(window);
    this.#inbox = this.#x.hiddenWindow();
  }
}
