/** Passes HTTP requests on, for the guest's proxy, the gateway and previews. Bodies are streamed both ways. */
import {
  type ClientRequest,
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type RequestOptions,
  type Server,
  ServerResponse,
  STATUS_CODES,
  request as send,
} from 'node:http';
import { type Duplex, pipeline, type Transform } from 'node:stream';
import { KiB, MINUTE_MS } from '../base/units.js';
import { codeOf } from '../protocol/errors.js';
import { forward } from './splice.js';

export type Header = [name: string, value: string];

/** Where an answer goes: to a response, or for an upgrade to the bare connection. */
export type Caller = ServerResponse | Duplex;

export interface Relayed extends Pick<RequestOptions, 'agent' | 'createConnection' | 'host' | 'port' | 'path'> {
  headers: Header[];
  /** What the caller is to get of the answer. It may throw, and then the caller gets none of it. */
  adapt?(answer: IncomingMessage): Partial<Adapted>;
}

export interface Adapted {
  statusMessage?: string;
  headers: Header[];
  /** For the body, or after an upgrade for all that follows. */
  transforms: Transform[];
}

/** Node's 16 KiB are less than some sites' cookies and policies need. */
export const HEADERS_BYTES_MAX = 64 * KiB;

/** These concern one connection, and not the message. */
const OF_ONE_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|expect|http2-settings)$/i;

function pairsOf({ rawHeaders }: IncomingMessage): Header[] {
  return rawHeaders.flatMap((name, at): Header[] => (at % 2 ? [] : [[name, rawHeaders[at + 1] ?? '']]));
}

export const without = (headers: Header[], names: RegExp) => headers.filter(([name]) => !names.test(name));

export const headersOf = (message: IncomingMessage) => without(pairsOf(message), OF_ONE_HOP);

/** The length comes last, since Node re-encodes a `Content-Disposition` that follows it. */
function listOf(headers: Header[]): string[] {
  const isLength = ([name]: Header) => Number(/^content-length$/i.test(name));
  return headers.toSorted((one, other) => isLength(one) - isLength(other)).flat();
}

function headOf(line: string, headers: Header[]): Buffer {
  return Buffer.from([line, ...headers.map((header) => header.join(': ')), '', ''].join('\r\n'), 'latin1');
}

/** A server that hands over ordinary requests and upgrades alike. It sets no time limit, since a body may be any size. */
export function createRelayServer(serve: (request: IncomingMessage, caller: Caller) => void): Server {
  const options = { maxHeaderSize: HEADERS_BYTES_MAX, requestTimeout: 0, keepAliveTimeout: MINUTE_MS, noDelay: true };
  const server = createServer(options, serve);
  return server.on('upgrade', (request, connection, rest) => {
    connection.on('error', () => {}).unshift(rest);
    if (request.headers.upgrade !== 'h2c') return serve(request, connection);
    // Some clients offer HTTP/2 with every request. To decline it, the request is read again without the offer.
    // Each reading leaves listeners on the connection, so it is the last.
    const headers: Header[] = [...without(pairsOf(request), /^(upgrade|connection)$/i), ['Connection', 'close']];
    connection.unshift(headOf(`${request.method} ${request.url} HTTP/1.1`, headers));
    server.emit('connection', connection);
  });
}

/** Answers in place of the server, and closes the connection. An answer that has begun is cut instead. */
export function answerWith(caller: Caller, status: number, body: string, more: Header[] = []): void {
  const headers: Header[] = [
    ...(more.some(([name]) => name === 'Content-Type')
      ? []
      : [['Content-Type', 'text/plain; charset=utf-8'] as Header]),
    ['Content-Length', String(Buffer.byteLength(body))],
    ['X-Content-Type-Options', 'nosniff'],
    ['Cache-Control', 'no-store'],
    ['Connection', 'close'],
    ...more,
  ];
  if (caller instanceof ServerResponse)
    return void (caller.headersSent
      ? caller.destroy()
      : caller.writeHead(status, STATUS_CODES[status], headers.flat()).end(body));
  caller.write(headOf(`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, headers));
  caller.end(body, () => caller.destroy());
}

/** Resolves once the answer has begun. If it rejects, the caller has been sent nothing. */
export function relay(request: IncomingMessage, caller: Caller, { adapt, ...options }: Relayed): Promise<void> {
  const isUpgrade = !(caller instanceof ServerResponse);
  const { upgrade = '', 'transfer-encoding': encoding, 'content-length': length } = request.headers;
  const { method = 'GET' } = request;
  const framing: Header[] = isUpgrade ? upgradeTo(upgrade) : encoding ? [['Transfer-Encoding', encoding]] : [];
  // Node would send these in chunks, which some servers refuse.
  if (!encoding && !length && /^(POST|PUT|PATCH)$/.test(method)) framing.push(['Content-Length', '0']);
  return new Promise((resolve, reject) => {
    // Node's types lack the list, which is the one way to keep the headers' order and repeats.
    const headers = listOf([...options.headers, ...framing]) as unknown as OutgoingHttpHeaders;
    const outgoing: ClientRequest = send({ ...options, method, headers, maxHeaderSize: HEADERS_BYTES_MAX });
    const onAnswer = (answer: IncomingMessage, upgraded?: Duplex, rest?: Buffer) => {
      try {
        if (rest) upgraded?.on('error', () => {}).unshift(rest);
        const { statusMessage } = answer;
        pass(answer, upgraded, caller, {
          statusMessage,
          headers: headersOf(answer),
          transforms: [],
          ...adapt?.(answer),
        });
        resolve();
      } catch (error) {
        (upgraded ?? outgoing).destroy();
        reject(error);
      }
    };
    outgoing.on('response', onAnswer).on('error', (error) => {
      // The server had just closed an idle connection. Clients try again after that, but not after a status.
      if (outgoing.reusedSocket && codeOf(error) === 'ECONNRESET') caller.destroy();
      reject(error);
    });
    outgoing.on('close', () => reject(new Error('The connection was closed.')));
    caller.once('close', () => outgoing.destroy());
    if (isUpgrade) outgoing.on('upgrade', onAnswer).end();
    else request.pipe(outgoing);
    if (encoding) outgoing.flushHeaders();
  });
}

function upgradeTo(protocol: string): Header[] {
  return [
    ['Connection', 'Upgrade'],
    ['Upgrade', protocol],
  ];
}

function pass(answer: IncomingMessage, upgraded: Duplex | undefined, caller: Caller, adapted: Adapted): void {
  const { headers, transforms } = adapted;
  // Node reads control characters here, and then refuses to write them.
  const statusMessage = adapted.statusMessage?.replace(/[^\t -~\x80-\xff]/g, '') ?? '';
  const { statusCode = 502 } = answer;
  if (caller instanceof ServerResponse) {
    caller.sendDate = false;
    caller.writeHead(statusCode, statusMessage, listOf(headers));
    // The body of a stream may begin much later.
    if (answer.headers['content-length'] === undefined) caller.flushHeaders();
    return void pipeline([answer, ...transforms, caller], () => {});
  }
  const ending: Header[] = upgraded ? upgradeTo(answer.headers.upgrade ?? '') : [['Connection', 'close']];
  caller.write(headOf(`HTTP/1.1 ${statusCode} ${statusMessage}`, [...headers, ...ending]));
  if (upgraded) forward(caller, upgraded);
  // A pipeline adds so many listeners that Node would suspect a leak.
  pipeline([upgraded ?? answer, ...transforms, caller.setMaxListeners(0)], () => caller.destroy());
}
