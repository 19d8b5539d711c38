import type { Logger } from 'pino';
import { delay, limiter } from '../base/async.js';
import { DAY_MS, MINUTE_MS, SECOND_MS } from '../base/units.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { WebhookStatus } from '../protocol/methods/webhook.js';
import type { Delivery, Outbox } from './outbox.js';
import { type Endpoint, post } from './post.js';

/** How many Users' deliveries one endpoint gets at once. */
const WIDTH = 16;

/** The wait before a retry is this share of the time for which the delivery has been failing, within these bounds. */
const RETRY = { share: 0.25, msMin: SECOND_MS, msMax: 5 * MINUTE_MS };

/** An event of this age is given up at its next failure, so that one which is always refused does not stop its User's. */
const AGE_MS_MAX = 7 * DAY_MS;

type Failure = NonNullable<WebhookStatus['failure']>;

/** Empties one webhook's outbox. Each User has a loop of their own, so one User's retries delay no other. */
export class Sender {
  readonly #endpoint: Endpoint;
  readonly #outbox: Outbox;
  readonly #log: Logger;
  readonly #inTurn = limiter(WIDTH);
  readonly #stopped = new AbortController();
  readonly #loops = new Set<string>();
  /** By User, the longest failing first. */
  readonly #failures = new Map<string, Failure>();

  constructor(endpoint: Endpoint, outbox: Outbox, log: Logger) {
    this.#endpoint = endpoint;
    this.#outbox = outbox;
    this.#log = log;
    for (const userId of outbox.userIds()) this.wake(userId);
  }

  get failure(): Failure | undefined {
    return this.#failures.values().next().value;
  }

  wake(userId: string): void {
    if (this.#loops.has(userId)) return;
    this.#loops.add(userId);
    // This rejects only once the sender has been stopped.
    this.#deliverAll(userId).catch(() => {});
  }

  forget(userId: string): void {
    this.#outbox.forget(userId);
    this.#failures.delete(userId);
  }

  stop(): void {
    this.#stopped.abort();
  }

  async #deliverAll(userId: string): Promise<void> {
    const { signal } = this.#stopped;
    while (this.#loops.has(userId)) {
      // A task never begins at once, so the transaction that woke the loop has ended by then.
      await this.#inTurn(() => this.#deliverOldest(userId)).catch((error: unknown) => {
        signal.throwIfAborted();
        const failingMs = Date.now() - Date.parse(this.#noteFailure(userId, error).since);
        return delay(Math.min(Math.max(RETRY.share * failingMs, RETRY.msMin), RETRY.msMax), signal);
      });
    }
  }

  async #deliverOldest(userId: string): Promise<void> {
    const { signal } = this.#stopped;
    signal.throwIfAborted();
    const delivery = this.#outbox.oldestOf(userId);
    if (delivery) await this.#attempt(userId, delivery);
    else this.#loops.delete(userId);
    this.#failures.delete(userId);
  }

  async #attempt(userId: string, delivery: Delivery): Promise<void> {
    const { signal } = this.#stopped;
    try {
      await post(this.#endpoint, delivery.body, signal);
      signal.throwIfAborted();
      this.#outbox.markDelivered(userId, delivery);
    } catch (error) {
      if (signal.aborted || Date.now() - Date.parse(JSON.parse(delivery.body).at) < AGE_MS_MAX) throw error;
      this.#outbox.giveUp(userId, delivery);
      this.#log.warn({ cursor: delivery.cursor }, 'event given up');
    }
  }

  #noteFailure(userId: string, error: unknown): Failure {
    const message = messageOf(error) || `${codeOf(error)}`;
    if (this.#failures.size === 0) this.#log.warn({ message }, 'webhook failing');
    const failure = { since: this.#failures.get(userId)?.since ?? new Date().toISOString(), message };
    this.#failures.set(userId, failure);
    return failure;
  }
}
