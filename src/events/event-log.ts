import { Condition } from '../protocol/async.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Event, EventBody } from '../protocol/methods/events.js';
import type { State } from '../state/state.js';

/** Older events are dropped, and a cursor from before them can no longer be resumed. */
const EVENTS_KEPT_MAX = 100_000;
const PAGE_EVENTS = 200;

/** Reports an event of one User's. Without `botId` it concerns all of the User's Bots. */
export type Announce = (event: EventBody, botId?: string, forkId?: string) => void;

/** What has happened, in order. Watchers read it from the database at their own pace, so none has a queue. */
export class EventLog {
  readonly #state: State;
  readonly #kept: number;
  readonly #grown = new Condition();
  #newest: number;

  constructor(state: State, kept = EVENTS_KEPT_MAX) {
    this.#state = state;
    this.#kept = kept;
    this.#newest = state.one<{ newest: number }>('SELECT coalesce(max(cursor), 0) AS newest FROM events').newest;
  }

  announcerFor(userId: string, ownForkId?: string): Announce {
    return (body, botId, forkId = ownForkId) => {
      const event: Event = { cursor: this.#newest + 1, at: new Date().toISOString(), userId, botId, forkId, ...body };
      this.#state.transaction(() => {
        this.#state.run('INSERT INTO events VALUES (?, ?)', event.cursor, JSON.stringify(event));
        this.#state.run('DELETE FROM events WHERE cursor <= ?', event.cursor - this.#kept);
      });
      this.#newest = event.cursor;
      this.#grown.notify();
    };
  }

  async *watch(
    { userId, botId, forkId, cursor }: { userId?: string; botId?: string; forkId?: string; cursor?: number },
    signal: AbortSignal,
  ): AsyncGenerator<Event, never> {
    if (cursor !== undefined && cursor > this.#newest)
      throw invalidField('cursor', `is past the newest event, ${this.#newest}`);
    let seen = cursor === 0 ? Math.max(0, this.#newest - this.#kept) : (cursor ?? this.#newest);
    yield { type: 'watching', cursor: seen, at: new Date().toISOString() };
    for (;;) {
      await this.#grown.until(() => this.#newest > seen, signal);
      const rows = this.#state.all<{ event: string }>(
        'SELECT event FROM events WHERE cursor > ? ORDER BY cursor LIMIT ?',
        seen,
        PAGE_EVENTS,
      );
      for (const row of rows) {
        const event: Event = JSON.parse(row.event);
        if (event.cursor !== seen + 1) {
          throw new ComputerError('not-found', `The events after ${seen} are no longer kept.`, {
            reason: 'cursor_expired',
            hint: 'Read the current state with `computer.get`, and watch without a cursor.',
          });
        }
        seen = event.cursor;
        const concernsBot = botId === undefined || (event.botId ?? botId) === botId;
        const concernsComputer = (userId ?? event.userId) === event.userId && (forkId ?? event.forkId) === event.forkId;
        if (concernsComputer && concernsBot) yield event;
      }
    }
  }
}
