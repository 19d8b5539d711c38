import type { State } from './state.js';

const OWN = 'computer_id = ? AND kind = ?';

/** Records of one kind about one Computer, in the order in which they were first put. */
export class History<Row extends object> {
  readonly #state: State;
  readonly #scope: [computerId: string, kind: string];
  readonly #keptMax?: number;

  /** Past `keptMax` the oldest is dropped. */
  constructor(state: State, computerId: string, kind: string, keptMax?: number) {
    this.#state = state;
    this.#scope = [computerId, kind];
    this.#keptMax = keptMax;
  }

  static forget(state: State, computerId: string): void {
    state.run('DELETE FROM history WHERE computer_id = ?', computerId);
  }

  /** Finds the records of this kind whose field `flag` is false, across all Computers. */
  static lacking(state: State, kind: string, flag: string): { computerId: string; key: string }[] {
    const query = 'SELECT computer_id AS computerId, key FROM history WHERE kind = ? AND NOT record ->> ?';
    return state
      .all<{ computerId: string; key: string }>(query, kind, flag)
      .map((row) => ({ ...row, key: JSON.parse(row.key) }));
  }

  put(key: string, row: Row): Row {
    const upsert = 'INSERT INTO history VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record';
    this.#state.run(upsert, ...this.#scope, JSON.stringify(key), JSON.stringify(row));
    if (this.#keptMax === undefined) return row;
    const surplus = `SELECT rowid FROM history WHERE ${OWN} ORDER BY rowid DESC LIMIT -1 OFFSET ?`;
    this.#state.run(`DELETE FROM history WHERE rowid IN (${surplus})`, ...this.#scope, this.#keptMax);
    return row;
  }

  /** Keeps every record with this `status`, and only the newest `keptMax` of the others. */
  trimAllBut(status: string, keptMax: number): void {
    const surplus = `SELECT rowid FROM history WHERE ${OWN} AND record ->> 'status' != ? ORDER BY rowid DESC LIMIT -1 OFFSET ?`;
    this.#state.run(`DELETE FROM history WHERE rowid IN (${surplus})`, ...this.#scope, status, keptMax);
  }

  find(key: string): Row | undefined {
    return this.#select('AND key = ?', JSON.stringify(key))[0];
  }

  delete(key: string): void {
    this.#state.run(`DELETE FROM history WHERE ${OWN} AND key = ?`, ...this.#scope, JSON.stringify(key));
  }

  /** Newest first. With `wanted`, only those that have these values. */
  recent(limit = -1, wanted: Partial<Record<keyof Row, string>> = {}): Row[] {
    const filters = Object.entries(wanted).filter((pair): pair is [string, string] => pair[1] !== undefined);
    const conditions = filters.map(() => 'AND record ->> ? = ?').join(' ');
    return this.#select(`${conditions} ORDER BY rowid DESC LIMIT ?`, ...filters.flat(), limit);
  }

  #select(rest: string, ...values: (string | number)[]): Row[] {
    return this.#state
      .all<{ record: string }>(`SELECT record FROM history WHERE ${OWN} ${rest}`, ...this.#scope, ...values)
      .map(({ record }) => JSON.parse(record));
  }
}
