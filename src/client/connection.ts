import { onAbort } from '../protocol/async.js';
import { ComputerError, errorBody } from '../protocol/errors.js';
import { decodeMessage, encodeMessage } from '../protocol/framing.js';
import { MESSAGE_BYTES_MAX, MiB, SECOND_MS } from '../protocol/limits.js';
import { ACK, CANCEL, ITEM } from '../protocol/rpc.js';
import type { Socket } from './socket.js';

/** A cancelled call waits this long for the daemon to say how far it got. */
const CANCEL_GRACE_MS = 3 * SECOND_MS;

const OPEN = 1;

export interface RequestOptions {
  signal?: AbortSignal;
  /** `consumed` tells the daemon that there is room for one more. */
  onItem?(item: unknown, consumed: () => void): void;
}

interface Pending extends RequestOptions {
  resolve(result: unknown): void;
  reject(error: unknown): void;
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

  async request(method: string, params: unknown, options: RequestOptions): Promise<unknown> {
    const id = ++this.#lastId;
    const message = encodeMessage({ jsonrpc: '2.0', id, method, params });
    if (message.length > MESSAGE_BYTES_MAX) {
      throw new ComputerError('limit-exceeded', `A call may have at most ${MESSAGE_BYTES_MAX / MiB} MiB.`);
    }
    const reply = new Promise((resolve, reject) => this.#pending.set(id, { ...options, resolve, reject }));
    this.#socket.send(message);
    let grace: ReturnType<typeof setTimeout> | undefined;
    const stop = onAbort(options.signal, () => {
      this.#notify(CANCEL, id);
      grace = setTimeout(() => this.#pending.get(id)?.reject(cancelled(options.signal)), CANCEL_GRACE_MS);
    });
    return reply.finally(() => {
      stop();
      clearTimeout(grace);
      this.#pending.delete(id);
    });
  }

  close(): void {
    this.#socket.close();
    for (const { reject } of this.#pending.values()) reject(new Dropped());
  }

  #notify(method: string, id: number): void {
    if (this.isOpen) this.#socket.send(JSON.stringify({ jsonrpc: '2.0', method, params: { id } }));
  }

  #receive({ id, result, error, method, params }: Incoming): void {
    const pending = this.#pending.get(params?.id ?? id ?? 0);
    if (method === ITEM && params) {
      try {
        pending?.onItem?.(params.item, () => this.#notify(ACK, params.id));
      } catch (thrown) {
        this.#notify(CANCEL, params.id);
        pending?.reject(thrown);
      }
    } else if (error) pending?.reject(ComputerError.fromBody(errorBody.parse(error.data)));
    else if (method === undefined) pending?.resolve(result);
  }
}
