import { chmodSync, closeSync, fsyncSync, openSync, renameSync, rmSync } from 'node:fs';
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from '@photostructure/sqlite';
import { ComputerError } from '../protocol/errors.js';
import { FIRST_VERSION, migrations as released } from './migrations.js';
import { oldCopyPath } from './old-copies.js';

const BUSY_MS_MAX = 5000;

type Flushing = 'FULL' | 'NORMAL';
type Value = string | number | Uint8Array | null;

function copyDatabase(database: DatabaseSyncInstance, to: string): void {
  const staged = `${to}.new`;
  rmSync(staged, { force: true });
  database.prepare('VACUUM INTO ?').run(staged);
  chmodSync(staged, 0o600);
  const descriptor = openSync(staged, 'r');
  fsyncSync(descriptor);
  closeSync(descriptor);
  renameSync(staged, to);
}

/** Makes a consistent copy of a state database of any version, even while a daemon is using it. */
export function copyState(path: string, to: string): void {
  const database = new DatabaseSync(path, { timeout: BUSY_MS_MAX });
  try {
    copyDatabase(database, to);
  } finally {
    database.close();
  }
}

/** The daemon's SQLite database. Opening migrates it to the current version, after saving a copy of the old version. */
export class State {
  readonly #database: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();
  #wanted: Flushing = 'FULL';
  #flushing: Flushing = 'FULL';

  constructor(path: string, migrations = released) {
    this.#database = new DatabaseSync(path, { timeout: BUSY_MS_MAX });
    try {
      this.#database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON');
      // Otherwise what a purge deletes would stay in the file's free pages.
      this.#database.exec('PRAGMA secure_delete = ON');
      this.#migrate(path, migrations);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  run(sql: string, ...values: Value[]): void {
    this.#beforeWriting();
    this.#prepare(sql).run(...values);
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    if (!sql.startsWith('SELECT')) this.#beforeWriting();
    return this.#prepare(sql).all(...values) as Row[];
  }

  /** For a query that always has a row. */
  one<Row>(sql: string, ...values: Value[]): Row {
    const [row] = this.all<Row>(sql, ...values);
    if (!row) throw new Error(`The state has no row for: ${sql}`);
    return row;
  }

  transaction(work: () => void): void {
    this.#beforeWriting();
    this.#database.exec('BEGIN');
    try {
      work();
      this.#database.exec('COMMIT');
    } catch (error) {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
      throw error;
    }
  }

  /** For writes that must survive a crash of the daemon, but need not survive one of the machine. */
  unflushed(work: () => void): void {
    this.#wanted = 'NORMAL';
    try {
      work();
    } finally {
      this.#wanted = 'FULL';
    }
  }

  /** Truncates the write-ahead log, which may still hold deleted rows. */
  emptyLog(): void {
    this.#database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  close(): void {
    this.#database.close();
  }

  /**
   * Changing `synchronous` costs as much as a write, so it is changed only when a write needs the other mode. A
   * transaction keeps the mode that it began with.
   */
  #beforeWriting(): void {
    if (this.#flushing === this.#wanted || this.#database.isTransaction) return;
    this.#database.exec(`PRAGMA synchronous = ${this.#wanted}`);
    this.#flushing = this.#wanted;
  }

  #prepare(sql: string): StatementSyncInstance {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #migrate(path: string, migrations: readonly string[]): void {
    const version = this.one<{ user_version: number }>('PRAGMA user_version').user_version;
    const newest = FIRST_VERSION + migrations.length - 1;
    const isNew = version === 0;
    if (version > newest) {
      throw new ComputerError('conflict', `${path} has version ${version}; this computerd knows ${newest}.`, {
        hint: 'Run the newer computerd that wrote it.',
      });
    }
    if (!isNew && version < FIRST_VERSION) {
      throw new ComputerError(
        'conflict',
        `${path} has version ${version}; this computerd needs ${FIRST_VERSION} or later.`,
        {
          hint: 'Start computerd 0.1.0 on it once to upgrade it, or use a new state directory.',
        },
      );
    }
    if (!isNew && version < newest) copyDatabase(this.#database, oldCopyPath(path, version));
    for (const [index, sql] of migrations.entries()) {
      const made = FIRST_VERSION + index;
      if (made > version) this.transaction(() => this.#database.exec(`${sql}; PRAGMA user_version = ${made}`));
    }
  }
}
