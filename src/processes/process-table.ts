import type { State } from '../state/state.js';
import { PROCESSES_KEPT_MAX, type ProcessFacts } from '../wire/processes.js';

export interface ProcessRecord extends ProcessFacts {
  generation: number;
}

/** The last known state of each background process. It outlives the guest that reported it. */
export class ProcessTable {
  readonly #state: State;

  constructor(state: State) {
    this.#state = state;
  }

  list(computerId: string, key: string): ProcessRecord[] {
    return this.#select('ORDER BY rowid', computerId, key);
  }

  find(computerId: string, key: string, processId: string): ProcessRecord | undefined {
    return this.#select('AND process_id = ?', computerId, key, JSON.stringify(processId))[0];
  }

  /** Returns whether the report changed the table. Reports come on several channels, and so may arrive out of order. */
  record(computerId: string, next: ProcessRecord): boolean {
    const values = [computerId, next.key, JSON.stringify(next.processId)];
    const known = this.find(computerId, next.key, next.processId);
    if (known?.launchId === next.launchId) {
      if (known.exit || !next.exit) return false;
      this.#state.run(
        'UPDATE processes SET record = ? WHERE computer_id = ? AND bot_key = ? AND process_id = ?',
        JSON.stringify(next),
        ...values,
      );
      return true;
    }
    if (known?.generation === next.generation && known.startedAt > next.startedAt) return false;
    this.#state.transaction(() => {
      this.#state.run('INSERT OR REPLACE INTO processes VALUES (?, ?, ?, ?)', ...values, JSON.stringify(next));
      // Trims the table. Processes that may still be running are the last to be dropped.
      this.#state.run(
        `DELETE FROM processes WHERE rowid IN (SELECT rowid FROM processes WHERE computer_id = ?
         ORDER BY (record ->> 'exit' IS NULL AND record ->> 'generation' = ?) DESC, rowid DESC LIMIT -1 OFFSET ?)`,
        computerId,
        next.generation,
        PROCESSES_KEPT_MAX,
      );
    });
    return true;
  }

  /**
   * Marks a process as keeping its Computer awake until `until`. Its exit replaces the record, which clears the mark.
   */
  keepAwake(computerId: string, launchId: string, until: number): void {
    const update = `UPDATE processes SET record = json_set(record, '$.awakeUntil', ?)
      WHERE computer_id = ? AND record ->> 'launchId' = ? AND record ->> 'exit' IS NULL`;
    this.#state.run(update, until, computerId, launchId);
  }

  /** The running processes that are keeping the Computer awake. */
  keepingAwake(computerId: string, generation: number): { key: string; until: number }[] {
    const query = `SELECT bot_key AS key, record ->> 'awakeUntil' AS until FROM processes
      WHERE computer_id = ? AND record ->> 'generation' = ? AND until > ?`;
    return this.#state.all(query, computerId, generation, Date.now());
  }

  clear(computerId: string): void {
    this.#state.run('DELETE FROM processes WHERE computer_id = ?', computerId);
  }

  #select(rest: string, ...values: string[]): ProcessRecord[] {
    return this.#state
      .all<{ record: string }>(`SELECT record FROM processes WHERE computer_id = ? AND bot_key = ? ${rest}`, ...values)
      .map((row) => JSON.parse(row.record));
  }
}
