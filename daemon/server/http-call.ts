import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { CONNECTION_LOST, type ItemSink, Operation } from '../../src/fence/operation.js';
import { abortable } from '../../src/protocol/async.js';
import { ComputerError, errorCodes } from '../../src/protocol/errors.js';
import { decodeMessage, stringifyWith } from '../../src/protocol/framing.js';
import { MESSAGE_BYTES_MAX, MESSAGE_VALUES_MAX, MiB } from '../../src/protocol/limits.js';
import type { Dispatcher, Request } from '../dispatcher.js';

const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };

function line(body: unknown): string {
  const base64 = (bytes: Uint8Array) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
  return `${stringifyWith(body, base64)}\n`;
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { ...HEADERS, 'content-type': 'application/json' }).end(line(body));
}

export function sendError(response: ServerResponse, error: ComputerError): void {
  if (error.code === 'unauthorized') response.setHeader('www-authenticate', 'Bearer');
  sendJson(response, errorCodes[error.code].status, { error: error.toJSON() });
}

/** `POST /v1/<method>`. A call that streams answers in JSON lines: each `{item}`, then `{result}` or `{error}`. */
export async function serveCall(
  dispatcher: Dispatcher,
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
      if (!response.headersSent) response.writeHead(200, { ...HEADERS, 'content-type': 'application/x-ndjson' });
      response.write(line({ item }));
    },
  };

  try {
    const result = await dispatcher.dispatch({ ...call, params: await readBody(request), operation, sink });
    if (response.headersSent) response.end(line({ result }));
    else sendJson(response, 200, result);
  } catch (error) {
    if (!response.headersSent) throw error;
    response.end(line({ error: ComputerError.from(error).toJSON() }));
  }
}

export async function readBody(request: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  // The request is left open, so that the refusal can still be sent.
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MESSAGE_BYTES_MAX) break;
    chunks.push(chunk);
  }
  if (size > MESSAGE_BYTES_MAX) {
    request.resume();
    throw new ComputerError('limit-exceeded', `A request may have at most ${MESSAGE_BYTES_MAX / MiB} MiB.`);
  }
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
    return text.trim() === '' ? {} : decodeMessage(text, MESSAGE_VALUES_MAX);
  } catch (error) {
    throw error instanceof ComputerError ? error : new ComputerError('invalid-request', 'The body is not UTF-8.');
  }
}
