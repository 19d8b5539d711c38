import { TokenBucket } from '../base/token-bucket.js';
import { KiB, MINUTE_MS } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import type { Principal } from './tokens.js';

export interface LimitSettings {
  callsPerUser: number;
  streamsPerUser: number;
  callsPerSecond: number;
  connectionsPerUser: number;
  connections: number;
}

/** A burst may use this many seconds' worth of calls at once. */
const BURST_SECONDS = 2;

/**
 * Even refusing a call costs time. So when a User's own tokens send messages faster than this multiple of the call
 * rate, the daemon reads from them more slowly.
 */
const MESSAGES_PER_CALL = 2;
const BYTES_PER_MESSAGE = 32 * KiB;

type Held = 'callsPerUser' | 'streamsPerUser' | 'connectionsPerUser';

const NOUNS = { callsPerUser: 'calls in flight', streamsPerUser: 'open streams', connectionsPerUser: 'connections' };

interface Account {
  held: Record<Held, number>;
  calls: TokenBucket;
  messages: TokenBucket;
}

/**
 * The account that a call is charged to. A User's Bots share one account and the User has another, so busy Bots cannot
 * lock out a person who wants to take over. The visitors of previews have a third, so they can lock out neither.
 */
export function accountNameOf({ userId: own, botId, viewer, preview }: Principal, named?: string): string {
  if (preview) return `previews ${own}`;
  return `${botId === undefined || viewer?.control ? 'user' : 'bots'} ${own ?? named ?? ''}`;
}

/** What each User may have at once. */
export class Limits {
  readonly #settings: LimitSettings;
  readonly #accounts = new Map<string, Account>();
  #connections = 0;
  #sweptAt = performance.now();

  constructor(settings: LimitSettings) {
    this.#settings = settings;
  }

  /** Returns a function to call when the call has ended. `userId` is the User that the call names. */
  admitCall(principal: Principal, userId: string | undefined, { isStream }: { isStream: boolean }): () => void {
    const account = this.#accountOf(principal, userId);
    if (!account.calls.take()) throw this.#exceeded('callsPerSecond', 'calls a second for one User');
    return this.#hold(account, isStream ? 'streamsPerUser' : 'callsPerUser');
  }

  /**
   * Returns a function to call when the connection has closed. An operator's token serves many Users, so its
   * connections count only toward the total.
   */
  admitConnection(principal: Principal): () => void {
    if (this.#connections >= this.#settings.connections) throw this.#exceeded('connections', 'connections');
    const release =
      principal.userId === undefined ? undefined : this.#hold(this.#accountOf(principal), 'connectionsPerUser');
    this.#connections++;
    return () => {
      this.#connections--;
      release?.();
    };
  }

  /** Returns how many milliseconds to wait before reading more from the sender of this message. */
  pace(principal: Principal, bytes: number): number {
    return principal.userId === undefined
      ? 0
      : this.#accountOf(principal).messages.charge(1 + bytes / BYTES_PER_MESSAGE);
  }

  #hold({ held }: Account, limit: Held): () => void {
    if (held[limit] >= this.#settings[limit]) throw this.#exceeded(limit, `${NOUNS[limit]} for one User`);
    held[limit]++;
    return () => void held[limit]--;
  }

  #accountOf(principal: Principal, named?: string): Account {
    if (performance.now() - this.#sweptAt > MINUTE_MS) this.#sweep();
    const key = accountNameOf(principal, named);
    const bucket = (perSecond: number) => new TokenBucket(perSecond, BURST_SECONDS * perSecond);
    const account = this.#accounts.get(key) ?? {
      held: { callsPerUser: 0, streamsPerUser: 0, connectionsPerUser: 0 },
      calls: bucket(this.#settings.callsPerSecond),
      messages: bucket(MESSAGES_PER_CALL * this.#settings.callsPerSecond),
    };
    this.#accounts.set(key, account);
    return account;
  }

  #sweep(): void {
    this.#sweptAt = performance.now();
    for (const [key, { held, calls, messages }] of this.#accounts)
      if (calls.isFull && messages.isFull && !Object.values(held).some(Boolean)) this.#accounts.delete(key);
  }

  #exceeded(limit: keyof LimitSettings, what: string): ComputerError {
    return new ComputerError('limit-exceeded', `This daemon takes at most ${this.#settings[limit]} ${what}.`, {
      reason: limit.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
      retryable: true,
      hint: `Try again later, or raise \`limits.${limit}\`.`,
    });
  }
}
