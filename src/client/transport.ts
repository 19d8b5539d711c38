import { abortable, delay } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { ComputerError, codeOf } from '../protocol/errors.js';
import type { Method } from '../protocol/method.js';
import { type MethodName, methods } from '../protocol/methods.js';
import { Connection, cancelled, Dropped, type RequestOptions } from './connection.js';
import { type Endpoint, openSocket } from './socket.js';

const BACKOFF_MS = { first: 25, longest: SECOND_MS };

/** A call that loses its connection this many times in a row, with nothing received, is given up. */
const DROPS_MAX = 5;

/** Parameters that are bytes. The SDK takes text for them too, and sends it as UTF-8. */
const BYTE_FIELDS = ['stdin', 'bytes'];

export type Fields = Record<string, unknown>;

/** Makes calls over whichever connection is up, and repeats those that are safe to repeat. */
export class Transport {
  readonly #endpoint: Endpoint;
  readonly #reconnectMs: number;
  readonly #closed = new AbortController();
  #connection?: Connection;
  #connecting?: Promise<Connection>;

  constructor(endpoint: Endpoint, reconnectMs: number) {
    this.#endpoint = endpoint;
    this.#reconnectMs = reconnectMs;
  }

  /** `params` is called again for each attempt, so that a stream can resume where it stopped. */
  async request(name: MethodName, params: () => Fields, { signal, onItem, upload }: RequestOptions): Promise<unknown> {
    const { mutates, endless }: Method = methods[name];
    // What has been read from an upload cannot be sent again.
    const isRepeatable = !upload && !(mutates && endless);
    const effect = mutates && isRepeatable && params().effectId === undefined ? ownEffect() : () => ({});
    let drops = 0;
    let hasStreamed = false;
    const counting: RequestOptions['onItem'] = (item, consumed) => {
      if (endless) drops = 0;
      hasStreamed = true;
      onItem?.(item, consumed);
    };
    const lost = (cause?: unknown) =>
      mutates
        ? new ComputerError(
            'outcome-unknown',
            `The connection dropped during ${name}, which may or may not have run.`,
            { cause },
          )
        : new ComputerError('provider-unavailable', `The connection dropped during ${name}.`, { cause });

    for (;;) {
      if (signal?.aborted) throw cancelled(signal);
      const connection = await abortable(this.#connect(), signal).catch((error: unknown) => {
        if (signal?.aborted) throw cancelled(signal);
        throw mutates && drops > 0 && codeOf(error) === 'provider-unavailable' ? lost(error) : error;
      });
      try {
        const fields = { ...withBytes(params()), ...effect(), ...(upload && { upload: true }) };
        return await connection.request(name, fields, { signal, onItem: counting, upload });
      } catch (error) {
        if (!(error instanceof Dropped)) throw error;
        this.#closed.signal.throwIfAborted();
        // Repeating a read that has already delivered some items would deliver them twice.
        if (!isRepeatable || (hasStreamed && !endless && !mutates) || ++drops >= DROPS_MAX) throw lost();
      }
    }
  }

  close(): void {
    this.#closed.abort(new ComputerError('aborted', 'The client is closed.'));
    this.#connection?.close();
  }

  async #connect(): Promise<Connection> {
    this.#closed.signal.throwIfAborted();
    if (this.#connection?.isOpen) return this.#connection;
    this.#connecting ??= this.#dial().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  /**
   * If the daemon has never answered, a wrong address is more likely than a restart, so the first connection is not
   * retried.
   */
  async #dial(): Promise<Connection> {
    const deadline = Date.now() + (this.#connection ? this.#reconnectMs : 0);
    for (let pause = BACKOFF_MS.first; ; pause = Math.min(pause * 2, BACKOFF_MS.longest)) {
      try {
        const connection = new Connection(await openSocket(this.#endpoint));
        if (this.#closed.signal.aborted) connection.close();
        this.#closed.signal.throwIfAborted();
        this.#connection = connection;
        return connection;
      } catch (error) {
        if (codeOf(error) !== 'provider-unavailable' || Date.now() >= deadline) throw error;
        await delay(pause, this.#closed.signal);
      }
    }
  }
}

function withBytes(params: Fields): Fields {
  const encoded = { ...params };
  for (const field of BYTE_FIELDS) {
    const value = params[field];
    if (typeof value === 'string') encoded[field] = new TextEncoder().encode(value);
  }
  if (Array.isArray(params.entries)) encoded.entries = params.entries.map((entry) => withBytes({ ...entry }));
  return encoded;
}

/**
 * Returns a function that gives the effect parameters for each attempt at one call. The attempts share an `effectId`,
 * so the daemon runs the call only once.
 */
function ownEffect(): () => Fields {
  const effectId = [...crypto.getRandomValues(new Uint32Array(4))].map((word) => word.toString(36)).join('-');
  let firstSentAt: number | undefined;
  return () => {
    const now = Date.now();
    firstSentAt ??= now;
    return { effectId, effectAgeMs: Math.max(0, now - firstSentAt) };
  };
}
