import { LRUCache } from 'lru-cache';
import { TokenBucket } from '../base/token-bucket.js';
import { MINUTE_MS } from '../base/units.js';
import type { Announce } from '../events/event-log.js';
import { authorityOf, type Destination } from '../protocol/hosts.js';
import type { LogEntry, RefusalReason } from '../protocol/methods/network.js';
import type { History } from '../state/history.js';

/** Of the reached, and of the refused. They are kept apart, so that a flood of refusals hides nothing that was reached. */
const ENTRIES_MAX = 500;

/** A host is announced again once it has been unused for this long. Events past the rate are only in the log. */
const EVENTS = { afterMs: 10 * MINUTE_MS, perSecond: 0.5, burst: 30 };

const REFUSALS_TOLD_MAX = 10;

const KEY = 'log';

/** What one Computer has reached, and what it was refused. */
export class NetworkLog {
  readonly #history: History<{ entries: LogEntry[] }>;
  readonly #announce: Announce;
  readonly #reached = newPart();
  readonly #refused = newPart();
  /** The latest refusals to commands, with the `performance.now()` of each. */
  readonly #toCommands = new LRUCache<string, number>({ max: REFUSALS_TOLD_MAX });
  #isSaved = true;

  constructor(history: History<{ entries: LogEntry[] }>, announce: Announce) {
    this.#history = history;
    this.#announce = announce;
    for (const entry of history.find(KEY)?.entries.reverse() ?? [])
      (entry.allowed ? this.#reached : this.#refused).entries.set(authorityOf(entry), entry);
  }

  /** The latest come first. */
  entries(): LogEntry[] {
    const all = [...this.#reached.entries.values(), ...this.#refused.entries.values()];
    return all.sort((one, other) => other.lastAt.localeCompare(one.lastAt)).map((entry) => ({ ...entry }));
  }

  /** Returns a function that counts the connection's bytes. */
  noteAllowed(
    destination: Destination,
    failure?: string,
  ): (bytes: number, field: 'sentBytes' | 'receivedBytes') => void {
    const entry = this.#note(destination);
    entry.failure = failure;
    return (bytes, field) => {
      entry[field] += bytes;
      this.#isSaved = false;
    };
  }

  noteRefused(destination: Destination, reason: RefusalReason, { isBrowser = false }): void {
    this.#note(destination, reason);
    if (!isBrowser) this.#toCommands.set(authorityOf(destination), performance.now());
  }

  /** What was refused to programs other than the browser, which explains its refusals on its pages. */
  refusedSince(time: number): string[] {
    return [...this.#toCommands.rentries()].flatMap(([authority, at]) => (Number(at) >= time ? String(authority) : []));
  }

  save(): void {
    if (!this.#isSaved) this.#history.put(KEY, { entries: this.entries() });
    this.#isSaved = true;
  }

  #note({ host, port }: Destination, reason?: RefusalReason): LogEntry {
    const { entries, events } = reason ? this.#refused : this.#reached;
    const [key, now] = [authorityOf({ host, port }), new Date()];
    const known = entries.get(key);
    const isNews = !known || now.getTime() - Date.parse(known.lastAt) > EVENTS.afterMs;
    const at = now.toISOString();
    const counts = { connections: 0, sentBytes: 0, receivedBytes: 0 };
    const entry = known ?? { host, port, allowed: !reason, ...counts, firstAt: at, lastAt: at };
    entries.set(key, Object.assign(entry, { reason, lastAt: at, connections: entry.connections + 1 }));
    this.#isSaved = false;
    if (isNews && events.take())
      this.#announce(
        reason ? { type: 'network.refused', host, port, reason } : { type: 'network.reached', host, port },
      );
    return entry;
  }
}

function newPart() {
  const entries = new LRUCache<string, LogEntry>({ max: ENTRIES_MAX });
  return { entries, events: new TokenBucket(EVENTS.perSecond, EVENTS.burst) };
}
