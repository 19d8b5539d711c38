import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { connect as connectTls, createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { getProxyForUrl } from 'proxy-from-env';
import { onAbort, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { messageOf } from '../protocol/errors.js';
import { authorityOf, type Destination, isAddress, WEB_PORTS, withoutBrackets } from '../protocol/hosts.js';
import { type Check, checked } from '../protocol/methods/doctor.js';
import type { Header } from '../wire/http-relay.js';
import { connectPooled } from '../wire/pooled-reads.js';
import { type AddressSettings, addressRules, ownAddresses } from './addresses.js';
import { hostAuthorities } from './host-authorities.js';
import { Refusal } from './refusal.js';
import { HostResolver } from './resolver.js';

const CONNECT_MS_MAX = 20 * SECOND_MS;

/** A proxy might find these on its own machine or network. */
const LOCAL_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|lan|corp|home|arpa|svc)$/;

const SOCKET = {
  ...{ allowHalfOpen: true, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30 * SECOND_MS },
  // Node gives an address up for the next after this time. Its own 250 ms are too few for a distant server.
  ...{ autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 3 * SECOND_MS },
};

export interface DialerSettings extends AddressSettings {
  resolvers: string[];
}

export interface Dialed {
  socket: Socket;
  /** The socket leads to the host's proxy, which takes whole requests, each with these headers. */
  proxyHeaders?: Header[];
}

function proxyFor(destination: Destination): URL | undefined {
  const text = getProxyForUrl(
    `${destination.port === WEB_PORTS.http ? 'http' : 'https'}://${authorityOf(destination)}`,
  );
  if (!text) return undefined;
  // The message must not repeat the URL, which may have a password.
  if (!/^https?:/i.test(text) || !URL.canParse(text)) throw new Error("the host's proxy is no http:// or https:// URL");
  return new URL(text);
}

/** Resolves to the socket once `event` has come, and otherwise destroys it. */
async function ready<Connection extends Socket>(socket: Connection, event: string, signal: AbortSignal) {
  socket
    .on('error', () => {})
    .once(
      'close',
      onAbort(signal, () => socket.destroy(new Error('it was cut'))),
    );
  await within(CONNECT_MS_MAX, once(socket, event), () => Promise.reject(new Error('it does not answer'))).catch(
    (error: unknown) => {
      socket.destroy();
      throw error;
    },
  );
  return socket;
}

/** Makes the gateway's connections, under the network rules. Each ends when its `signal` aborts. */
export class Dialer {
  readonly hostAuthorities = hostAuthorities();
  readonly #settings: DialerSettings;
  readonly #objectionTo: ReturnType<typeof addressRules>;
  readonly #ownAddresses: ReturnType<typeof ownAddresses>;
  readonly #resolver: HostResolver;
  #trust?: SecureContext;

  constructor(settings: DialerSettings, engineUrls: string[]) {
    this.#ownAddresses = ownAddresses(engineUrls);
    this.#settings = settings;
    this.#objectionTo = addressRules(settings);
    this.#resolver = new HostResolver(settings.resolvers);
  }

  get #reachesNothing(): boolean {
    return !this.#settings.internet && this.#settings.allow.length === 0;
  }

  /** Dials only addresses that it has checked, so a name cannot change its answer in between. */
  async dial(destination: Destination, signal: AbortSignal, feedsLane = () => false): Promise<Dialed> {
    if (this.#reachesNothing) throw new Refusal(destination, 'no_internet');
    const proxy = proxyFor(destination);
    // Where only the proxy has a way out, public names often do not resolve anywhere else.
    const isLeftToProxy = proxy && this.#settings.internet && !LOCAL_NAME.test(destination.host);
    const found = await this.#resolver
      .resolve(destination.host)
      .catch((error: unknown) => (isLeftToProxy ? [] : Promise.reject(error)));
    const own = await this.#ownAddresses();
    const objections = found.map((address) => this.#objectionTo(address, own));
    const permitted = found.filter((_, index) => !objections[index]);
    const objection = objections.find(Boolean);
    // A proxy chooses the address itself.
    if (objection && (proxy || permitted.length === 0)) throw new Refusal(destination, objection);
    if (proxy) return this.#throughProxy(proxy, destination, signal);
    const addresses = permitted.map((address) => ({ address, family: isIP(address) }));
    const lookup: LookupFunction = (_host, _options, done) => process.nextTick(done, null, addresses);
    const host = withoutBrackets(destination.host);
    return {
      socket: await ready(
        connectPooled({ ...SOCKET, host, port: destination.port, lookup }, feedsLane),
        'connect',
        signal,
      ),
    };
  }

  /** Begins TLS on the socket, and rejects unless the host's certificate is good for `host`. */
  secure(socket: Duplex, host: string, signal: AbortSignal): Promise<Socket> {
    this.#trust ??= createSecureContext({ ca: [...rootCertificates, ...this.hostAuthorities] });
    const names = { host: withoutBrackets(host), servername: isAddress(host) ? undefined : host };
    const options = { secureContext: this.#trust, rejectUnauthorized: true, ALPNProtocols: ['http/1.1'] };
    return ready(connectTls({ ...names, ...options, socket }), 'secureConnect', signal);
  }

  async check(host: string): Promise<Check> {
    if (this.#reachesNothing) return checked('dns', true, 'Nothing is resolved, since `network.internet` is off.');
    try {
      if (proxyFor({ host, port: WEB_PORTS.https })) return checked('dns', true, "The host's proxy resolves names.");
      await this.#resolver.resolve(host);
      return checked('dns', true, `${host} resolves.`);
    } catch (error) {
      return checked('dns', false, `On the daemon's host, ${messageOf(error)}.`);
    }
  }

  /** Proxies seldom allow a tunnel to port 80, so requests to it are passed on one by one. */
  async #throughProxy(proxy: URL, destination: Destination, signal: AbortSignal): Promise<Dialed> {
    const isSecure = proxy.protocol === 'https:';
    const port = Number(proxy.port) || (isSecure ? WEB_PORTS.https : WEB_PORTS.http);
    const plain = await ready(connect({ ...SOCKET, host: withoutBrackets(proxy.hostname), port }), 'connect', signal);
    const socket = isSecure ? await this.secure(plain, proxy.hostname, signal) : plain;
    const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64');
    const proxyHeaders: Header[] = proxy.username ? [['Proxy-Authorization', `Basic ${login}`]] : [];
    if (destination.port === WEB_PORTS.http) return { socket, proxyHeaders };
    const path = authorityOf(destination);
    const headers = Object.fromEntries([['Host', path], ...proxyHeaders]);
    const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).on('error', () => {});
    const [{ statusCode }, , rest] = (await within(CONNECT_MS_MAX, once(asking.end(), 'connect'), () => [{}])) as [
      Partial<IncomingMessage>,
      Socket,
      Buffer,
    ];
    if (statusCode !== 200) {
      socket.destroy();
      throw new Error(`the host's proxy ${statusCode ? `answered ${statusCode}` : 'does not answer'}`);
    }
    socket.unshift(rest);
    return { socket };
  }
}
