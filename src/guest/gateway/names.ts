/** Serves programs that know nothing of proxies. No question to this name server leaves the Computer. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import packets from 'dns-packet';
import { LRUCache } from 'lru-cache';
import { SECOND_MS } from '../../base/units.js';
import { messageOf } from '../../protocol/errors.js';
import { coversHost, normalHost, partsOf, WEB_PORTS } from '../../protocol/hosts.js';
import { NAME_SERVER } from '../../wire/guest.js';
import { reset, splice } from '../../wire/splice.js';
import { SSH_PORT, sshRefusal } from '../../wire/ssh.js';
import type { Tunnels } from './tunnels.js';

const USUAL_PORTS = [SSH_PORT, WEB_PORTS.http, WEB_PORTS.https];

const ANSWER_SECONDS = 10;

/**
 * While the guest listens on a port, no program can listen on that port of all addresses. So a name's listeners close
 * once it has been unused for this long.
 */
const IDLE_MS_MAX = 90 * SECOND_MS;

/** Past this many names, the least recently used stops being served until it is asked for again. */
const NAMES_MAX = 512;

/** Names get their addresses in turn from 127.64.0.0/10, so an address that a program has kept means no other name. */
const ADDRESSES = { first: 0x7f40_0001, count: 2 ** 22 - 2 };

const NO_SUCH_NAME = 3;

interface Served {
  address: string;
  listeners: Map<number, Promise<Server | undefined>>;
}

/** Gives each name a loopback address of its own, and leads connections to that address into tunnels. */
export class Names {
  /** The rules of the allow-list and the secrets. A port that one names is served too. */
  rules: string[] = [];
  readonly #tunnels: Tunnels;
  readonly #served = new LRUCache<string, Served>({
    max: NAMES_MAX,
    ttl: IDLE_MS_MAX,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose({ listeners }) {
      for (const listener of listeners.values()) void listener.then((server) => server?.close());
    },
  });
  #count = 0;

  constructor(tunnels: Tunnels) {
    this.#tunnels = tunnels;
  }

  /** Where the runtime keeps the guest from port 53, only the proxy works, and the doctor says that DNS does not. */
  async listen(): Promise<void> {
    const socket = createSocket('udp4').on('error', () => {});
    socket.on('message', (query, { port, address }) => {
      this.#answer(query).then(
        (answer) => socket.send(answer, port, address),
        () => {},
      );
    });
    await once(socket.bind(53, NAME_SERVER), 'listening').catch(() => {});
  }

  async #answer(query: Buffer): Promise<Buffer> {
    const { id, questions = [] } = packets.decode(query);
    const { name = '', type } = questions[0] ?? {};
    const host = normalHost(name);
    const data = host && type === 'A' ? await this.#serve(host) : undefined;
    const flags = packets.RECURSION_DESIRED | packets.RECURSION_AVAILABLE;
    return packets.encode({
      ...{ id, type: 'response', questions },
      flags: flags | (host && type !== 'PTR' ? 0 : NO_SUCH_NAME),
      answers: data ? [{ type: 'A', name, ttl: ANSWER_SECONDS, data }] : [],
    });
  }

  async #serve(host: string): Promise<string> {
    const served = this.#served.get(host) ?? { address: this.#nextAddress(), listeners: new Map() };
    this.#served.set(host, served);
    const listed = this.rules.filter((rule) => coversHost(rule, host)).map((rule) => Number(partsOf(rule).port));
    for (const port of [...USUAL_PORTS, ...listed.filter(Boolean)])
      if (!served.listeners.has(port)) served.listeners.set(port, this.#listen(host, port, served));
    await Promise.all(served.listeners.values());
    return served.address;
  }

  /** A port that a program has taken is tried again at the next question. */
  #listen(host: string, port: number, { address, listeners }: Served): Promise<Server | undefined> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => this.#lead(socket, host, port));
    return once(server.on('error', () => {}).listen(port, address), 'listening').then(
      () => server,
      () => void listeners.delete(port),
    );
  }

  #lead(socket: Socket, host: string, port: number): void {
    this.#served.get(host);
    socket.on('error', () => {});
    this.#tunnels.open({ host, port }, socket).then(
      (tunnel) => splice(socket, tunnel),
      (error: unknown) => (port === SSH_PORT ? socket.resume().end(sshRefusal(messageOf(error))) : reset(socket)),
    );
  }

  #nextAddress(): string {
    const bytes = Buffer.alloc(4);
    bytes.writeUInt32BE(ADDRESSES.first + (this.#count++ % ADDRESSES.count));
    return bytes.join('.');
  }
}
