import { Condition, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { XConnection } from '../x/connection.js';

/** An owner that takes longer for one of its answers is silent. */
const OWNER_MS_MAX = 3 * SECOND_MS;

/** A read of too much data fails after this long, even if the owner is still sending. */
const DISCARD_MS_MAX = 5 * SECOND_MS;

/** Late answers are accepted for this many unfinished reads. An owner that answers an older one gets an X error. */
const ABANDONED_MAX = 1024;

const NEW_VALUE = 0;

/** Makes a read go on waiting for a silent owner, until `signal` aborts. */
export interface Patience {
  signal: AbortSignal;
  onSilence(): void;
}

/** Asks a selection's owner for its data. Each read has an inbox, the window to which the owner sends it. */
export class SelectionReader {
  readonly #x: XConnection;
  readonly #selection: number;
  readonly #freeInboxes: number[] = [];
  /** The inboxes of unfinished reads. Whatever arrives there is discarded. */
  readonly #abandoned: number[] = [];

  constructor(x: XConnection, selection: number) {
    this.#x = x;
    this.#selection = selection;
    x.onEvent((event) => {
      if (event.name === 'PropertyNotify' && event.state === NEW_VALUE && this.#abandoned.includes(event.wid))
        x.client.DeleteProperty(event.wid, event.atom);
    });
  }

  /** Sends its request before it returns. Undefined if there is no owner, or it does not have this form. */
  async read(form: number, bytesMax: number, patience?: Patience): Promise<Buffer | undefined> {
    const x = this.#x;
    const inbox = this.#freeInboxes.pop() ?? x.hiddenWindow();
    const news = new Condition();
    let isOffered: boolean | undefined;
    let hasPiece = false;
    let isFinished = false;
    const stop = x.onEvent((event) => {
      if (event.name === 'SelectionNotify' && event.requestor === inbox && event.target === form)
        isOffered = event.property !== 0;
      else if (event.name === 'PropertyNotify' && event.wid === inbox && event.state === NEW_VALUE) hasPiece = true;
      news.notify();
    });
    const fromOwner = (hasCome: () => boolean) => {
      const come = news.until(hasCome, patience?.signal ?? x.closed);
      return within(OWNER_MS_MAX, come, () => {
        if (!patience) throw new ComputerError('timeout', 'The application that owns the clipboard does not answer.');
        patience.onSilence();
        return come;
      });
    };
    try {
      x.client.ConvertSelection(inbox, this.#selection, form, this.#selection);
      await fromOwner(() => isOffered !== undefined);
      isFinished = !isOffered;
      if (isFinished) return undefined;

      // A large selection comes in pieces (INCR). The owner sends each once the last was read, and ends with an empty
      // one. An owner such as xclip serves nobody else until then, so pieces past the limit are discarded, not left.
      const pieces: Buffer[] = [];
      const deadline = performance.now() + DISCARD_MS_MAX;
      let size = 0;
      for (let inPieces = false; ; await fromOwner(() => hasPiece)) {
        hasPiece = false;
        const { type, data, bytesAfter } = await this.#take(inbox, size > bytesMax ? 0 : bytesMax);
        if (type === x.atoms.INCR) inPieces = true;
        else {
          size += data.length + bytesAfter;
          if (size <= bytesMax) pieces.push(data);
          isFinished = !inPieces || data.length + bytesAfter === 0;
        }
        if (isFinished || (size > bytesMax && performance.now() > deadline)) break;
      }
      if (size > bytesMax)
        throw new ComputerError('limit-exceeded', `The clipboard holds more than ${bytesMax} bytes.`);
      return Buffer.concat(pieces);
    } finally {
      stop();
      if (isFinished) this.#freeInboxes.push(inbox);
      else if (!x.closed.aborted) this.#abandon(inbox);
    }
  }

  async #take(inbox: number, bytesMax: number) {
    const { client } = this.#x;
    const piece = await this.#x.ask<{ type: number; data: Buffer; bytesAfter: number }>((done) =>
      client.GetProperty(1, inbox, this.#selection, 0, 0, Math.ceil(bytesMax / 4), done),
    );
    // The server deletes only a property that was read to its end.
    if (piece.bytesAfter > 0) client.DeleteProperty(inbox, this.#selection);
    return piece;
  }

  /** The owner may still answer. It must be able to finish, and its answer must not be taken for that of a later read. */
  #abandon(inbox: number): void {
    const { client } = this.#x;
    this.#abandoned.push(inbox);
    client.DeleteProperty(inbox, this.#selection);
    for (const window of this.#abandoned.splice(0, this.#abandoned.length - ABANDONED_MAX))
      client.DestroyWindow(window);
  }
}
