import { type IncomingMessage, ServerResponse } from 'node:http';
import { LRUCache } from 'lru-cache';
import type { Principal } from '../../../src/access/tokens.js';
import { delay, onAbort, within } from '../../../src/base/async.js';
import { Slots } from '../../../src/base/slots.js';
import { MINUTE_MS, SECOND_MS } from '../../../src/base/units.js';
import type { Computer } from '../../../src/computers/computer.js';
import { codeOf, ignoring } from '../../../src/protocol/errors.js';
import { type Caller, type Header, relay } from '../../../src/wire/http-relay.js';
import type { Config } from '../../config/config.js';
import type { Dispatcher } from '../../dispatch/dispatcher.js';
import type { Services } from '../../wiring/types.js';
import type { AnonymousConnections } from '../anonymous-connections.js';
import { connectTo, sendFile, sizeOf, type Visit } from './calls.js';
import { hostnameOf, inward, isFromElsewhere, isNavigation, isolating, outward } from './headers.js';
import { NOTICES, type Notice, show } from './pages.js';

/** For each User. Further requests wait their turn, since one page may ask for hundreds of modules at once. */
const REQUESTS = { atOnceMax: 64, waitingMax: 256, waitMsMax: 30 * SECOND_MS };

/** A person gets the waiting page if a wake takes longer. */
const PATIENCE_MS = 500;

/** A server gets this long to come up: after a wake for a program's request, and after a person's first try for a page. */
const START_MS_MAX = MINUTE_MS;
const RETRY_MS = 200;

interface Parts extends Pick<Services, 'previews' | 'computers'> {
  config: Config;
  dispatcher: Dispatcher;
}

/** Serves the requests whose `Host` is a preview's. They never reach the API or the pages, whatever their path. */
export class PreviewRoute {
  readonly #parts: Parts;
  readonly #anonymous: AnonymousConnections;
  readonly #isolating: Header[];
  readonly #slots = new Map<string, Slots>();
  /** Since when a page has been waiting for its server, by link. */
  readonly #waitingSince = new LRUCache<string, number>({ max: 1024, ttl: 10 * SECOND_MS, updateAgeOnGet: true });

  constructor(parts: Parts, anonymous: AnonymousConnections) {
    this.#parts = parts;
    this.#anonymous = anonymous;
    this.#isolating = isolating(parts.config.embedOrigins);
  }

  /** Returns false, and does nothing, if the request is not for a preview. */
  serve(request: IncomingMessage, caller: Caller): boolean {
    const label = this.#parts.previews.labelIn(hostnameOf(request));
    if (!label) return false;
    void this.#serve(label, request, caller)
      .catch(noticeOf)
      .then((notice) => notice && show(request, caller, notice, this.#isolating));
    return true;
  }

  async #serve(label: string, request: IncomingMessage, caller: Caller): Promise<Notice | undefined> {
    const { previews, computers, dispatcher, config } = this.#parts;
    const over = new AbortController();
    const end = () => over.abort();
    // A response that waits behind another on its connection is not told when that closes.
    request.socket.setMaxListeners(0).once('close', end);
    caller.once('close', end);
    onAbort(over.signal, () => request.socket.off('close', end));
    if (isFromElsewhere(request, config.embedOrigins)) return NOTICES.foreign;
    const principal = this.#anonymous.signIn(request, label, () => previews.authenticate(label));
    const { userId = '', forkId, preview: { port, path = '' } = {} } = principal;
    if (!(await this.#admit(principal, request, over.signal))) return NOTICES.busy;
    const computer = await computers.of(userId, forkId).catch(ignoring('not-found'));
    // Any other call would make a destroyed Computer anew.
    if (!computer || computer.lifecycle.state === 'destroyed') return NOTICES.gone;
    const visit = { dispatcher, principal, signal: over.signal };
    return port === undefined
      ? this.#download(visit, path, request, caller)
      : this.#pass(visit, computer, port, request, caller);
  }

  /** Sockets and event streams last, so they are counted apart, and keep no page from loading. */
  async #admit({ userId }: Principal, { headers }: IncomingMessage, over: AbortSignal): Promise<boolean> {
    const key = `${headers.upgrade !== undefined || headers.accept === 'text/event-stream'} ${userId}`;
    const slots = this.#slots.get(key) ?? new Slots(REQUESTS.atOnceMax);
    this.#slots.set(key, slots);
    if (slots.waiting >= REQUESTS.waitingMax) return false;
    const free = slots.tryTake() ?? (await slots.take(AbortSignal.timeout(REQUESTS.waitMsMax)));
    if (!free) return false;
    onAbort(over, () => {
      free();
      if (slots.isIdle) this.#slots.delete(key);
    });
    return !over.aborted;
  }

  async #download(visit: Visit, path: string, request: IncomingMessage, caller: Caller): Promise<Notice | undefined> {
    if (!(caller instanceof ServerResponse) || !['GET', 'HEAD'].includes(request.method ?? ''))
      return NOTICES.notReading;
    const size = await sizeOf(visit, path).catch(ignoring('not-found', 'invalid-request', 'forbidden'));
    if (size === undefined) return NOTICES.noFile;
    await sendFile(visit, { path, size }, caller, this.#isolating);
  }

  async #pass(visit: Visit, computer: Computer, port: number, request: IncomingMessage, caller: Caller) {
    const reached = await (isNavigation(request)
      ? this.#reachForPage(visit, computer, port)
      : reach(visit, computer, port));
    if ('status' in reached) return reached;
    const adapt = (answer: IncomingMessage) => ({ headers: [...outward(answer, port), ...this.#isolating] });
    const relayed = { createConnection: () => reached, path: request.url, headers: inward(request, port), adapt };
    return relay(request, caller, relayed).then(
      () => undefined,
      () => (visit.principal.ended.aborted ? NOTICES.ended : NOTICES.broken),
    );
  }

  /** The wake goes on when the visitor has been answered. */
  async #reachForPage(visit: Visit, { lifecycle }: Computer, port: number) {
    const { id } = visit.principal;
    const connecting = connectTo(visit, port).catch(ignoring('not-found'));
    const reached = await (lifecycle.state === 'running'
      ? connecting
      : within(PATIENCE_MS, connecting, () => NOTICES.waking));
    if (reached) {
      this.#waitingSince.delete(id);
      return reached;
    }
    const since = this.#waitingSince.get(id) ?? Date.now();
    this.#waitingSince.set(id, since);
    return Date.now() - since < START_MS_MAX ? NOTICES.starting : NOTICES.notListening;
  }
}

async function reach(visit: Visit, { lineage }: Computer, port: number) {
  for (; ; await delay(RETRY_MS, visit.signal)) {
    const connection = await connectTo(visit, port).catch(ignoring('not-found'));
    if (connection) return connection;
    if (!(Date.now() - Date.parse(lineage.recent(1)[0]?.at ?? '') < START_MS_MAX)) return NOTICES.notListening;
  }
}

function noticeOf(error: unknown): Notice {
  const code = codeOf(error);
  if (code === 'unauthorized') return NOTICES.ended;
  if (code === 'limit-exceeded') return NOTICES.busy;
  return code === 'updating' || code === 'revision-invalidated' ? NOTICES.waking : NOTICES.unavailable;
}
