import { delay, Mutex, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { Connection, Dropped, type RequestOptions } from '../../client/connection.js';
import { openSocket, type Socket } from '../../client/socket.js';
import { ComputerError, codeOf, ignoring } from '../../protocol/errors.js';
import type { Item, MethodName, Params, Result } from '../../protocol/methods.js';
import { PING } from '../../protocol/rpc.js';

const BACKOFF_MS = { first: 250, longest: 5 * SECOND_MS };

/** A phone that changes networks leaves a dead socket that looks open, and the person must learn that soon. */
const SILENCE_MS = { ping: SECOND_MS, stalled: 2 * SECOND_MS, dead: 8 * SECOND_MS };

const CONNECT_MS_MAX = 5 * SECOND_MS;

const STREAM_WINDOW = 3;

/** A `stalled` line is still open, but nothing comes back on it. */
export type LineStatus = 'connecting' | 'connected' | 'stalled' | 'disconnected' | 'refused';

export const isOpen = (status: LineStatus) => status === 'connected' || status === 'stalled';

type Options = Pick<RequestOptions, 'signal' | 'upload'>;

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
        const socket = await openSocket({ url: new URL('.', location.href).href, token: this.#token }, CONNECT_MS_MAX);
        this.#connection = new Connection(socket);
        pause = BACKOFF_MS.first;
        onStatus('connected');
        await Promise.race([work(over.signal), ping(this.#connection, socket, over.signal, onStatus)]);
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

  call<Name extends MethodName>(name: Name, params: Given<Name> = {}, options: Options = {}): Promise<Result<Name>> {
    return this.#request(name, params, options) as Promise<Result<Name>>;
  }

  /** Handles items one at a time, and none after the stream has ended. A slow handler can check `ended` for that. */
  async stream<Name extends MethodName>(
    name: Name,
    params: Given<Name>,
    signal: AbortSignal,
    handle: (item: Item<Name>, ended: AbortSignal) => unknown,
    upload?: Options['upload'],
  ): Promise<void> {
    const [mutex, ended] = [new Mutex(), new AbortController()];
    const onItem = (item: unknown, consumed: () => void) =>
      void mutex
        .run(async () => signal.aborted || ended.signal.aborted || handle(item as Item<Name>, ended.signal))
        .finally(consumed);
    await this.#request(name, { streamWindow: STREAM_WINDOW, ...params }, { signal, onItem, upload }).finally(() =>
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

  /** Reads the whole of a method that streams bytes. */
  async download<Name extends 'file.read' | 'workspace.read'>(
    name: Name,
    params: Given<Name>,
  ): Promise<[Blob, Result<Name>]> {
    const parts: Blob[] = [];
    const onItem = (item: unknown, consumed: () => void) => {
      parts.push(new Blob([(item as { bytes: Uint8Array<ArrayBuffer> }).bytes]));
      consumed();
    };
    const result = await this.#request(name, { ...params, stream: true, streamWindow: STREAM_WINDOW }, { onItem });
    return [new Blob(parts, { type: 'application/octet-stream' }), result as Result<Name>];
  }
}

/** Resolves when the daemon no longer answers. Any message counts, since an answer may be queued behind large frames. */
async function ping(
  connection: Connection,
  socket: Socket,
  signal: AbortSignal,
  onStatus: (status: LineStatus) => void,
): Promise<void> {
  let heard = 0;
  socket.addEventListener('message', () => heard++);
  for (;;) {
    await delay(SILENCE_MS.ping, signal);
    const [before, answer] = [heard, connection.request(PING, {}, {}).catch(ignoring('limit-exceeded'))];
    const hearsWithin = (ms: number) =>
      within(
        ms,
        answer.then(() => true),
        () => heard > before,
      );
    if (await hearsWithin(SILENCE_MS.stalled - SILENCE_MS.ping)) continue;
    onStatus('stalled');
    if (!(await hearsWithin(SILENCE_MS.dead - SILENCE_MS.stalled))) return;
    onStatus('connected');
  }
}
