import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Limits } from '../../src/access/limits.js';
import type { Principal } from '../../src/access/tokens.js';
import { SMALL_BYTES_MAX, type Traffic } from '../../src/access/traffic.js';
import { abortable, delay, onAbort } from '../../src/base/async.js';
import { ByteSink } from '../../src/base/byte-sink.js';
import { MiB } from '../../src/base/units.js';
import { CONNECTION_LOST, type ItemSink, Operation } from '../../src/fence/operation.js';
import { ComputerError, errorCodes } from '../../src/protocol/errors.js';
import { decodeMessage } from '../../src/protocol/framing.js';
import { MESSAGE_BYTES_MAX, MESSAGE_VALUES_MAX } from '../../src/protocol/limits.js';
import type { Method } from '../../src/protocol/method.js';
import { isMethodName, methods } from '../../src/protocol/methods.js';
import { type Dispatcher, type Request, userIdIn } from '../dispatch/dispatcher.js';
import { jsonLine } from './json-line.js';

const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
const JSON_HEADERS = { ...HEADERS, 'content-type': 'application/json' };
/** The last header keeps nginx from holding items back. */
const LINES_HEADERS = { ...HEADERS, 'content-type': 'application/x-ndjson', 'x-accel-buffering': 'no' };

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, JSON_HEADERS).end(jsonLine(body));
}

export function sendError(response: ServerResponse, error: ComputerError): void {
  if (error.code === 'unauthorized') response.setHeader('www-authenticate', 'Bearer');
  sendJson(response, errorCodes[error.code].status, { error: error.toJSON() });
}

/** With this header the parameters are there, and the body is the call's upload. */
export const PARAMS_HEADER = 'computerd-params';

/** Whether the answer is in lines must follow from the request alone, and not from whether an item has come. */
function asksForLines(method: string, params: unknown): boolean {
  const { item, endless }: Partial<Method> = isMethodName(method) ? methods[method] : {};
  const { stream, progress } = Object(params) as Record<string, unknown>;
  return item !== undefined && (endless || stream === true || progress === true);
}

function paramsIn(header: string): object {
  // Node gives each byte of a header as one character.
  const params = parseParams(Buffer.from(header, 'latin1'), 'The header Computerd-Params');
  return { ...(params as object), upload: true };
}

/** Throws if the body is cut short, so that half of it is never taken for all. */
async function* uploadOf(limits: Limits, principal: Principal, request: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      const debtMs = limits.pace(principal, chunk.length);
      if (debtMs > 0) await delay(debtMs);
      yield chunk;
    }
  } catch {
    throw CONNECTION_LOST;
  }
}

/** `POST /v1/<method>`. A call that streams answers in JSON lines: each `{item}`, then `{result}` or `{error}`. */
export async function serveCall(
  { dispatcher, traffic, limits }: { dispatcher: Dispatcher; traffic: Traffic; limits: Limits },
  call: Pick<Request, 'principal' | 'method'>,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const operation = new Operation();
  response.on('close', () => {
    if (!response.writableEnded) operation.abort(CONNECTION_LOST);
  });
  const sink: ItemSink<unknown> = {
    async ready() {
      if (response.writableNeedDrain) await abortable(once(response, 'drain'), operation.signal);
    },
    send(item) {
      if (!response.headersSent) response.writeHead(200, LINES_HEADERS);
      response.write(jsonLine({ item }));
    },
  };

  try {
    const header = request.headers[PARAMS_HEADER]?.toString();
    const params = header === undefined ? await readBody(traffic, call.principal, request, response) : paramsIn(header);
    const upload = header === undefined ? undefined : uploadOf(limits, call.principal, request);
    const result = await dispatcher.dispatch({ ...call, params, operation, sink, upload });
    if (response.destroyed) return;
    const isInLines = response.headersSent || asksForLines(call.method, params);
    const answer = jsonLine(isInLines ? { result } : result);
    const cut = () => response.destroy();
    response.once('close', traffic.chargeAnswer({ ...call, userId: userIdIn(params) }, answer.length, cut));
    if (!response.headersSent) response.writeHead(200, isInLines ? LINES_HEADERS : JSON_HEADERS);
    response.end(answer);
  } catch (error) {
    if (!response.headersSent) throw error;
    response.end(jsonLine({ error: ComputerError.from(error).toJSON() }));
  } finally {
    // Many clients read the answer only once they have sent all of the body.
    request.removeAllListeners('readable').resume();
  }
}

/** Before a large body is read, memory is reserved for it. The reservation lasts until the call has been answered. */
export async function readBody(
  traffic: Traffic,
  principal: Principal,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<unknown> {
  const declared = Number(request.headers['content-length'] ?? MESSAGE_BYTES_MAX);
  const closed = new AbortController();
  response.once('close', () => closed.abort(CONNECTION_LOST));
  const body = new ByteSink();
  let size = 0;
  // The request is left open, so that the refusal can still be sent.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (Math.max(size, declared) > MESSAGE_BYTES_MAX) break;
    if (size > SMALL_BYTES_MAX && body.length <= SMALL_BYTES_MAX) {
      onAbort(closed.signal, await traffic.roomForRequest(principal, declared, closed.signal));
      body.expect(declared);
    }
    body.append(chunk);
  }
  if (Math.max(size, declared) > MESSAGE_BYTES_MAX) {
    request.resume();
    throw new ComputerError('limit-exceeded', `A request may have at most ${MESSAGE_BYTES_MAX / MiB} MiB.`, {
      hint: 'Send a larger file as the body, with the parameters in the header Computerd-Params.',
    });
  }
  return parseParams(body.take(), 'The body');
}

function parseParams(bytes: Uint8Array, source: string): unknown {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return text.trim() === '' ? {} : decodeMessage(text, MESSAGE_VALUES_MAX);
  } catch (error) {
    throw error instanceof ComputerError ? error : new ComputerError('invalid-request', `${source} is not UTF-8.`);
  }
}
