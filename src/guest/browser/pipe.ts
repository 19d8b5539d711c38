import { EventEmitter } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { onAbort } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { messageSplitter } from '../../wire/devtools.js';

const ANSWER_MS_MAX = 10 * SECOND_MS;

/**
 * The guest's own message ids start here, far above its clients' ids. The error for a session that has gone carries no
 * session id, so it could otherwise be mistaken for a reply to the guest.
 */
const FIRST_ID = 2 ** 30;

export interface Message {
  id?: number;
  method?: string;
  sessionId?: string;
  params?: { sessionId?: string; browserContextId?: string };
  result?: unknown;
  error?: { message: string };
}

export const BROWSER_CLOSED = new ComputerError('provider-failure', 'The browser has closed.', {
  reason: 'browser_closed',
  hint: 'The next action starts it again.',
});

/** The one DevTools connection to a Chromium. It is a pipe, so no other process can reach it. */
export class Pipe {
  /** By session id, the receiver of each session that belongs to a client and not to the guest. */
  readonly clients = new Map<string, (message: Message, raw: Buffer) => void>();
  readonly closed: AbortSignal;
  readonly #input: Writable;
  readonly #events = new EventEmitter();
  readonly #pending = new Map<number, (message: Message) => void>();
  #lastId = FIRST_ID;

  constructor(input: Writable, output: Readable, closed: AbortSignal) {
    this.#input = input.on('error', () => {});
    this.closed = closed;
    output
      .on('error', () => {})
      .on(
        'data',
        messageSplitter((raw) => this.#receive(raw), Infinity),
      );
  }

  write(message: Message): void {
    this.#input.write(`${JSON.stringify(message)}\0`);
  }

  send<Result = unknown>(
    method: string,
    params: object = {},
    { sessionId, timeoutMs = ANSWER_MS_MAX }: { sessionId?: string; timeoutMs?: number } = {},
  ): Promise<Result> {
    const id = ++this.#lastId;
    let cleanUp = () => {};
    return new Promise<Result>((resolve, reject) => {
      const timer = setTimeout(
        () => reject(new ComputerError('timeout', `The browser did not answer ${method}.`)),
        timeoutMs,
      );
      const stop = onAbort(this.closed, () => reject(BROWSER_CLOSED));
      cleanUp = () => {
        clearTimeout(timer);
        stop();
        this.#pending.delete(id);
      };
      this.#pending.set(id, ({ result, error }) =>
        error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result as Result),
      );
      this.write({ id, method, params, sessionId });
    }).finally(() => cleanUp());
  }

  /** A listener's errors are ignored. They mean that its target has just closed, and no caller waits for them. */
  on<Params>(method: string, listener: (params: Params, sessionId: string | undefined) => unknown): () => void {
    const guarded = async (params: Params, sessionId?: string) => listener(params, sessionId);
    const wrapped = (params: Params, sessionId?: string) => void guarded(params, sessionId).catch(() => {});
    this.#events.on(method, wrapped);
    return () => this.#events.off(method, wrapped);
  }

  #receive(raw: Buffer): void {
    const message: Message = JSON.parse(raw.toString());
    const client = message.sessionId && this.clients.get(message.sessionId);
    if (client) client(message, raw);
    else if (message.id !== undefined) this.#pending.get(message.id)?.(message);
    else if (message.method) this.#events.emit(message.method, message.params, message.sessionId);
  }
}
