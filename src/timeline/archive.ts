import { existsSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { DAY_MS, MiB } from '../base/units.js';
import { decodeMessage, encodeBinary } from '../protocol/framing.js';
import type { RecordedFrame, Step } from '../protocol/methods/timeline.js';
import { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';

/** Add to the end, as for the state. An id is a time in microseconds. */
const MIGRATIONS = [
  `CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    computer TEXT NOT NULL,
    bot TEXT NOT NULL,
    key_id INTEGER,
    size INTEGER NOT NULL,
    sealed BLOB NOT NULL
  ) STRICT;
  CREATE INDEX by_owner ON entries (owner, id, size);
  CREATE INDEX steps ON entries (computer, id, bot) WHERE key_id IS NULL;
  CREATE INDEX frames ON entries (key_id) WHERE key_id IS NOT NULL`,
];

/** What a row takes beside its sealed part, with its indexes. */
const ROW_BYTES = 300;

/** A full quota is cut down to this share, so that not every write has to delete. */
const AFTER_TRIMMING = 0.9;

/** Whose an entry is. Without `botId` it concerns all Bots. */
export interface Place {
  userId: string;
  computerId: string;
  botId?: string;
}

export interface Period {
  from?: string;
  to?: string;
}

export interface Retention {
  days: number;
  quotaMiB: number;
}

/** A frame's rectangles go on top of those of the frames before it, back to its key frame. */
export type StoredFrame = Omit<RecordedFrame, 'key'>;

export type Entry = { id: number; place: Place } & ({ step: Step } | { keyId: number; frame: StoredFrame });

export const idAt = (ms: number) => ms * 1000;

export function idsOf({ from, to }: Period): [first: number, last: number] {
  return [from ? idAt(Date.parse(from)) : 0, to ? idAt(Date.parse(to) + 1) - 1 : Number.MAX_SAFE_INTEGER];
}

/** The timelines, sealed, in a database of their own. It is made only once there is something to record. */
export class Archive {
  readonly #path: string;
  readonly #key: SecretKey;
  readonly #retention: Retention;
  readonly #usedBytes = new LRUCache<string, number>({ max: 1024 });
  #database?: State;

  constructor(path: string, key: SecretKey, retention: Retention) {
    this.#path = path;
    this.#key = key.derive('timeline');
    this.#retention = retention;
    if (existsSync(path)) this.#database = new State(path, MIGRATIONS);
  }

  /** An entry replaces an earlier one with its id. */
  write(entries: Entry[]): void {
    this.#database ??= new State(this.#path, MIGRATIONS);
    const database = this.#database;
    database.unflushed(() =>
      database.transaction(() => {
        for (const entry of entries) this.#insert(database, entry);
      }),
    );
  }

  steps(place: Place, period: Period, page: { limit: number; cursor?: number; newestFirst: boolean }): Step[] {
    let [first, last] = idsOf(period);
    if (page.cursor !== undefined && page.newestFirst) last = Math.min(last, page.cursor - 1);
    else first = Math.max(first, (page.cursor ?? 0) + 1);
    const query = `SELECT id, sealed FROM entries WHERE computer = ? AND key_id IS NULL AND id BETWEEN ? AND ?
      AND (? = '' OR bot IN (?, '')) ORDER BY id ${page.newestFirst ? 'DESC' : ''} LIMIT ?`;
    const bot = this.#botOf(place);
    return this.#open(query, place.computerId, Math.max(first, this.#oldestId), last, bot, bot, page.limit);
  }

  /** Undefined if the frame, or one that it builds on, is no longer kept. */
  frame({ computerId }: Place, id: number, since = 0): RecordedFrame | undefined {
    const keyIdOf = (one: number) => {
      const query = 'SELECT key_id AS keyId FROM entries WHERE id = ? AND computer = ?';
      return this.#database?.all<{ keyId: number | null }>(query, one, computerId)[0]?.keyId;
    };
    const keyId = keyIdOf(id);
    if (!keyId || keyId < this.#oldestId || !keyIdOf(keyId)) return undefined;
    const key = since >= id || keyIdOf(since) !== keyId;
    const query = 'SELECT id, sealed FROM entries WHERE key_id = ? AND id > ? AND id <= ? ORDER BY id';
    const frames = this.#open<StoredFrame>(query, keyId, key ? 0 : since, id);
    return frames[0] && { ...frames[0], key, rectangles: frames.flatMap(({ rectangles }) => rectangles) };
  }

  has(id: number): boolean {
    return Boolean(this.#database?.all('SELECT 1 FROM entries WHERE id = ?', id).length);
  }

  /** Returns how many steps it has deleted. */
  delete(place: Place, period: Period): number {
    const chosen = "computer = ?1 AND id BETWEEN ?2 AND ?3 AND ?4 IN (bot, '')";
    const later = `EXISTS (SELECT 1 FROM entries WHERE key_id = one.key_id AND id <= one.id AND ${chosen})`;
    const query = `DELETE FROM entries AS one WHERE owner = ?5 AND id >= ?2 AND (${chosen} OR ${later}) RETURNING key_id AS keyId`;
    const values = [place.computerId, ...idsOf(period), this.#botOf(place), this.#ownerOf(place)];
    const deleted = this.#database?.all<{ keyId: number | null }>(query, ...values) ?? [];
    this.#afterDeleting();
    return deleted.filter(({ keyId }) => keyId === null).length;
  }

  forget(userId: string): void {
    this.#database?.run('DELETE FROM entries WHERE owner = ?', this.#ownerOf({ userId }));
    this.#afterDeleting();
  }

  expire(): void {
    this.#database?.run('DELETE FROM entries WHERE id < ?1 OR key_id < ?1', this.#oldestId);
    this.#afterDeleting();
  }

  close(): void {
    this.#database?.close();
  }

  get #oldestId(): number {
    return idAt(Math.round(Date.now() - this.#retention.days * DAY_MS));
  }

  #ownerOf({ userId }: Pick<Place, 'userId'>): string {
    return this.#key.digest(JSON.stringify(userId)).slice(0, 32);
  }

  #botOf({ botId }: Place): string {
    return botId === undefined ? '' : this.#key.digest(JSON.stringify([botId])).slice(0, 16);
  }

  #insert(database: State, entry: Entry): void {
    const { id, place } = entry;
    const [keyId, content] = 'step' in entry ? [null, entry.step] : [entry.keyId, entry.frame];
    const [owner, sealed] = [this.#ownerOf(place), this.#key.seal(encodeBinary(content), String(id))];
    const row = [id, owner, place.computerId, this.#botOf(place), keyId, sealed.length + ROW_BYTES, sealed];
    database.run('INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)', ...row);
    // This counts a replaced step twice, which only brings the next exact count forward.
    const used = (this.#usedBytes.get(owner) ?? Infinity) + sealed.length + ROW_BYTES;
    this.#usedBytes.set(owner, used > this.#retention.quotaMiB * MiB ? this.#trim(database, owner) : used);
  }

  /** Deletes the oldest entries if the quota is nearly used up. Returns how much is used at most. */
  #trim(database: State, owner: string): number {
    const keptBytes = Math.floor(this.#retention.quotaMiB * MiB * AFTER_TRIMMING);
    const sums = 'SELECT id, sum(size) OVER (ORDER BY id DESC) AS used FROM entries WHERE owner = ?';
    const { used, lastId } = database.one<{ used: number | null; lastId: number | null }>(
      `SELECT max(used) AS used, max(id) FILTER (WHERE used > ?) AS lastId FROM (${sums})`,
      ...[keptBytes, owner],
    );
    if (lastId) database.run('DELETE FROM entries WHERE owner = ?1 AND (id <= ?2 OR key_id <= ?2)', owner, lastId);
    return Math.min(used ?? 0, keptBytes);
  }

  #afterDeleting(): void {
    this.#usedBytes.clear();
    this.#database?.emptyLog();
  }

  #open<Content>(query: string, ...values: (string | number)[]): Content[] {
    const rows = this.#database?.all<{ id: number; sealed: Uint8Array }>(query, ...values) ?? [];
    return rows.map(({ id, sealed }) => decodeMessage(this.#key.open(sealed, String(id))) as Content);
  }
}
