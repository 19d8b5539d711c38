import { DAY_MS, MINUTE_MS } from '../base/units.js';
import type { Amounts } from '../protocol/methods/usage.js';
import type { State } from '../state/state.js';

const COLUMNS: Record<keyof Amounts, string> = {
  runningMs: 'running_ms',
  pausedMs: 'paused_ms',
  unmeasuredMs: 'unmeasured_ms',
  cpuMs: 'cpu_ms',
  memoryMiBSeconds: 'memory_mib_seconds',
  networkBytes: 'network_bytes',
  calls: 'calls',
};
const NAMES = Object.keys(COLUMNS) as (keyof Amounts)[];

/** No row crosses a quarter of an hour, so a day or a month is exact in every time zone. */
const QUARTER_MS = 15 * MINUTE_MS;

/** Rows of this age are merged into one for each `grainMs`. */
const MERGES = [
  { ageMs: 5 * MINUTE_MS, grainMs: MINUTE_MS },
  { ageMs: 2 * DAY_MS, grainMs: QUARTER_MS },
];

export const USAGE_KEPT_MS = 800 * DAY_MS;

/** In milliseconds since 1970. */
export interface Period {
  from: number;
  to: number;
}

const INSERT = `INSERT INTO usage VALUES (?, 0, ?, ?, ${NAMES.map(() => '?')})`;
const SHARE = '(min(to_ms, ?3) - max(from_ms, ?2)) * 1.0 / (to_ms - from_ms)';
const SUM = `SELECT ${NAMES.map((name) => `round(total(${COLUMNS[name]} * ${SHARE})) AS ${name}`)}
  FROM usage WHERE user_id = ?1 AND to_ms > ?2 AND from_ms < ?3`;
const MERGEABLE = `grain_ms IN (0, ${MINUTE_MS}) AND grain_ms < ?1 AND to_ms <= ?2 AND to_ms - from_ms <= ?1`;
const MERGE = `INSERT INTO usage SELECT user_id, ?1, min(from_ms), max(to_ms), ${NAMES.map((name) => `total(${COLUMNS[name]})`)}
  FROM usage WHERE ${MERGEABLE} GROUP BY user_id, from_ms / CAST(?1 AS INTEGER)`;

/** What each User has used. A row's amounts count as spread evenly over its period. */
export class Ledger {
  readonly #state: State;

  constructor(state: State) {
    this.#state = state;
  }

  add(userId: string, period: Period, amounts: Partial<Amounts>): void {
    const { to } = period;
    // An instant counts as a millisecond, and so does a period in which the clock was set back.
    const from = Math.min(period.from, to - 1);
    for (let start = from; start < to; ) {
      const end = Math.min(to, start - (start % QUARTER_MS) + QUARTER_MS);
      const shares = NAMES.map((name) => ((amounts[name] ?? 0) * (end - start)) / (to - from));
      this.#state.run(INSERT, JSON.stringify(userId), start, end, ...shares);
      start = end;
    }
  }

  /** Keeps amounts that still grow, as of one instant. Returns the row, to which a later change costs one page. */
  draft(userId: string, { calls, networkBytes }: Pick<Amounts, 'calls' | 'networkBytes'>, row?: number): number {
    if (row === undefined) {
      this.add(userId, { from: Infinity, to: Date.now() }, { calls, networkBytes });
      return this.#state.one<{ row: number }>('SELECT last_insert_rowid() AS row').row;
    }
    this.#state.run('UPDATE usage SET calls = ?, network_bytes = ? WHERE rowid = ?', calls, networkBytes, row);
    return row;
  }

  dropDraft(row: number): void {
    this.#state.run('DELETE FROM usage WHERE rowid = ?', row);
  }

  sum(userId: string, { from, to }: Period): Amounts {
    return this.#state.one(SUM, JSON.stringify(userId), from, to);
  }

  lastUseOf(userId: string): Period | undefined {
    const query = 'SELECT from_ms AS "from", to_ms AS "to" FROM usage WHERE user_id = ? ORDER BY to_ms DESC LIMIT 1';
    return this.#state.all<Period>(query, JSON.stringify(userId))[0];
  }

  userIds(): string[] {
    const rows = this.#state.all<{ user_id: string }>('SELECT DISTINCT user_id FROM usage');
    return rows.map(({ user_id }) => JSON.parse(user_id));
  }

  compact(now = Date.now()): void {
    this.#state.transaction(() => {
      for (const { ageMs, grainMs } of MERGES) {
        const before = Math.floor((now - ageMs) / grainMs) * grainMs;
        this.#state.run(MERGE, grainMs, before);
        this.#state.run(`DELETE FROM usage WHERE ${MERGEABLE}`, grainMs, before);
      }
      this.#state.run('DELETE FROM usage WHERE grain_ms = ? AND to_ms < ?', QUARTER_MS, now - USAGE_KEPT_MS);
    });
  }

  forget(userId: string): void {
    this.#state.run('DELETE FROM usage WHERE user_id = ?', JSON.stringify(userId));
  }
}
