/** The connections whose HTTP the gateway reads: to check each request's host, or to put secrets in. */
import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { TLSSocket } from 'node:tls';
import type { Slots } from '../base/slots.js';
import { messageOf } from '../protocol/errors.js';
import { authorityOf, type Destination, normalHost, WEB_PORTS } from '../protocol/hosts.js';
import { connectingAgent } from '../wire/http-agent.js';
import {
  answerWith,
  type Caller,
  createRelayServer,
  type Header,
  headersOf,
  relay,
  without,
} from '../wire/http-relay.js';
import type { Authority } from './authority.js';
import { Refusal } from './refusal.js';
import { askingPlainly, scrubbedAnswer } from './scrubbed-answer.js';
import { type Swap, Swaps } from './swaps.js';

/** A connection with more unanswered requests is closed, since Node would read ahead without limit. */
const REQUESTS_AHEAD_MAX = 16;

export interface Upstream {
  destination: Destination;
  connect(): Promise<Duplex>;
  proxyHeaders?: Header[];
  /** The secrets as they are now. Absent unless the connection is TLS to a secret's host. */
  swaps?(): Swap[];
  scrubbedSockets: Slots;
  onRefusal(refusal: Refusal): void;
}

export const unreachable = (destination: Destination, error: unknown) =>
  `computerd could not reach ${authorityOf(destination)}: ${causeOf(error)}.`;

/** When each of several addresses has failed, the error itself has no message. */
const causeOf = (error: unknown) =>
  messageOf(error instanceof AggregateError ? error.errors[0] : error).replace(/\.$/, '');

export async function endTls(stream: Duplex, authority: Authority, host: string): Promise<Duplex> {
  const secureContext = await authority.contextFor(host);
  // The types ask for a socket, but any stream serves.
  const socket = new TLSSocket(stream as TLSSocket, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] });
  return socket.on('error', () => stream.destroy()).on('close', () => stream.destroy());
}

export function answerRefusal(connection: Duplex, { message }: Refusal): void {
  const refuse = (caller: Caller) => answerWith(caller, 403, `${message}\n`);
  createRelayServer((_, caller) => refuse(caller))
    .on('clientError', (_, caller) => refuse(caller))
    .emit('connection', connection);
}

export function relayRequests(connection: Duplex, upstream: Upstream): void {
  const { destination, proxyHeaders, onRefusal } = upstream;
  const agent = Object.assign(connectingAgent(upstream.connect), { maxSockets: 1 });
  connection.once('close', () => agent.destroy());
  const serve = async (request: IncomingMessage, caller: Caller) => {
    const host = hostOf(request, destination);
    const path = (proxyHeaders ? `http://${host}` : '') + request.url;
    const given = without(headersOf(request), /^host$/i);
    const first: Header[] = [['Host', host], ...(proxyHeaders ?? [])];
    if (!upstream.swaps) return relay(request, caller, { agent, path, headers: [...first, ...given] });
    if (!(caller instanceof ServerResponse)) caller.once('close', admitSocket(request, upstream));
    const swaps = new Swaps(upstream.swaps(), askingPlainly(given));
    const adapt = (answer: IncomingMessage) => scrubbedAnswer(answer, swaps, request.method);
    return relay(request, caller, { agent, path, headers: [...first, ...swaps.headers], adapt }).catch(
      (error: unknown) => Promise.reject(error instanceof Refusal ? error : new Error(swaps.scrub(causeOf(error)))),
    );
  };
  let unanswered = 0;
  const server = createRelayServer((request, caller) => {
    if (++unanswered > REQUESTS_AHEAD_MAX) return void connection.destroy();
    caller.once('close', () => unanswered--);
    serve(request, caller).catch((error: unknown) => {
      if (!(error instanceof Refusal)) return answerWith(caller, 502, `${unreachable(destination, error)}\n`);
      onRefusal(error);
      answerWith(caller, 403, `${error.message}\n`);
    });
  });
  server.emit('connection', connection);
}

/** The `Host` to send. It must be the connection's own, since a server may pass a request on to any site that it hosts. */
function hostOf({ headers, url = '' }: IncomingMessage, destination: Destination): string {
  const host = normalHost(headers.host?.replace(/:\d+$/, '') ?? destination.host);
  if (!host || !url.startsWith('/')) throw new Refusal(destination, 'wrong_protocol');
  if (host !== destination.host) throw new Refusal({ ...destination, host }, 'other_name');
  // A signature may cover the header as it was written.
  const written = [host, authorityOf(destination)].find((form) => form === headers.host);
  return written ?? (Object.values(WEB_PORTS).includes(destination.port) ? host : authorityOf(destination));
}

function admitSocket({ headers }: IncomingMessage, { destination, scrubbedSockets }: Upstream): () => void {
  if (headers.upgrade?.toLowerCase() !== 'websocket') throw new Refusal(destination, 'wrong_protocol');
  const free = scrubbedSockets.tryTake();
  if (free) return free;
  throw new Refusal(destination, 'too_many_connections');
}
