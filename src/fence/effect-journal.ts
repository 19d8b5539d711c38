import { createHash } from 'node:crypto';
import { canonicalJson } from '../base/canonical.js';
import { HOUR_MS, KiB, MINUTE_MS, MiB, SECOND_MS } from '../base/units.js';
import type { ErrorBody } from '../protocol/error-body.js';
import { ComputerError } from '../protocol/errors.js';
import { decodeMessage, encodeBinary, stringifyWith } from '../protocol/framing.js';
import type { Expectation } from '../protocol/revision.js';
import type { State } from '../state/state.js';
import { type Entry, type Recent, RecentEffects } from './recent-effects.js';
import { ResultFiles } from './result-files.js';

/**
 * How long an effect is remembered: `lasting` if the caller chose its id, `brief` if a client made it up for retries.
 */
export const EFFECT_RETENTION_MS = { lasting: 24 * HOUR_MS, brief: 10 * MINUTE_MS };

/** A larger result is not kept, and a repeat of its call gets `outcome-unknown`. */
const RESULT_BYTES_MAX = 4 * MiB;

/**
 * Past `bytes` a User's oldest outcomes are dropped. Past `count` new effects are refused, since a forgotten effect
 * could run twice.
 */
const USER_MAX = { bytes: 64 * MiB, count: 1_000_000 };

/** A larger outcome goes into a file. */
const ROW_BYTES_MAX = 32 * KiB;

/** The newest brief effects stay in memory, unless they are larger than this. */
const RECENT = { count: 8192, bytesMax: KiB };

const PRUNE_MS = 5 * SECOND_MS;

/** The `record` of a row whose outcome is in a file, or was dropped. */
const NO_RECORD = new Uint8Array(1);

/** The `owner` of rows from an older schema, which did not record owners. */
const UNKNOWN_OWNER = '';

export type EffectRecord =
  /** The call did not run. It may be tried again, under the revision that the first try found. */
  | { status: 'refused'; pins: Expectation }
  | { status: 'started' }
  | { status: 'failed'; error: ErrorBody }
  /** `result` is absent if the outcome was not kept. */
  | { status: 'done'; result?: unknown };

const hasOutcome = ({ status }: EffectRecord) => status === 'done' || status === 'failed';

const decode = (whole: Uint8Array) => decodeMessage(whole) as EffectRecord;
const wholeOf = ({ record }: Recent) => (record ? Buffer.from(record, 'latin1') : encodeBinary({ status: 'started' }));

/** The operations of the daemon's secret key that the journal needs. */
export interface Cipher {
  digest(text: string): string;
  seal(plain: Uint8Array, context: string): Buffer;
  open(sealed: Uint8Array, context: string): Buffer;
}

interface Row {
  key: string;
  owner: string;
  outcome_bytes: number;
}

/** What became of each effect. Parameters are kept only as keyed digests, and outcomes are encrypted. */
export class EffectJournal {
  readonly #state: State;
  readonly #cipher: Cipher;
  readonly #files: ResultFiles;
  readonly #recent: RecentEffects;
  readonly #max: typeof USER_MAX;
  /** The number of effects and the bytes of their outcomes, by owner. */
  readonly #totals = new Map<string, typeof USER_MAX>();
  #prunedAt = 0;

  constructor(
    state: State,
    cipher: Cipher,
    paths: { results: string; recentEffects: string },
    max = USER_MAX,
    recentCount = RECENT.count,
  ) {
    this.#state = state;
    this.#cipher = cipher;
    this.#max = max;
    const inFiles = state.all<Row>('SELECT key FROM effects WHERE outcome_bytes > ?', ROW_BYTES_MAX);
    this.#files = new ResultFiles(paths.results, new Set(inFiles.map(({ key }) => key)));
    const totals = 'SELECT owner, count(*) AS count, sum(outcome_bytes) AS bytes FROM effects GROUP BY owner';
    for (const { owner, ...total } of state.all<Row & typeof USER_MAX>(totals)) this.#totals.set(owner, total);
    this.#recent = new RecentEffects(paths.recentEffects, recentCount, (effects) => this.#spill(effects));
  }

  /** Equal values get the same digest, whatever the order of their keys. */
  digest(value: unknown): string {
    const plain: unknown = JSON.parse(
      stringifyWith(value, (bytes) => createHash('sha256').update(bytes).digest('hex')),
    );
    return this.#cipher.digest(canonicalJson(plain));
  }

  /** If the outcome is in a file, the record says only `done`. Pass the record to `completed` to load the outcome. */
  read(key: string): { digest: string; record: EffectRecord } | undefined {
    const recent = this.#recent.get(key);
    if (recent && recent.expiresAt > Date.now()) return { digest: recent.digest, record: decode(wholeOf(recent)) };
    const [row] = this.#state.all<{ digest: string; record: Uint8Array }>(
      'SELECT digest, record FROM effects WHERE key = ? AND expires_at > ?',
      key,
      Date.now(),
    );
    if (!row) return undefined;
    const isInRow = row.record.length > NO_RECORD.length;
    return { digest: row.digest, record: isInRow ? this.#open(row.record, key) : { status: 'done' } };
  }

  async completed<Known extends EffectRecord>(key: string, record: Known): Promise<Known> {
    if (record.status !== 'done' || record.result !== undefined) return record;
    const opened = this.#files.read(key).then((sealed) => this.#open(sealed, key) as Known);
    return opened.catch(() => record);
  }

  /** Bots may use only half of a User's effects, so that no Bot can block a takeover by using them all. */
  requireRoom(owner: string, { isBot }: { isBot: boolean }): void {
    this.#prune();
    const countMax = isBot ? this.#max.count / 2 : this.#max.count;
    if ((this.#totals.get(owner)?.count ?? 0) < countMax) return;
    throw new ComputerError('limit-exceeded', `This daemon remembers at most ${countMax} effects for one User.`, {
      reason: 'effects_per_user',
      retryable: true,
      hint: "Wait for some to expire. The SDK's own last for 10 minutes, and those with an `effectId` of yours for a day.",
    });
  }

  /** A brief record is not flushed. That it has begun survives a crash of the daemon, but not of the machine. */
  write(entry: Entry, record: EffectRecord, retention: keyof typeof EFFECT_RETENTION_MS): void {
    const [whole, expiresAt] = [encodeBinary(record), Date.now() + EFFECT_RETENTION_MS[retention]];
    if (retention === 'brief' && whole.length <= RECENT.bytesMax) {
      this.#recent.set({ ...entry, expiresAt, record: Buffer.from(whole).toString('latin1') });
      return;
    }
    const insert = () => this.#insert(entry, whole, hasOutcome(record), expiresAt);
    if (retention === 'brief') this.#state.unflushed(insert);
    else insert();
    this.#recent.delete(entry.key);
    this.#shed(entry.owner);
  }

  /** Puts what is only in memory into the database. */
  close(): Promise<void> {
    this.#recent.close();
    return this.settled();
  }

  /**
   * Deletes an owner's effects, except `keptKey`. Rows with no owner may be this User's too, so they lose their
   * outcomes.
   */
  async forget(owner: string, keptKey = ''): Promise<void> {
    for (const key of this.#recent.keysOf(owner)) if (key !== keptKey) this.#recent.delete(key);
    this.#delete('owner = ? AND key != ?', owner, keptKey);
    const ownerless = 'SELECT key FROM effects WHERE owner = ? AND length(record) > ?';
    const rows = this.#state.all<Row>(ownerless, UNKNOWN_OWNER, NO_RECORD.length);
    this.#state.transaction(() => {
      for (const { key } of rows)
        if (hasOutcome(this.read(key)?.record ?? { status: 'done' }))
          this.#state.run('UPDATE effects SET record = ? WHERE key = ?', NO_RECORD, key);
    });
    await this.settled();
  }

  /** The stored form of a record that says only that the call was started. */
  startedRecordOf(key: string): Uint8Array {
    return this.#cipher.seal(encodeBinary({ status: 'started' }), key);
  }

  settled(): Promise<void> {
    return this.#files.settled();
  }

  #open(sealed: Uint8Array, key: string): EffectRecord {
    return decode(this.#cipher.open(sealed, key));
  }

  #insert({ owner, key, digest }: Entry, whole: Uint8Array, isOutcome: boolean, expiresAt: number): void {
    const sealed = whole.length > RESULT_BYTES_MAX ? undefined : this.#cipher.seal(whole, key);
    const outcomeBytes = sealed && isOutcome ? sealed.length : 0;
    const inRow = sealed && outcomeBytes <= ROW_BYTES_MAX ? sealed : NO_RECORD;
    const [replaced] = this.#state.all<Row>('SELECT key, owner, outcome_bytes FROM effects WHERE key = ?', key);
    const values = [key, digest, inRow, expiresAt, owner, outcomeBytes];
    this.#state.run('INSERT OR REPLACE INTO effects VALUES (?, ?, ?, ?, ?, ?)', ...values);
    if (replaced) this.#uncount(replaced, 1);
    this.#count(owner, 1, outcomeBytes);
    if (sealed && inRow === NO_RECORD) this.#files.write(key, sealed);
  }

  #spill(effects: Recent[]): void {
    const insertAll = () => {
      for (const effect of effects)
        this.#insert(effect, wholeOf(effect), hasOutcome(decode(wholeOf(effect))), effect.expiresAt);
    };
    this.#state.unflushed(() => this.#state.transaction(insertAll));
    for (const { owner } of effects) this.#shed(owner);
  }

  #shed(owner: string): void {
    const isOver = () => (this.#totals.get(owner)?.bytes ?? 0) > this.#max.bytes;
    if (!isOver()) return;
    const oldest =
      'SELECT key, owner, outcome_bytes FROM effects WHERE owner = ? AND outcome_bytes > 0 ORDER BY rowid LIMIT 1';
    const shed = () => {
      while (isOver()) {
        const row = this.#state.one<Row>(oldest, owner);
        this.#state.run('UPDATE effects SET record = ?, outcome_bytes = 0 WHERE key = ?', NO_RECORD, row.key);
        this.#uncount(row, 0);
      }
    };
    this.#state.unflushed(() => this.#state.transaction(shed));
  }

  #prune(): void {
    if (Date.now() - this.#prunedAt < PRUNE_MS) return;
    this.#prunedAt = Date.now();
    this.#state.unflushed(() => this.#delete('expires_at <= ?', this.#prunedAt));
  }

  #delete(condition: string, ...values: (string | number)[]): void {
    const query = `DELETE FROM effects WHERE ${condition} RETURNING key, owner, outcome_bytes`;
    for (const row of this.#state.all<Row>(query, ...values)) this.#uncount(row, 1);
  }

  /**
   * Takes a row's outcome out of the totals and deletes its file. `rows` is 1 if the row itself is gone too, else 0.
   */
  #uncount({ key, owner, outcome_bytes }: Row, rows: number): void {
    if (outcome_bytes > ROW_BYTES_MAX) this.#files.delete(key);
    this.#count(owner, -rows, -outcome_bytes);
  }

  #count(owner: string, rows: number, bytes: number): void {
    const total = this.#totals.get(owner) ?? { count: 0, bytes: 0 };
    this.#totals.set(owner, { count: total.count + rows, bytes: total.bytes + bytes });
    if (total.count + rows === 0) this.#totals.delete(owner);
  }
}
