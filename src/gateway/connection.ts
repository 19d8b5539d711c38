import type { Duplex } from 'node:stream';
import { onAbort, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { NetworkTerms } from '../computers/network.js';
import { type Destination, WEB_PORTS } from '../protocol/hosts.js';
import type { Channel } from '../wire/channel.js';
import { type Meter, streamOf } from '../wire/gateway.js';
import type { LaneWriter } from '../wire/lanes.js';
import { forward, splice } from '../wire/splice.js';
import { SSH_PORT, sshRefusal } from '../wire/ssh.js';
import { type Account, REFUSAL_COST } from './accounts.js';
import type { Authority } from './authority.js';
import { type Beginning, beginningOf } from './client-hello.js';
import type { Dialed, Dialer } from './dialer.js';
import type { NetworkLog } from './network-log.js';
import { Refusal } from './refusal.js';
import { answerRefusal, endTls, relayRequests, unreachable } from './requests.js';
import { objectionTo, outlasts, type Treatment, treatmentOf } from './treatment.js';

/** A refused connection lasts this long at most. */
const EXPLAIN_MS_MAX = 10 * SECOND_MS;

/** A program that waits for the server to speak first is given the refusal as a line of text after this long. */
const SILENCE_MS_MAX = SECOND_MS;

/** What the connections of one guest share. */
export interface Scene {
  /** For the User's usage. */
  countBytes(bytes: number): void;
  dialer: Dialer;
  account: Account;
  log: NetworkLog;
  authority: Authority;
  terms(): NetworkTerms;
  placeholderOf(name: string): string;
}

/** One connection out of a Computer, from the decision to its end. */
export class Connection {
  readonly #scene: Scene;
  readonly #channel: Channel;
  readonly #destination: Destination;
  readonly #isBrowser?: boolean;
  readonly #treatment: Treatment;
  /** Unlike the channel's signal, this aborts only once all that the program sent has been passed on. */
  readonly #ended = new AbortController();
  readonly #writer?: LaneWriter;
  #stream?: Duplex;
  #endsWithSocket = false;

  constructor(
    scene: Scene,
    channel: Channel,
    { isBrowser, ...destination }: Destination & { isBrowser?: boolean },
    writer?: LaneWriter,
  ) {
    this.#writer = writer;
    this.#scene = scene;
    this.#channel = channel;
    this.#destination = destination;
    this.#isBrowser = isBrowser;
    this.#treatment = treatmentOf(scene.terms(), destination);
    onAbort(channel.signal, () => this.#stream ?? this.cut());
  }

  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  cut(): void {
    this.#channel.close();
    this.#stream?.destroy();
    this.#ended.abort();
  }

  cutIfVoid(): void {
    if (!outlasts(this.#treatment, treatmentOf(this.#scene.terms(), this.#destination))) this.cut();
  }

  /** For a connection that there is no room for, not even to explain that. */
  async turnAway(): Promise<void> {
    const refusal = new Refusal(this.#destination, 'too_many_connections');
    this.#noteRefusal(refusal);
    await this.#fail(refusal.message);
  }

  /** Resolves once the connection runs by itself. */
  async serve(): Promise<void> {
    const { dialer, log } = this.#scene;
    const destination = this.#destination;
    let dialed: Dialed;
    try {
      // A name that is not listed is not resolved either, since the question itself could carry data away.
      if (!this.#treatment.isAllowed) throw new Refusal(destination, 'not_listed');
      dialed = await dialer.dial(destination, this.ended, () => this.#writer?.hasLane === true);
    } catch (error) {
      if (this.ended.aborted) return;
      if (error instanceof Refusal) return this.#explain(error);
      log.noteAllowed(destination, unreachable(destination, error));
      return this.#fail(unreachable(destination, error));
    }
    await this.#join(await this.#open(log.noteAllowed(destination)), dialed);
  }

  async #join(stream: Duplex, dialed: Dialed): Promise<void> {
    const { checksName, secrets } = this.#treatment;
    const { port, host } = this.#destination;
    const { socket } = dialed;
    const isPlainHttp = port === WEB_PORTS.http;
    if (isPlainHttp && (checksName || dialed.proxyHeaders)) return this.#relay(stream, dialed, { isSecret: false });
    if (isPlainHttp || (!checksName && secrets.length === 0)) return splice(stream, this.#drained(socket));
    // In TLS the client speaks first. In other protocols it may be waiting for the server.
    const expectsTls = port === WEB_PORTS.https || secrets.length > 0;
    if (!expectsTls) forward(socket, stream);
    const beginning = await beginningOf(stream);
    const objection = checksName ? objectionTo(beginning, this.#destination) : undefined;
    if (objection) {
      socket.destroy();
      return this.#explain(objection, beginning);
    }
    if (secrets.length > 0 && beginning.kind === 'tls')
      return this.#relay(await endTls(stream, this.#scene.authority, host), dialed, { isSecret: true });
    if (expectsTls) forward(socket, stream);
    forward(stream, this.#drained(socket));
  }

  #relay(connection: Duplex, first: Dialed, { isSecret }: { isSecret: boolean }): void {
    const { dialer, account, terms, placeholderOf } = this.#scene;
    const destination = this.#destination;
    const unused = [first];
    const connect = async () => {
      // The server may have given up on the first connection while the program was silent.
      const kept = unused.pop();
      const { socket } = kept?.socket.readable ? kept : await dialer.dial(destination, this.ended);
      return isSecret ? dialer.secure(socket, destination.host, this.ended) : socket;
    };
    const swaps = () =>
      treatmentOf(terms(), destination).secrets.map(({ name, value }) => ({ placeholder: placeholderOf(name), value }));
    relayRequests(connection, {
      ...{ destination, connect, proxyHeaders: first.proxyHeaders, ...(isSecret && { swaps }) },
      scrubbedSockets: account.scrubbedSockets,
      onRefusal: (refusal) => this.#noteRefusal(refusal),
    });
  }

  /** Tells the program in the protocol that it speaks. */
  async #explain(refusal: Refusal, known?: Beginning): Promise<void> {
    this.#noteRefusal(refusal);
    const stream = this.#stream ?? (await this.#open());
    const timer = setTimeout(() => this.cut(), EXPLAIN_MS_MAX);
    onAbort(this.ended, () => clearTimeout(timer));
    const { host, port } = this.#destination;
    if (port === SSH_PORT) return void stream.resume().end(sshRefusal(refusal.message));
    const silenceMs = Object.values(WEB_PORTS).includes(port) ? EXPLAIN_MS_MAX : SILENCE_MS_MAX;
    const beginning = known ?? (await within(silenceMs, beginningOf(stream), () => undefined));
    if (!beginning) return void stream.end(`${refusal.message}\r\n`, () => this.cut());
    const { authority } = this.#scene;
    answerRefusal(beginning.kind === 'tls' ? await endTls(stream, authority, beginning.host ?? host) : stream, refusal);
  }

  #noteRefusal({ destination, reason }: Refusal): void {
    void this.#scene.account.chargeConnections(REFUSAL_COST);
    this.#scene.log.noteRefused(destination, reason, { isBrowser: this.#isBrowser });
  }

  async #fail(failure: string): Promise<void> {
    await this.#channel.send(Buffer.from(JSON.stringify({ failure })));
    this.cut();
  }

  async #open(count?: ReturnType<NetworkLog['noteAllowed']>): Promise<Duplex> {
    await this.#channel.send(Buffer.from('{}'));
    this.ended.throwIfAborted();
    const meter: Meter = (bytes, direction) => {
      count?.(bytes, direction === 'read' ? 'sentBytes' : 'receivedBytes');
      this.#scene.countBytes(bytes);
      return this.#scene.account.chargeBytes(bytes);
    };
    this.#stream = streamOf(this.#channel, { meter, writer: this.#writer });
    return this.#stream.on('close', () => this.#endsWithSocket || this.cut());
  }

  /** Lets the connection last until the socket has passed on all that the program sent. */
  #drained(socket: Duplex): Duplex {
    this.#endsWithSocket = !socket.destroyed;
    return socket.once('close', () => {
      this.#endsWithSocket = false;
      if (this.#stream?.destroyed) this.cut();
    });
  }
}
