import type { WebSocket } from 'ws';
import * as z from 'zod';
import type { Release } from '../../src/access/byte-budget.js';
import type { Principal } from '../../src/access/tokens.js';
import type { Traffic } from '../../src/access/traffic.js';
import { Acknowledgements } from '../../src/base/acknowledgements.js';
import { Condition, onAbort } from '../../src/base/async.js';
import { MiB } from '../../src/base/units.js';
import { CONNECTION_LOST, type ItemSink, Operation } from '../../src/fence/operation.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { bytesIn } from '../../src/protocol/fields.js';
import { decodeMessage } from '../../src/protocol/framing.js';
import {
  MESSAGE_BYTES_MAX,
  MESSAGE_VALUES_MAX,
  SOCKET_BACKLOG_BYTES_MAX,
  UPLOAD_WINDOW,
} from '../../src/protocol/limits.js';
import { isMethodName } from '../../src/protocol/methods.js';
import { ACK, CANCEL, CLOSE_UNAUTHORIZED, INPUT, ITEM, PING, rpcCodes } from '../../src/protocol/rpc.js';
import { parseRequest } from '../../src/protocol/validation.js';
import { type Dispatcher, userIdIn } from '../dispatch/dispatcher.js';
import type { Backpressure } from './backpressure.js';
import { BEGINNING_BYTES } from './message-sizes.js';
import { send } from './send.js';
import { Upload } from './upload.js';

const callId = z.union([z.string().max(256), z.number()]);
type CallId = z.infer<typeof callId>;

const envelope = z.object(
  { jsonrpc: z.literal('2.0'), id: callId.optional(), method: z.string(), params: z.unknown().optional() },
  'Send one JSON-RPC request in each message.',
);
const withId = z.object({ id: callId });
const steering = withId.extend({ bytes: bytesIn.optional() });
const withWindow = z.object({ streamWindow: z.number() });

interface Call {
  operation: Operation;
  upload: Upload;
  unacknowledged: number;
}

/** The close code of a connection that broke, as opposed to one that was closed. */
const CLOSE_ABNORMAL = 1006;

const OVERSIZED = new ComputerError('limit-exceeded', `A message may have at most ${MESSAGE_BYTES_MAX / MiB} MiB.`, {
  hint: 'Send a larger file with `upload`.',
});

/** JSON-RPC on one WebSocket. Its calls run concurrently, and are aborted when it closes. */
export class Session {
  readonly #socket: WebSocket;
  readonly #dispatcher: Dispatcher;
  readonly #principal: Principal;
  /** A call without an id is kept under a symbol. */
  readonly #calls = new Map<CallId | symbol, Call>();
  readonly #drained = new Condition();
  readonly #closed = new AbortController();
  readonly #traffic: Traffic;

  constructor(
    socket: WebSocket,
    backpressure: Backpressure,
    principal: Principal,
    { dispatcher, traffic }: { dispatcher: Dispatcher; traffic: Traffic },
  ) {
    this.#principal = principal;
    this.#socket = socket;
    this.#dispatcher = dispatcher;
    this.#traffic = traffic;
    socket.on('message', (data: Buffer, isBinary) => {
      const release = backpressure.noteMessage(data.length);
      const held = this.#receive(isBinary ? data : data.toString());
      if (held) void held.then(release);
      else release();
    });
    backpressure.onOversized = (beginning) => this.#fail(leadingIdOf(beginning), rpcCodes.invalidRequest, OVERSIZED);
    // After a malformed frame `ws` closes the socket itself.
    socket.on('error', () => {});
    // The close waits one turn of the event loop, so that a token which revokes itself still gets its answer.
    const stop = onAbort(principal.ended, () => setImmediate(() => socket.close(CLOSE_UNAUTHORIZED, 'unauthorized')));
    socket.on('close', (code) => {
      stop();
      const gone =
        code === CLOSE_ABNORMAL ? CONNECTION_LOST : new ComputerError('aborted', 'The connection was closed.');
      for (const { operation } of this.#calls.values()) operation.abort(gone);
      this.#closed.abort(gone);
    });
  }

  /** If the message's bytes are still needed, returns a promise that resolves when they no longer are. */
  #receive(data: string | Buffer): Promise<void> | undefined {
    let message: unknown;
    try {
      message = decodeMessage(data, MESSAGE_VALUES_MAX);
      const input = plainInputOf(message);
      if (input) return this.#steer(INPUT, input.id, () => input.bytes);
      const { id, method, params } = parseRequest(envelope, message);
      if (method === CANCEL || method === ACK || method === INPUT)
        return this.#steer(method, parseRequest(withId, params).id, () => parseRequest(steering, params).bytes);
      if (method === PING) this.#send({ id, result: {} });
      else if (id === undefined || !this.#calls.has(id)) return this.#call(id, method, params);
      else this.#fail(null, rpcCodes.invalidRequest, new ComputerError('invalid-request', 'id: is already in flight'));
    } catch (error) {
      const code = message === undefined ? rpcCodes.parseError : rpcCodes.invalidRequest;
      this.#fail(withId.safeParse(message).data?.id ?? leadingIdOf(data), code, ComputerError.from(error));
    }
    return undefined;
  }

  #steer(
    method: typeof CANCEL | typeof ACK | typeof INPUT,
    id: CallId,
    bytesOf: () => Uint8Array | undefined,
  ): Promise<void> | undefined {
    // The call may just have ended.
    const call = this.#calls.get(id);
    if (!call) return undefined;
    try {
      if (method === CANCEL) throw new ComputerError('aborted', 'The call was cancelled.');
      if (method === INPUT) return call.upload.push(bytesOf());
      call.unacknowledged = Math.max(0, call.unacknowledged - 1);
      this.#drained.notify();
    } catch (error) {
      call.operation.abort(ComputerError.from(error));
    }
    return undefined;
  }

  async #call(id: CallId | undefined, method: string, params: unknown): Promise<void> {
    const key = id ?? Symbol();
    const operation = new Operation();
    const acknowledgements = new Acknowledgements(UPLOAD_WINDOW, () => {
      if (this.#calls.get(key) === call) this.#send({ method: ACK, params: { id } });
    });
    const upload = new Upload(operation.signal, () => acknowledgements.add());
    const call: Call = { operation, upload, unacknowledged: 0 };
    this.#calls.set(key, call);
    let window: number | undefined;
    const sink: ItemSink<unknown> = {
      ready: () => {
        window ??= withWindow.safeParse(params).data?.streamWindow ?? Infinity;
        const hasRoom = () =>
          call.unacknowledged < (window ?? 0) && this.#socket.bufferedAmount <= SOCKET_BACKLOG_BYTES_MAX;
        return hasRoom() ? undefined : this.#drained.until(hasRoom, operation.signal);
      },
      send: (item) => {
        call.unacknowledged++;
        if (id !== undefined) this.#send({ method: ITEM, params: { id, item } });
      },
    };
    try {
      const result = await this.#dispatcher.dispatch({
        principal: this.#principal,
        method,
        params,
        operation,
        sink,
        upload,
        connection: this.#closed.signal,
      });
      const cut = () => this.#socket.terminate();
      const charge = (bytes: number) =>
        this.#traffic.chargeAnswer({ principal: this.#principal, userId: userIdIn(params), method }, bytes, cut);
      if (id !== undefined) this.#send({ id, result }, charge);
    } catch (thrown) {
      const error = ComputerError.from(thrown);
      const code = error.code === 'invalid-request' ? rpcCodes.invalidParams : rpcCodes.failed;
      if (id !== undefined) this.#fail(id, isMethodName(method) ? code : rpcCodes.methodNotFound, error);
    } finally {
      this.#calls.delete(key);
      upload.discard();
    }
  }

  #fail(id: CallId | null, code: number, error: ComputerError): void {
    const data = error.toJSON();
    this.#send({ id, error: { code, message: data.message, data } });
  }

  #send(message: object, charge?: (bytes: number) => Release): void {
    send(this.#socket, { jsonrpc: '2.0', ...message }, () => this.#drained.notify(), charge);
  }
}

/** An `$/input` as the SDK sends it for each key, which is recognised without a schema to keep the echo quick. */
function plainInputOf(message: unknown): { id: number; bytes: Uint8Array } | undefined {
  const { jsonrpc, method, params } = Object(message) as Record<string, unknown>;
  const { id, bytes } = Object(params) as Record<string, unknown>;
  const isPlain = jsonrpc === '2.0' && method === INPUT && typeof id === 'number' && bytes instanceof Uint8Array;
  return isPlain ? { id, bytes } : undefined;
}

/**
 * Finds the id of a message that is too deep or too large to parse, so that the error reaches the right call. This
 * works only if the `id` comes first, or after `jsonrpc`, as it does in most.
 */
function leadingIdOf(data: string | Buffer): CallId | null {
  const start = typeof data === 'string' ? data.slice(0, BEGINNING_BYTES) : data.toString('latin1', 0, BEGINNING_BYTES);
  const [, id] = /^(?:.{4})?\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*([1-9]\d{0,14}|0|"[\w.:-]*"),/s.exec(start) ?? [];
  return id === undefined ? null : JSON.parse(id);
}
