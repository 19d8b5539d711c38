import { Condition, onAbort } from '../base/async.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Event, EventBody } from '../protocol/methods/events.js';
import type { Parsed } from '../protocol/methods.js';
import type { State } from '../state/state.js';

/**
 * An event is kept while it is among the newest `ofAll` events overall, or among the newest `ofUser` events of its
 * User.
 */
const EVENTS_KEPT = { ofAll: 100_000, ofUser: 1000 };
const PAGE_EVENTS = 200;

/**
 * `event_marks` holds the cursor of each User's last dropped event, and two special rows. `floor` is a lower bound for
 * every User's mark, set by the migration that adds the table. `newest` is the newest cursor at the last purge, so that
 * the cursors of purged events are not reused.
 */
const [FLOOR, NEWEST] = ['floor', 'newest'];

/** Reports an event of one User's. Without `botId` it concerns all of the User's Bots. */
export type Announce = (event: EventBody, botId?: string, forkId?: string) => void;

type Watch = Partial<Pick<Parsed<'events.watch'>, 'userId' | 'botId' | 'forkId' | 'cursor' | 'heartbeatMs'>>;

/** What has happened, in order. Watchers read it from the database at their own pace, so none has a queue. */
export class EventLog {
  readonly #state: State;
  readonly #kept: typeof EVENTS_KEPT;
  readonly #grown = new Condition();
  readonly #followers: ((event: Event) => void)[] = [];
  #newest: number;

  constructor(state: State, kept = EVENTS_KEPT) {
    this.#state = state;
    this.#kept = kept;
    const { newest } = state.one<{ newest: number }>('SELECT coalesce(max(cursor), 0) AS newest FROM events');
    this.#newest = Math.max(newest, this.#markOf(NEWEST));
  }

  /** `follower` runs in the transaction that writes an event, so that a crash keeps both of their writes or neither. */
  follow(follower: (event: Event) => void): void {
    this.#followers.push(follower);
  }

  announcerFor(userId: string, ownForkId?: string): Announce {
    const user = JSON.stringify(userId);
    return (body, botId, forkId = ownForkId) => {
      const event: Event = { cursor: this.#newest + 1, at: new Date().toISOString(), userId, botId, forkId, ...body };
      this.#state.transaction(() => {
        this.#state.run('INSERT INTO events VALUES (?, ?, ?)', event.cursor, JSON.stringify(event), user);
        for (const follower of this.#followers) follower(event);
        const aged = event.cursor - this.#kept.ofAll;
        if (aged <= 0) return;
        const [other] = this.#state.all<{ user_id: string }>('SELECT user_id FROM events WHERE cursor = ?', aged);
        for (const one of new Set([user, other?.user_id ?? user])) this.#trim(one, aged);
      });
      this.#newest = event.cursor;
      this.#grown.notify();
    };
  }

  forget(userId: string): void {
    this.#state.transaction(() => {
      this.#mark(NEWEST, this.#newest);
      this.#state.run('DELETE FROM events WHERE user_id = ?', JSON.stringify(userId));
      this.#state.run('DELETE FROM event_marks WHERE name = ?', JSON.stringify(userId));
    });
  }

  async *watch(
    { userId, botId, forkId, cursor, heartbeatMs }: Watch,
    signal: AbortSignal,
  ): AsyncGenerator<Event, never> {
    if (cursor !== undefined && cursor > this.#newest)
      throw invalidField('cursor', `is past the newest event, ${this.#newest}`);
    const user = userId === undefined ? [] : [JSON.stringify(userId)];
    const query = `SELECT event FROM events WHERE ${user.length > 0 ? 'user_id = ? AND' : ''} cursor > ? ORDER BY cursor LIMIT ?`;
    let seen = cursor === 0 ? this.#lastDropped(userId) : (cursor ?? this.#newest);
    yield { type: 'watching', cursor: seen, at: new Date().toISOString() };
    for (let sentAt = performance.now(); ; ) {
      await this.#untilAfter(seen, signal, heartbeatMs && sentAt + heartbeatMs - performance.now());
      if (this.#newest <= seen) {
        yield { type: 'heartbeat', cursor: seen, at: new Date().toISOString() };
        sentAt = performance.now();
        continue;
      }
      if (seen < this.#lastDropped(userId)) {
        throw new ComputerError('not-found', `The events after ${seen} are no longer kept.`, {
          reason: 'cursor_expired',
          hint: 'Read the current state with `computer.get`, and watch without a cursor.',
        });
      }
      const rows = this.#state.all<{ event: string }>(query, ...user, seen, PAGE_EVENTS);
      const events = rows.map((row): Event => JSON.parse(row.event));
      seen = events[PAGE_EVENTS - 1]?.cursor ?? this.#newest;
      for (const event of events) {
        const concernsBot = botId === undefined || (event.botId ?? botId) === botId;
        if (!concernsBot || (forkId ?? event.forkId) !== event.forkId) continue;
        yield event;
        sentAt = performance.now();
      }
    }
  }

  /** Resolves when there is a later event, or after `waitMs`. */
  async #untilAfter(cursor: number, signal: AbortSignal, waitMs?: number): Promise<void> {
    if (this.#newest > cursor) return;
    const over = new AbortController();
    const stop = onAbort(signal, () => over.abort());
    const timer = waitMs === undefined ? undefined : setTimeout(() => over.abort(), Math.max(0, waitMs));
    await this.#grown.until(() => this.#newest > cursor, over.signal).catch(() => {});
    stop();
    clearTimeout(timer);
    signal.throwIfAborted();
  }

  /** A cursor after which no event of this User has been dropped. Without `userId`, no event of any User. */
  #lastDropped(userId: string | undefined): number {
    if (userId === undefined) return Math.max(0, this.#newest - this.#kept.ofAll);
    return Math.max(this.#markOf(FLOOR), this.#markOf(JSON.stringify(userId)));
  }

  #trim(user: string, aged: number): void {
    const surplus = 'SELECT cursor FROM events WHERE user_id = ?1 ORDER BY cursor DESC LIMIT 1 OFFSET ?3';
    const dropped = this.#state.all<{ cursor: number }>(
      `DELETE FROM events WHERE user_id = ?1 AND cursor <= min(?2, (${surplus})) RETURNING cursor`,
      ...[user, aged, this.#kept.ofUser],
    );
    if (dropped.length > 0) this.#mark(user, Math.max(...dropped.map(({ cursor }) => cursor)));
  }

  #mark(name: string, cursor: number): void {
    this.#state.run('INSERT OR REPLACE INTO event_marks VALUES (?, ?)', name, cursor);
  }

  #markOf(name: string): number {
    return this.#state.all<{ cursor: number }>('SELECT cursor FROM event_marks WHERE name = ?', name)[0]?.cursor ?? 0;
  }
}
