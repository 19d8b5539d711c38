import { once } from 'node:events';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';
import { onAbort, untilAborted } from '../base/async.js';
import { ComputerError } from '../protocol/errors.js';
import { decodeMessage } from '../protocol/framing.js';
import {
  type CallItem,
  type CallName,
  type CallParams,
  type CallResult,
  guestCalls,
  type Reply,
  request,
} from '../wire/calls.js';
import type { Channel } from '../wire/channel.js';
import { TUNNEL } from '../wire/gateway.js';
import { DIRECT_SOCKET } from '../wire/guest.js';
import { Multiplexer } from '../wire/multiplexer.js';
import { encodeReply } from '../wire/replies.js';

export interface Call<Item> {
  /** Aborts when the host cancels the call or goes away. */
  signal: AbortSignal;
  /** Resolves once there is room for the item. */
  emit(item: Item): Promise<void>;
  upload: AsyncIterable<Uint8Array>;
}

export type Handlers = {
  [Name in Exclude<CallName, 'dial'>]: (
    params: CallParams<Name>,
    call: Call<CallItem<Name>>,
  ) => CallResult<Name> | Promise<CallResult<Name>>;
};

/**
 * Answers the host's calls. Any connection may call `hello` and `dial`, and `desktop.prepare` before the first `bind`. Only
 * the last to call `bind` may call anything else.
 */
export class GuestServer {
  readonly #handlers: Handlers;
  readonly #onTunnel: (channel: Channel) => void;
  #bound?: Multiplexer;

  constructor(handlers: Handlers, onTunnel: (channel: Channel) => void) {
    this.#handlers = handlers;
    this.#onTunnel = onTunnel;
  }

  serve(stream: Duplex): void {
    const connection: Multiplexer = new Multiplexer(stream, (channel) => {
      // This rejects only if the channel has closed, and then there is nobody to report to.
      this.#answer(connection, channel).catch(() => {});
    });
  }

  async #dial(): Promise<CallResult<'dial'>> {
    const socket = connect(DIRECT_SOCKET);
    await once(socket, 'connect');
    this.serve(socket);
    return {};
  }

  async #answer(connection: Multiplexer, channel: Channel): Promise<void> {
    const send = (message: Reply) => channel.send(encodeReply(message));
    const cancelled = new AbortController();
    onAbort(channel.signal, () => cancelled.abort(CANCELLED));
    try {
      const { call, params } = request.parse(decodeMessage(await channel.receive()));
      if (call === TUNNEL && this.#bound === connection) {
        this.#onTunnel(channel);
        return await untilAborted(cancelled.signal).catch(() => {});
      }
      if (!isKnown(call)) {
        throw new ComputerError('capability-unavailable', `This Computer's guest does not know ${call}.`, {
          hint: 'Rebind the Computer to give it the current guest.',
        });
      }
      if (call === 'dial') return await send({ result: await this.#dial() });
      if (call === 'bind' && this.#bound !== connection) {
        this.#bound?.close();
        this.#bound = connection;
      }
      const isOpenToAll = call === 'hello' || (call === 'desktop.prepare' && !this.#bound);
      if (!isOpenToAll && this.#bound !== connection) throw new ComputerError('forbidden', 'Bind first.');
      const handler = this.#handlers[call] as (params: unknown, call: Call<unknown>) => unknown;
      const result = await handler(guestCalls[call].params.parse(params), {
        signal: cancelled.signal,
        emit: (item) => send({ item }),
        upload: uploadOf(channel, cancelled.signal),
      });
      await send({ result });
    } catch (error) {
      await send({ error: ComputerError.from(error).toJSON() });
    } finally {
      channel.close();
    }
  }
}

/** The guest outlives the daemon, so a later daemon may make calls that this guest lacks. */
const isKnown = (call: string): call is CallName => Object.hasOwn(guestCalls, call);

const CANCELLED = new ComputerError('aborted', 'The call was cancelled.');

async function* uploadOf(channel: Channel, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const next = () => channel.receivePieces(signal);
  for (let pieces = await next(); pieces.length > 0; pieces = await next()) for (const piece of pieces) yield piece;
}
