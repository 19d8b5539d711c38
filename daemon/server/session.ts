import type { WebSocket } from 'ws';
import { z } from 'zod';
import { type ItemSink, Operation } from '../../src/fence/operation.js';
import { Condition } from '../../src/protocol/async.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { decodeMessage, encodeMessage } from '../../src/protocol/framing.js';
import { SOCKET_BACKLOG_BYTES_MAX } from '../../src/protocol/limits.js';
import { isMethodName } from '../../src/protocol/methods.js';
import { ACK, CANCEL, ITEM, rpcCodes } from '../../src/protocol/rpc.js';
import { parseRequest } from '../../src/protocol/validation.js';
import type { Dispatcher } from '../dispatcher.js';

const callId = z.union([z.string().max(256), z.number()]);
type CallId = z.infer<typeof callId>;

const envelope = z.object(
  { jsonrpc: z.literal('2.0'), id: callId.optional(), method: z.string(), params: z.unknown().optional() },
  'Send one JSON-RPC request in each message.',
);
const withId = z.object({ id: callId });
const withWindow = z.object({ streamWindow: z.number() });

interface Call {
  operation: Operation;
  unacknowledged: number;
}

/** JSON-RPC on one WebSocket. Its calls run concurrently, and are aborted when it closes. */
export class Session {
  readonly #socket: WebSocket;
  readonly #dispatcher: Dispatcher;
  /** A call without an id is kept under a symbol. */
  readonly #calls = new Map<CallId | symbol, Call>();
  readonly #drained = new Condition();

  constructor(socket: WebSocket, dispatcher: Dispatcher) {
    this.#socket = socket;
    this.#dispatcher = dispatcher;
    socket.on('message', (data: Buffer, isBinary) => this.#receive(isBinary ? data : data.toString()));
    // After a malformed frame `ws` closes the socket itself.
    socket.on('error', () => {});
    socket.on('close', () => {
      const gone = new ComputerError('aborted', 'The connection closed.');
      for (const { operation } of this.#calls.values()) operation.abort(gone);
    });
  }

  #receive(data: string | Buffer): void {
    let message: unknown;
    try {
      message = decodeMessage(data);
      const { id, method, params } = parseRequest(envelope, message);
      if (method === CANCEL || method === ACK) this.#steer(method, params);
      else if (id === undefined || !this.#calls.has(id)) void this.#call(id, method, params);
      else this.#fail(null, rpcCodes.invalidRequest, new ComputerError('invalid-request', 'id: is already in flight'));
    } catch (error) {
      const code = message === undefined ? rpcCodes.parseError : rpcCodes.invalidRequest;
      this.#fail(withId.safeParse(message).data?.id ?? null, code, ComputerError.from(error));
    }
  }

  #steer(method: typeof CANCEL | typeof ACK, params: unknown): void {
    // The call may just have ended.
    const call = this.#calls.get(parseRequest(withId, params).id);
    if (!call) return;
    if (method === CANCEL) call.operation.abort(new ComputerError('aborted', 'The call was cancelled.'));
    else call.unacknowledged = Math.max(0, call.unacknowledged - 1);
    this.#drained.notify();
  }

  async #call(id: CallId | undefined, method: string, params: unknown): Promise<void> {
    const key = id ?? Symbol();
    const call = { operation: new Operation(), unacknowledged: 0 };
    this.#calls.set(key, call);
    let window: number | undefined;
    const sink: ItemSink<unknown> = {
      ready: () => {
        window ??= withWindow.safeParse(params).data?.streamWindow ?? Infinity;
        const hasRoom = () =>
          call.unacknowledged < (window ?? 0) && this.#socket.bufferedAmount <= SOCKET_BACKLOG_BYTES_MAX;
        return this.#drained.until(hasRoom, call.operation.signal);
      },
      send: (item) => {
        call.unacknowledged++;
        if (id !== undefined) this.#send({ method: ITEM, params: { id, item } });
      },
    };
    try {
      const result = await this.#dispatcher.dispatch({ method, params, operation: call.operation, sink });
      if (id !== undefined) this.#send({ id, result });
    } catch (thrown) {
      const error = ComputerError.from(thrown);
      const code = error.code === 'invalid-request' ? rpcCodes.invalidParams : rpcCodes.failed;
      if (id !== undefined) this.#fail(id, isMethodName(method) ? code : rpcCodes.methodNotFound, error);
    } finally {
      this.#calls.delete(key);
    }
  }

  #fail(id: CallId | null, code: number, error: ComputerError): void {
    const data = error.toJSON();
    this.#send({ id, error: { code, message: data.message, data } });
  }

  #send(message: object): void {
    this.#socket.send(encodeMessage({ jsonrpc: '2.0', ...message }), () => this.#drained.notify());
  }
}
