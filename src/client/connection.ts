import { Acknowledgements } from '../base/acknowledgements.js';
import { Condition, onAbort } from '../base/async.js';
import { MiB, SECOND_MS } from '../base/units.js';
import { ComputerError, isErrorBody } from '../protocol/errors.js';
import { decodeMessage, encodeMessage } from '../protocol/framing.js';
import { MESSAGE_BYTES_MAX, UPLOAD_CHUNK_BYTES_MAX, UPLOAD_WINDOW } from '../protocol/limits.js';
import { ACK, CANCEL, INPUT, ITEM } from '../protocol/rpc.js';
import type { Socket } from './socket.js';

/** A cancelled call waits this long for the daemon to say how far it got. */
const CANCEL_GRACE_MS = 3 * SECOND_MS;

const OPEN = 1;

export interface RequestOptions {
  signal?: AbortSignal;
  /** Calling `consumed` tells the daemon that there is room for one more item. */
  onItem?(item: unknown, consumed: () => void): void;
  upload?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

interface Pending extends RequestOptions {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** `$/input` messages that the daemon has not acknowledged. */
  inFlight: number;
  acknowledgements: Acknowledgements;
}

interface Incoming {
  id?: number;
  result?: unknown;
  error?: { data?: unknown };
  method?: string;
  params?: { id: number; item: unknown };
}

/** The socket closed after the request was sent. */
export class Dropped extends Error {}

export function cancelled(signal: AbortSignal | undefined): ComputerError {
  const cause: unknown = signal?.reason;
  return cause instanceof ComputerError ? cause : new ComputerError('aborted', 'The call was cancelled.', { cause });
}

/** JSON-RPC on one socket, for as long as that lasts. */
export class Connection {
  readonly #socket: Socket;
  readonly #pending = new Map<number, Pending>();
  readonly #acknowledged = new Condition();
  #lastId = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.addEventListener('message', ({ data }) => {
      try {
        this.#receive(decodeMessage(data instanceof ArrayBuffer ? new Uint8Array(data) : (data as string)) as Incoming);
      } catch {
        this.close();
      }
    });
    socket.addEventListener('close', () => this.close());
  }

  get isOpen(): boolean {
    return this.#socket.readyState === OPEN;
  }

  async request(method: string, params: Record<string, unknown>, options: RequestOptions): Promise<unknown> {
    const id = ++this.#lastId;
    const message = encodeMessage({ jsonrpc: '2.0', id, method, params });
    if (message.length > MESSAGE_BYTES_MAX) {
      throw new ComputerError('limit-exceeded', `A call may have at most ${MESSAGE_BYTES_MAX / MiB} MiB.`);
    }
    const acknowledgements = new Acknowledgements(Number(params.streamWindow ?? 1), () => this.#notify(ACK, { id }));
    const reply = new Promise((resolve, reject) =>
      this.#pending.set(id, { ...options, resolve, reject, inFlight: 0, acknowledgements }),
    );
    this.#socket.send(message);
    if (options.upload) this.#upload(id, options.upload).catch((error: unknown) => this.#abandon(id, error));
    let grace: ReturnType<typeof setTimeout> | undefined;
    const stop = onAbort(options.signal, () => {
      this.#notify(CANCEL, { id });
      grace = setTimeout(() => this.#pending.get(id)?.reject(cancelled(options.signal)), CANCEL_GRACE_MS);
    });
    return reply.finally(() => {
      stop();
      clearTimeout(grace);
      this.#pending.delete(id);
      this.#acknowledged.notify();
    });
  }

  close(): void {
    this.#socket.close();
    for (const { reject } of this.#pending.values()) reject(new Dropped());
  }

  async #upload(id: number, source: NonNullable<RequestOptions['upload']>): Promise<void> {
    for await (const given of source) {
      const chunk = typeof given === 'string' ? new TextEncoder().encode(given) : given;
      for (let at = 0; at < chunk.length; at += UPLOAD_CHUNK_BYTES_MAX) {
        await this.#acknowledged.until(() => (this.#pending.get(id)?.inFlight ?? 0) < UPLOAD_WINDOW);
        const pending = this.#pending.get(id);
        if (!pending) return;
        pending.inFlight++;
        this.#notify(INPUT, { id, bytes: chunk.subarray(at, at + UPLOAD_CHUNK_BYTES_MAX) });
      }
    }
    this.#notify(INPUT, { id });
  }

  /** Cancels a call whose upload source has thrown, and rejects it with that error. */
  #abandon(id: number, error: unknown): void {
    this.#notify(CANCEL, { id });
    this.#pending.get(id)?.reject(error);
  }

  #notify(method: string, params: { id: number; bytes?: Uint8Array }): void {
    if (this.isOpen) this.#socket.send(encodeMessage({ jsonrpc: '2.0', method, params }));
  }

  #receive({ id, result, error, method, params }: Incoming): void {
    const callId = params?.id ?? id ?? 0;
    const pending = this.#pending.get(callId);
    if (!pending) return;
    if (method === ITEM) pending.onItem?.(params?.item, () => pending.acknowledgements.add());
    else if (method === ACK) {
      pending.inFlight--;
      this.#acknowledged.notify();
    } else if (error)
      pending.reject(
        isErrorBody(error.data) ? ComputerError.fromBody(error.data) : ComputerError.from('The answer is not valid.'),
      );
    else if (method === undefined) pending.resolve(result);
  }
}
