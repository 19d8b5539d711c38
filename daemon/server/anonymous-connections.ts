import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { TokenBucket } from '../../src/base/token-bucket.js';
import { SECOND_MS } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';

/** Past this many anonymous connections the oldest is closed, so a flood cannot lock out clients that have a token. */
export const ANONYMOUS_MAX = 1024;

/** A connection is closed if it has shown no token in this time, or has been idle for as long. */
export const GREETING_MS_MAX = 10 * SECOND_MS;

/** The rate of wrong tokens allowed from one address. Further attempts get `limit-exceeded`. */
const FAILURES = { perSecond: 1, burst: 30, addressesMax: 4096 };

/** A connection's key, which is the same for a TLS socket and its underlying TCP socket. */
const nameOf = ({ remoteAddress, remotePort, localAddress }: Socket) =>
  `${remoteAddress} ${remotePort} ${localAddress}`;

/** Limits connections that have shown no token, which per-token limits cannot count. Also throttles token guessing. */
export class AnonymousConnections {
  /** The oldest first. */
  readonly #waiting = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();
  readonly #failures = new LRUCache<string, TokenBucket>({
    max: FAILURES.addressesMax,
    memoMethod: () => new TokenBucket(FAILURES.perSecond, FAILURES.burst),
  });

  /** Starts to track a new connection. */
  greet(socket: Socket): void {
    const name = nameOf(socket);
    socket.once('close', () => this.#remove(name));
    this.add(socket);
  }

  /** Counts a connection as anonymous. This is called again each time that a request on it has been answered. */
  add(socket: Socket): void {
    if (socket.destroyed) return;
    const name = nameOf(socket);
    this.#remove(name);
    this.#waiting.set(name, { socket, timer: setTimeout(() => socket.destroy(), GREETING_MS_MAX).unref() });
    const [oldest] = this.#waiting.keys();
    if (oldest !== undefined && this.#waiting.size > ANONYMOUS_MAX) this.#remove(oldest)?.destroy();
  }

  /** A valid token is never throttled. Otherwise one guesser could lock out every client behind the same proxy. */
  signIn<Principal>({ socket }: IncomingMessage, token: string | undefined, check: () => Principal): Principal {
    try {
      const principal = check();
      this.#remove(nameOf(socket));
      return principal;
    } catch (error) {
      if (token === undefined || this.#failures.memo(socket.remoteAddress ?? '').take()) throw error;
      throw new ComputerError(
        'limit-exceeded',
        'Too many wrong tokens have come from this address, and this is another.',
        {
          reason: 'failed_sign_ins',
        },
      );
    }
  }

  #remove(name: string): Socket | undefined {
    const connection = this.#waiting.get(name);
    clearTimeout(connection?.timer);
    this.#waiting.delete(name);
    return connection?.socket;
  }
}
