import type { Event } from '../protocol/methods/events.js';
import type { State } from '../state/state.js';

/**
 * Past this many waiting events of one User and type, the oldest of them are dropped. So a flood of stored files pushes out
 * neither a request for help nor another User's events.
 */
const WAITING_MAX = 10_000;

/** Finding the surplus reads all that wait, so it is looked for only this often. */
const EVENTS_PER_TRIM = 100;

const OF_USER = 'webhook_id = ? AND user_id = ?';

export interface Delivery {
  cursor: number;
  body: string;
}

/** The events that one webhook is still owed. */
export class Outbox {
  readonly #state: State;
  readonly #webhookId: string;
  readonly #waitingMax: number;
  /** The Users and types that have got events since the last trim. */
  readonly #untrimmed: [user: string, type: string][] = [];

  constructor(state: State, webhookId: string, waitingMax = WAITING_MAX) {
    this.#state = state;
    this.#webhookId = webhookId;
    this.#waitingMax = waitingMax;
  }

  add(userId: string, event: Event): void {
    const row = [this.#webhookId, JSON.stringify(userId), event.cursor, event.type, JSON.stringify(event)];
    this.#state.run('INSERT INTO deliveries VALUES (?, ?, ?, ?, ?)', ...row);
    if (this.#untrimmed.push([JSON.stringify(userId), event.type]) < EVENTS_PER_TRIM) return;
    const ofType = `${OF_USER} AND type = ?3`;
    const surplus = `SELECT rowid FROM deliveries WHERE ${ofType} ORDER BY cursor DESC LIMIT -1 OFFSET ?4`;
    for (const pair of new Map(this.#untrimmed.splice(0).map((one) => [one.join(), one])).values())
      this.#drop(`rowid IN (${surplus})`, ...pair, this.#waitingMax);
  }

  userIds(): string[] {
    return this.#state
      .all<{ user_id: string }>('SELECT DISTINCT user_id FROM deliveries WHERE webhook_id = ?', this.#webhookId)
      .map(({ user_id }) => JSON.parse(user_id));
  }

  oldestOf(userId: string): Delivery | undefined {
    const query = `SELECT cursor, event AS body FROM deliveries WHERE ${OF_USER} ORDER BY cursor LIMIT 1`;
    return this.#state.all<Delivery>(query, this.#webhookId, JSON.stringify(userId))[0];
  }

  /** If a crash of the machine undoes this, the event is only delivered once more. */
  markDelivered(userId: string, { cursor }: Delivery): void {
    const values = [this.#webhookId, JSON.stringify(userId), cursor];
    this.#state.unflushed(() => this.#state.run(`DELETE FROM deliveries WHERE ${OF_USER} AND cursor = ?`, ...values));
  }

  giveUp(userId: string, { cursor }: Delivery): void {
    this.#state.transaction(() => this.#drop(`${OF_USER} AND cursor = ?`, JSON.stringify(userId), cursor));
  }

  forget(userId: string): void {
    this.#state.run(`DELETE FROM deliveries WHERE ${OF_USER}`, this.#webhookId, JSON.stringify(userId));
  }

  counts(): { pending: number; dropped: number } {
    const pending = 'SELECT count(*) FROM deliveries WHERE webhook_id = id';
    return this.#state.one(`SELECT (${pending}) AS pending, dropped FROM webhooks WHERE id = ?`, this.#webhookId);
  }

  #drop(condition: string, ...values: (string | number)[]): void {
    const deletion = `DELETE FROM deliveries WHERE ${condition} RETURNING cursor`;
    const { length } = this.#state.all(deletion, this.#webhookId, ...values);
    if (length > 0) this.#state.run('UPDATE webhooks SET dropped = dropped + ? WHERE id = ?', length, this.#webhookId);
  }
}
