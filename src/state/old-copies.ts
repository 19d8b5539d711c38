/** The copies of the state that were made before migrations, so that an operator can go back. */
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

const OF_COMPUTERS = "computer_id IN (SELECT id FROM computers WHERE record -> 'userId' = ?1) OR computer_id = ?2";

/**
 * The condition that selects a User's rows in each table, valid for every version since 5. `?1` is the User's id as
 * JSON, and `?2` is the id of the User's own Computer.
 */
const USER_ROWS = {
  tenants: OF_COMPUTERS,
  root_markers: OF_COMPUTERS,
  control: OF_COMPUTERS,
  processes: OF_COMPUTERS,
  history: OF_COMPUTERS,
  computers: "record -> 'userId' = ?1",
  tokens: "info -> 'userId' = ?1",
  events: "event -> 'userId' = ?1",
  owned_users: 'user_id = ?1',
  audit: 'user_id = ?1',
  deliveries: 'user_id = ?1',
  usage: 'user_id = ?1',
  stored_sizes: 'user_id = ?1',
  meters: "record -> 'userId' = ?1",
};

export const oldCopyPath = (statePath: string, version: number) => `${statePath}.version-${version}`;

interface Erasure {
  userId: string;
  computerId: string;
  /**
   * Old effect rows do not name their User, so every effect's record is replaced by this one, which says only that the
   * call was started.
   */
  startedRecordOf(effectKey: string): Uint8Array;
}

/** Deletes a purged User from each old copy. The copies remain usable for the other Users. */
export function eraseFromOldCopies(statePath: string, { userId, computerId, startedRecordOf }: Erasure): void {
  const directory = dirname(statePath);
  for (const name of readdirSync(directory)) {
    if (name !== basename(oldCopyPath(statePath, Number(/\d+$/.exec(name))))) continue;
    const copy = new DatabaseSync(join(directory, name));
    try {
      copy.exec('PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; BEGIN');
      const tables = copy.prepare('SELECT name FROM sqlite_schema').all() as { name: string }[];
      const has = (table: string) => tables.some((found) => found.name === table);
      for (const [table, condition] of Object.entries(USER_ROWS).filter(([table]) => has(table))) {
        const values = condition === OF_COMPUTERS ? [computerId] : [];
        copy.prepare(`DELETE FROM ${table} WHERE ${condition}`).run(JSON.stringify(userId), ...values);
      }
      if (has('effects')) {
        copy.prepare('DELETE FROM effects WHERE expires_at <= ?').run(Date.now());
        const update = copy.prepare('UPDATE effects SET record = ? WHERE key = ?');
        for (const { key } of copy.prepare('SELECT key FROM effects').all() as { key: string }[])
          update.run(startedRecordOf(key), key);
      }
      copy.exec('COMMIT');
    } finally {
      copy.close();
    }
  }
}
