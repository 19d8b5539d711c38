import { delay } from '../base/async.js';
import { Slots } from '../base/slots.js';
import { TokenBucket } from '../base/token-bucket.js';
import { KiB, MiB, SECOND_MS } from '../base/units.js';
import { WINDOW_BYTES } from '../wire/channel.js';

export interface GatewayLimits {
  gatewayConnectionsPerUser: number;
  gatewayConnections: number;
  gatewayMiBPerSecond: number;
}

/** At a limit on connections, a new one waits this long for another to close, and is then refused. */
const WAIT_MS_MAX = 2 * SECOND_MS;

/** Past this rate a User's new connections wait in the guest. */
const CONNECTIONS = { perSecond: 200, burst: 2000 };

/** Explaining a refusal may take a new certificate, so it counts as this many connections. */
export const REFUSAL_COST = 5;

/** A User's first connections may each have a whole window on its way, which a fast download needs. */
const WINDOWS = { wideMax: 16, narrowBytes: 160 * KiB };

/** A download with a lane may have about 1 MiB on its way. Further downloads stay on their tunnels. */
const LANES_MAX = 8;

/** Each may hold a whole message in memory. */
const SCRUBBED_SOCKETS_MAX = 16;

/** What one User's Computers may have of the gateway together. */
export class Account {
  readonly scrubbedSockets = new Slots(SCRUBBED_SOCKETS_MAX);
  readonly lanes = new Slots(LANES_MAX);
  readonly #own: Slots;
  readonly #all: Slots;
  readonly #wide = new Slots(WINDOWS.wideMax);
  readonly #connections = new TokenBucket(CONNECTIONS.perSecond, CONNECTIONS.burst);
  readonly #bytes: TokenBucket;

  constructor({ gatewayConnectionsPerUser, gatewayMiBPerSecond }: GatewayLimits, all: Slots) {
    this.#own = new Slots(gatewayConnectionsPerUser);
    this.#all = all;
    this.#bytes = new TokenBucket(gatewayMiBPerSecond * MiB, gatewayMiBPerSecond * MiB);
  }

  takeWindow(): { windowBytes: number; free?: () => void } {
    const free = this.#wide.tryTake();
    return { windowBytes: free ? WINDOW_BYTES : WINDOWS.narrowBytes, free };
  }

  /** Resolves to a function to call when the connection has closed, or to undefined if there is no room for it. */
  async admit(): Promise<(() => void) | undefined> {
    const take = async (slots: Slots) => slots.tryTake() ?? slots.take(AbortSignal.timeout(WAIT_MS_MAX));
    const own = await take(this.#own);
    const all = own && (await take(this.#all));
    if (!all) return void own?.();
    return () => {
      own();
      all();
    };
  }

  /** Returns what to wait for before the next connection, if anything. */
  chargeConnections(count: number): Promise<void> | undefined {
    return waitFor(this.#connections.charge(count));
  }

  chargeBytes(bytes: number): Promise<void> | undefined {
    return waitFor(this.#bytes.charge(bytes));
  }
}

const waitFor = (debtMs: number) => (debtMs > 0 ? delay(debtMs) : undefined);
