import { Condition, Mutex } from '../base/async.js';
import { ByteQueue, joined } from '../base/byte-queue.js';
import { KiB, MiB } from '../base/units.js';

export const FrameKind = { open: 0, part: 1, last: 2, credit: 3, cancel: 4, close: 5 } as const;

/** A message is cut into frames of this size, so that other channels get their turn in between. */
export const FRAME_BYTES_MAX = 64 * KiB;

/** A sender waits once this much is unread. It bounds memory, and how long one channel can delay the others. */
export const WINDOW_BYTES = 512 * KiB;

/** Charged for each frame on top of its payload, so that tiny frames are bounded too. */
const FRAME_COST_BYTES = 64;

/**
 * A frame that arrived in more pieces is joined, so that a peer sending single bytes cannot cost an object for each.
 */
const PIECES_PER_FRAME_MAX = 8;

/** A larger message ends the link. It fits a whole frame of the largest display. */
export const WIRE_MESSAGE_BYTES_MAX = 32 * MiB;

export interface ChannelLimits {
  /** At least two frames. */
  windowBytes: number;
  messageBytesMax: number;
}

export const CALL_LIMITS: ChannelLimits = { windowBytes: WINDOW_BYTES, messageBytesMax: WIRE_MESSAGE_BYTES_MAX };

const SENT = Promise.resolve();

export class ChannelClosed extends Error {
  constructor() {
    super('The channel is closed.');
  }
}

/** One ordered, flow-controlled sequence of messages in each direction. */
export class Channel {
  readonly #write: (kind: number, payload?: Uint8Array) => void;
  readonly #changed = new Condition();
  readonly #partial = new ByteQueue();
  readonly #inbox: Buffer[][] = [];
  readonly #limits: ChannelLimits;
  // These two take longer to make than all the rest, and the daemon's end of a small call needs neither.
  #sending?: Mutex;
  #cancelled?: AbortController;
  #isCancelled = false;
  #credit: number;
  #owed = 0;
  /** How many messages wait for their turn, or for credit. */
  #queued = 0;
  #closed = false;

  constructor(write: (kind: number, payload?: Uint8Array) => void, limits = CALL_LIMITS) {
    this.#write = write;
    this.#limits = limits;
    this.#credit = limits.windowBytes;
  }

  /** Aborts when the peer cancels, or the channel closes. */
  get signal(): AbortSignal {
    this.#cancelled ??= new AbortController();
    if (this.#isCancelled) this.#cancelled.abort(CLOSED);
    return this.#cancelled.signal;
  }

  /** Resolves once the whole message is on its way. */
  send(message: Uint8Array): Promise<void> {
    const cost = message.length + FRAME_COST_BYTES;
    if (this.#queued === 0 && !this.#closed && message.length <= FRAME_BYTES_MAX && this.#credit >= cost) {
      this.#credit -= cost;
      this.#write(FrameKind.last, message);
      return SENT;
    }
    this.#queued++;
    this.#sending ??= new Mutex();
    const sent = this.#sending.run(async () => {
      let offset = 0;
      do {
        const payload = message.subarray(offset, offset + FRAME_BYTES_MAX);
        const cost = payload.length + FRAME_COST_BYTES;
        await this.#changed.until(() => this.#closed || this.#credit >= cost);
        if (this.#closed) throw new ChannelClosed();
        this.#credit -= cost;
        offset += payload.length;
        this.#write(offset < message.length ? FrameKind.part : FrameKind.last, payload);
      } while (offset < message.length);
    });
    return sent.finally(() => this.#queued--);
  }

  /** Messages that arrived before the channel closed can still be received. */
  async receive(): Promise<Buffer> {
    return joined(await this.receivePieces());
  }

  /** The next message, in the pieces that it arrived in, which avoids a copy. An empty message has no pieces. */
  async receivePieces(signal?: AbortSignal): Promise<Buffer[]> {
    await this.#changed.until(() => this.#closed || this.#inbox.length > 0, signal);
    signal?.throwIfAborted();
    const message = this.#inbox.shift();
    if (!message) throw new ChannelClosed();
    this.#repay();
    return message;
  }

  /** Asks the peer to stop. Unlike a message it never waits for credit, and the peer can still answer. */
  cancel(): void {
    if (!this.#closed) this.#write(FrameKind.cancel);
  }

  close(): void {
    if (!this.#closed) this.#write(FrameKind.close);
    this.drop();
  }

  /** Closes this end without telling the peer. */
  drop(): void {
    this.#closed = true;
    this.#noteCancelled();
    this.#changed.notify();
  }

  /** Takes a frame from the multiplexer. Throws if the peer broke the rules. */
  accept(kind: number, payload: Buffer[]): void {
    if (kind === FrameKind.close) this.drop();
    else if (kind === FrameKind.cancel) this.#noteCancelled();
    else if (kind === FrameKind.credit) this.#acceptCredit(joined(payload).readUInt32BE());
    else if (kind === FrameKind.part || kind === FrameKind.last) this.#acceptData(payload, kind === FrameKind.last);
    else throw new Error(`Unknown frame kind ${kind}.`);
    this.#changed.notify();
  }

  #noteCancelled(): void {
    this.#isCancelled = true;
    this.#cancelled?.abort(CLOSED);
  }

  #acceptCredit(amount: number): void {
    this.#credit += amount;
    if (this.#credit > this.#limits.windowBytes) throw new Error('The peer gave more credit than it was owed.');
  }

  #acceptData(payload: Buffer[], last: boolean): void {
    const length = payload.reduce((sum, piece) => sum + piece.length, 0);
    this.#owed += length + FRAME_COST_BYTES;
    if (this.#owed > this.#limits.windowBytes) throw new Error('The peer sent more than its credit.');
    if (!last && length < FRAME_BYTES_MAX) throw new Error('The peer sent a short frame in mid-message.');
    for (const piece of payload.length > PIECES_PER_FRAME_MAX ? [joined(payload)] : payload) this.#partial.push(piece);
    if (this.#partial.length > this.#limits.messageBytesMax) throw new Error('The peer sent too large a message.');
    if (last) this.#inbox.push(this.#partial.takePieces(this.#partial.length));
    this.#repay();
  }

  /**
   * Returns credit to the peer unless a complete message is unread. Partial messages earn credit, so a message may be
   * larger than the window.
   */
  #repay(): void {
    if (this.#closed || this.#inbox.length > 0 || this.#owed < this.#limits.windowBytes / 4) return;
    const amount = Buffer.allocUnsafe(4);
    amount.writeUInt32BE(this.#owed);
    this.#owed = 0;
    this.#write(FrameKind.credit, amount);
  }
}

/** Made once, since every call closes a channel and capturing a stack is not free. */
const CLOSED = new ChannelClosed();
