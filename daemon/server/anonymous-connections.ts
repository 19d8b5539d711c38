import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { LRUCache } from 'lru-cache';
import { TokenBucket } from '../../src/base/token-bucket.js';
import { SECOND_MS } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';

/** Past this the oldest is closed, so that a flood keeps nobody out who has a token. */
export const ANONYMOUS_MAX = 1024;

/** A connection is closed if it has shown no token in this time, or has been idle for as long. */
export const GREETING_MS_MAX = 10 * SECOND_MS;

/** Wrong tokens from one address. Further ones get `limit-exceeded`. */
const FAILURES = { perSecond: 1, burst: 30, addressesMax: 4096 };

/** The same for a TLS socket and the one below it. */
const nameOf = ({ remoteAddress, remotePort, localAddress }: Socket) =>
  `${remoteAddress} ${remotePort} ${localAddress}`;

/** Bounds the connections that no token's limits count, and slows whoever guesses at tokens. */
export class AnonymousConnections {
  /** The oldest first. */
  readonly #waiting = new Map<string, { socket: Socket; timer: NodeJS.Timeout }>();
  readonly #failures = new LRUCache<string, TokenBucket>({
    max: FAILURES.addressesMax,
    memoMethod: () => new TokenBucket(FAILURES.perSecond, FAILURES.burst),
  });

  /** For a connection that is new. */
  greet(socket: Socket): void {
    const name = nameOf(socket);
    socket.once('close', () => this.#remove(name));
    this.add(socket);
  }

  /** For one whose request has been answered. */
  add(socket: Socket): void {
    if (socket.destroyed) return;
    const name = nameOf(socket);
    this.#remove(name);
    this.#waiting.set(name, { socket, timer: setTimeout(() => socket.destroy(), GREETING_MS_MAX).unref() });
    const [oldest] = this.#waiting.keys();
    if (oldest !== undefined && this.#waiting.size > ANONYMOUS_MAX) this.#remove(oldest)?.destroy();
  }

  /** A right token always gets in, or one guesser would lock out all who share a proxy's address. */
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
