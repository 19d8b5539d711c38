import type { SelectionRequest, XEvent } from 'x11';
import { Serial } from '../../protocol/async.js';
import { ComputerError } from '../../protocol/errors.js';
import { CLIPBOARD_BYTES_MAX, KiB, SECOND_MS } from '../../protocol/limits.js';
import type { XConnection } from '../x/connection.js';

/** The application that owns the clipboard gets this long for each of its answers. */
const OWNER_MS_MAX = 3 * SECOND_MS;

/** Less than the largest request that every X server takes. */
const REQUEST_BYTES = 128 * KiB;

const REPLACE = 0;
const APPEND = 2;
const NEW_VALUE = 0;

/** The CLIPBOARD selection. In X its content stays with an owner, who is asked for it at each paste. */
export class Clipboard {
  readonly #x: XConnection;
  readonly #window: number;
  readonly #reads = new Serial();
  #text = '';

  constructor(x: XConnection) {
    this.#x = x;
    this.#window = x.hiddenWindow();
    x.onEvent((event) => event.name === 'SelectionRequest' && this.#serve(event));
  }

  write(text: string): Promise<void> {
    this.#text = text;
    this.#x.client.SetSelectionOwner(this.#window, this.#x.atoms.CLIPBOARD);
    return this.#x.sync();
  }

  read(): Promise<string> {
    const { UTF8_STRING, STRING } = this.#x.atoms;
    return this.#reads.run(
      async () => (await this.#fetch(UTF8_STRING))?.toString() ?? (await this.#fetch(STRING))?.toString('latin1') ?? '',
    );
  }

  #serve({ time, requestor, selection, target, property: asked }: SelectionRequest): void {
    const { client, atoms } = this.#x;
    const forms = [atoms.UTF8_STRING, atoms['text/plain;charset=utf-8'], atoms.TEXT, atoms.STRING];
    let property = asked || target;
    if (target === atoms.TARGETS)
      client.ChangeProperty(REPLACE, requestor, property, atoms.ATOM, 32, [target, ...forms]);
    else if (forms.includes(target)) {
      const type = target === atoms.TEXT ? atoms.UTF8_STRING : target;
      const data =
        type === atoms.STRING
          ? Buffer.from(this.#text.replace(/[^\0-\xff]/gu, '?'), 'latin1')
          : Buffer.from(this.#text);
      for (let at = 0; at === 0 || at < data.length; at += REQUEST_BYTES) {
        client.ChangeProperty(
          at === 0 ? REPLACE : APPEND,
          requestor,
          property,
          type,
          8,
          data.subarray(at, at + REQUEST_BYTES),
        );
      }
    } else property = 0;
    client.SendEvent(requestor, 0, 0, { name: 'SelectionNotify', time, requestor, selection, target, property });
  }

  /** Undefined if there is no owner, or it does not have this form. */
  async #fetch(target: number): Promise<Buffer | undefined> {
    const { client, atoms } = this.#x;
    client.ConvertSelection(this.#window, atoms.CLIPBOARD, target, atoms.CLIPBOARD);
    const answer = await this.#fromOwner((event) => event.name === 'SelectionNotify' && event.target === target);
    if (answer.name !== 'SelectionNotify' || answer.property === 0) return undefined;

    // A large selection comes in pieces, each sent when the one before has been taken, and ends with an empty one.
    const pieces: Buffer[] = [];
    for (let size = 0, inPieces = false; ; ) {
      const next = this.#fromOwner(
        (event) => event.name === 'PropertyNotify' && event.wid === this.#window && event.state === NEW_VALUE,
      );
      next.catch(() => {});
      const { type, data, bytesAfter } = await this.#x.ask<{ type: number; data: Buffer; bytesAfter: number }>((done) =>
        client.GetProperty(1, this.#window, atoms.CLIPBOARD, 0, 0, CLIPBOARD_BYTES_MAX / 4, done),
      );
      if (type === atoms.INCR) inPieces = true;
      else {
        size += data.length + bytesAfter;
        if (size > CLIPBOARD_BYTES_MAX) {
          throw new ComputerError('limit-exceeded', `The clipboard holds more than ${CLIPBOARD_BYTES_MAX} bytes.`);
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
