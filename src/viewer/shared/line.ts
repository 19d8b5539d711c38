import { delay, Mutex, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { Connection, Dropped } from '../../client/connection.js';
import { openSocket } from '../../client/socket.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { Item, MethodName, Params, Result } from '../../protocol/methods.js';
import { PING } from '../../protocol/rpc.js';

const BACKOFF_MS = { first: 250, longest: 5 * SECOND_MS };

/**
 * The interval between pings, and their timeout. A phone that changes networks leaves a dead socket that looks open.
 */
const PING_MS = 10 * SECOND_MS;

const STREAM_WINDOW = 3;

export type LineStatus = 'connecting' | 'connected' | 'disconnected' | 'refused';

/** Params are optional, since a viewer link supplies the ids. */
type Given<Name extends MethodName> = Partial<Params<Name>>;

/**
 * A page's connection to the daemon that served it. Unlike the SDK it never retries a call, because a key press that
 * arrives late would do the wrong thing.
 */
export class Line {
  readonly #token: string;
  #connection?: Connection;

  constructor(token: string) {
    this.#token = token;
  }

  /**
   * Connects, and reconnects until the token is refused. `work` runs once per connection, and its `signal` aborts when
   * that connection ends.
   */
  async keep(
    work: (signal: AbortSignal) => Promise<unknown>,
    onStatus: (status: LineStatus, error?: ComputerError) => void,
  ): Promise<void> {
    for (let pause = BACKOFF_MS.first; ; pause = Math.min(2 * pause, BACKOFF_MS.longest)) {
      const over = new AbortController();
      try {
        this.#connection = new Connection(
          await openSocket({ url: new URL('.', location.href).href, token: this.#token }),
        );
        pause = BACKOFF_MS.first;
        onStatus('connected');
        await Promise.race([work(over.signal), this.#ping(this.#connection, over.signal)]);
      } catch (error) {
        if (['unauthorized', 'forbidden', 'not-found'].includes(codeOf(error) ?? ''))
          return onStatus('refused', ComputerError.from(error));
      } finally {
        over.abort();
        this.#connection?.close();
      }
      onStatus('disconnected');
      await delay(pause);
    }
  }

  call<Name extends MethodName>(name: Name, params: Given<Name> = {}): Promise<Result<Name>> {
    return this.#request(name, params, {}) as Promise<Result<Name>>;
  }

  /** Handles items one at a time, and none after the stream has ended. A slow handler can check `ended` for that. */
  async stream<Name extends MethodName>(
    name: Name,
    params: Given<Name>,
    signal: AbortSignal,
    handle: (item: Item<Name>, ended: AbortSignal) => unknown,
  ): Promise<void> {
    const [mutex, ended] = [new Mutex(), new AbortController()];
    const onItem = (item: unknown, consumed: () => void) =>
      void mutex
        .run(async () => signal.aborted || ended.signal.aborted || handle(item as Item<Name>, ended.signal))
        .finally(consumed);
    await this.#request(name, { streamWindow: STREAM_WINDOW, ...params }, { signal, onItem }).finally(() =>
      ended.abort(),
    );
  }

  async #request(...[name, params, options]: Parameters<Connection['request']>): Promise<unknown> {
    const lost = () => new ComputerError('provider-unavailable', 'There is no connection to the daemon.');
    if (!this.#connection?.isOpen) throw lost();
    return this.#connection
      .request(name, params, options)
      .catch((error: unknown) => Promise.reject(error instanceof Dropped ? lost() : error));
  }

  /** Resolves when the daemon no longer answers. */
  async #ping(connection: Connection, signal: AbortSignal): Promise<void> {
    do await delay(PING_MS, signal);
    while (await within(PING_MS, connection.request(PING, {}, {}), () => false));
  }
}
