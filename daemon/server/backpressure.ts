import type { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';
import type { Release } from '../../src/access/byte-budget.js';
import type { Limits } from '../../src/access/limits.js';
import type { Principal } from '../../src/access/tokens.js';
import type { Traffic } from '../../src/access/traffic.js';
import { KiB } from '../../src/base/units.js';
import { MESSAGE_BYTES_MAX, TRANSFER_MS_MAX, UPLOAD_CHUNK_BYTES_MAX } from '../../src/protocol/limits.js';
import { MessageSizes } from './message-sizes.js';

/** A larger message is read only once memory has been reserved for it. Upload chunks stay below this size. */
const UNASKED_BYTES_MAX = UPLOAD_CHUNK_BYTES_MAX + 4 * KiB;

const UNREAD_BYTES_MAX = 2 * MESSAGE_BYTES_MAX;
const THROTTLE_MS = 20;

/** A large message that is still arriving. `release` is set once memory has been reserved for it. */
interface Large {
  timer: NodeJS.Timeout;
  release?: Release;
}

/** Stops reading a WebSocket while its client sends too fast, sends too much, or leaves its answers unread. */
export class Backpressure {
  /** Gets the first bytes of a message that is too large, just before the socket is closed for it. */
  onOversized?: (beginning: Buffer) => void;
  readonly #socket: WebSocket;
  readonly #limits: Limits;
  readonly #traffic: Traffic;
  readonly #principal: Principal;
  readonly #closed = new AbortController();
  readonly #sizes = new MessageSizes();
  #large?: Large;
  #isHeld = false;
  #resumeAt = 0;
  #look?: NodeJS.Timeout;

  constructor(
    socket: WebSocket,
    wire: Duplex,
    principal: Principal,
    { limits, traffic }: { limits: Limits; traffic: Traffic },
  ) {
    this.#socket = socket;
    this.#limits = limits;
    this.#traffic = traffic;
    this.#principal = principal;
    wire.prependListener('data', (bytes: Buffer) => this.#beforeBytes(bytes));
    wire.on('data', () => this.#afterBytes());
    socket.on('close', () => {
      this.#closed.abort();
      this.#endLarge();
    });
  }

  /** Counts a received message against the limits. Returns a function to call when its bytes are no longer needed. */
  noteMessage(bytes: number): Release {
    const release = this.#traffic.chargeRequest(this.#principal, bytes);
    this.#endLarge();
    this.#resumeAt = performance.now() + this.#limits.pace(this.#principal, bytes);
    this.#throttle();
    return release;
  }

  /** Lets a consumer that cannot keep up pause the socket, and resume it later. */
  hold(isHeld: boolean): void {
    this.#isHeld = isHeld;
    if (this.#mayRead()) this.#socket.resume();
    else this.#throttle();
  }

  /** Runs before the listener of `ws`, which closes the socket as soon as it has read too large a size. */
  #beforeBytes(bytes: Buffer): void {
    this.#sizes.read(bytes);
    const isOversized = (this.#sizes.arriving?.bytes ?? 0) > MESSAGE_BYTES_MAX;
    if (isOversized && this.#socket.readyState === this.#socket.OPEN)
      this.onOversized?.(Buffer.from(this.#sizes.beginning));
  }

  #afterBytes(): void {
    if (this.#socket.readyState !== this.#socket.OPEN) return;
    const { arriving } = this.#sizes;
    if (!arriving || arriving.bytes <= UNASKED_BYTES_MAX || this.#large) return;
    const bytesMax = Math.min(arriving.hasMoreFrames ? Infinity : arriving.bytes, MESSAGE_BYTES_MAX);
    const large: Large = { timer: setTimeout(() => this.#socket.terminate(), TRANSFER_MS_MAX).unref() };
    this.#large = large;
    this.#throttle();
    this.#traffic.roomForRequest(this.#principal, bytesMax, this.#closed.signal).then(
      (release) => {
        if (this.#large === large) large.release = release;
        else release();
        if (this.#mayRead()) this.#socket.resume();
      },
      () => {},
    );
  }

  #endLarge(): void {
    clearTimeout(this.#large?.timer);
    this.#large?.release?.();
    this.#large = undefined;
  }

  #mayRead(): boolean {
    return (
      !this.#isHeld &&
      performance.now() >= this.#resumeAt &&
      this.#socket.bufferedAmount <= UNREAD_BYTES_MAX &&
      (this.#large ? this.#large.release !== undefined : !this.#traffic.hasSentTooMuch(this.#principal))
    );
  }

  #throttle(): void {
    if (this.#socket.isPaused || this.#mayRead()) return;
    this.#socket.pause();
    const look = () => {
      if (this.#socket.readyState === this.#socket.OPEN && !this.#mayRead()) this.#look?.refresh();
      else this.#socket.resume();
    };
    clearTimeout(this.#look);
    this.#look = setTimeout(look, THROTTLE_MS).unref();
  }
}
