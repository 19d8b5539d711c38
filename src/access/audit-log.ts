import type { Logger } from 'pino';
import type { AuditEntry } from '../protocol/methods/daemon.js';
import type { State } from '../state/state.js';
import type { Principal } from './tokens.js';

/**
 * Past these counts the oldest entries are dropped. The limit for each token stops one token from pushing out the
 * entries of others. Every entry is also written to the daemon's log.
 */
const KEPT_MAX = { all: 1_000_000, ofToken: 100_000 };
const ENTRIES_PER_TRIM = 1000;

/**
 * Only these fields of a call or its result are recorded, so typed text, commands and file contents never reach the
 * log.
 */
const DETAILS = [
  'id',
  'name',
  'leaseId',
  'ownerId',
  'holder',
  'scope',
  'providerId',
  'checkpointId',
  'experiment',
  'control',
  'force',
  'purge',
];

function detailsOf(fields: unknown): AuditEntry['details'] {
  return Object.fromEntries(
    Object.entries(fields ?? {}).filter(
      ([name, value]) => DETAILS.includes(name) && (typeof value === 'string' || value === true),
    ),
  );
}

/** Who took over, rebound or destroyed what. */
export class AuditLog {
  readonly #state: State;
  readonly #log: Logger;
  readonly #kept: typeof KEPT_MAX;
  /** The tokens that have added entries since the last trim. */
  readonly #untrimmed = new Set<string>();

  constructor(state: State, log: Logger, kept = KEPT_MAX) {
    this.#kept = kept;
    this.#state = state;
    this.#log = log;
  }

  /** Records a call before it runs. Returns a function that records how it ended. */
  begin(
    method: string,
    { id: tokenId, label: tokenLabel }: Principal,
    params: Pick<AuditEntry, 'userId' | 'botId' | 'forkId'>,
  ): (outcome: string, result?: unknown) => void {
    const { userId, botId, forkId } = params;
    const entry = {
      at: new Date().toISOString(),
      method,
      tokenId,
      tokenLabel,
      userId,
      botId,
      forkId,
      details: detailsOf(params),
      outcome: 'unknown',
    };
    let sequence = 0;
    // No flush is needed here: the call's own first write to the state flushes this entry too.
    this.#state.unflushed(() => {
      const insert = 'INSERT INTO audit (token_id, user_id, entry) VALUES (?, ?, ?) RETURNING sequence';
      ({ sequence } = this.#state.one<{ sequence: number }>(
        insert,
        tokenId,
        JSON.stringify(userId ?? null),
        JSON.stringify(entry),
      ));
      this.#untrimmed.add(tokenId);
      if (sequence % ENTRIES_PER_TRIM === 0) this.#trim(sequence);
    });
    return (outcome, result) => {
      const ended = { ...entry, outcome, details: { ...detailsOf(result), ...entry.details } };
      this.#log.info({ audit: ended }, 'audit');
      this.#state.unflushed(() =>
        this.#state.run('UPDATE audit SET entry = ? WHERE sequence = ?', JSON.stringify(ended), sequence),
      );
    };
  }

  list({
    userId,
    before = Number.MAX_SAFE_INTEGER,
    limit,
  }: {
    userId?: string;
    before?: number;
    limit: number;
  }): AuditEntry[] {
    const own = userId === undefined ? [] : [JSON.stringify(userId)];
    const query = `SELECT sequence, entry FROM audit WHERE ${own.length > 0 ? 'user_id = ? AND' : ''} sequence < ? ORDER BY sequence DESC LIMIT ?`;
    return this.#state
      .all<{ sequence: number; entry: string }>(query, ...own, before, limit)
      .map(({ sequence, entry }) => ({ sequence, ...JSON.parse(entry) }));
  }

  /** Deletes a User's entries, except the entries that record a purge. */
  forget(userId: string): void {
    const isPurge = "entry ->> 'method' = 'computer.destroy' AND entry ->> '$.details.purge' IS NOT NULL";
    this.#state.run(`DELETE FROM audit WHERE user_id = ? AND NOT (${isPurge})`, JSON.stringify(userId));
  }

  #trim(newest: number): void {
    const surplus = 'SELECT sequence FROM audit WHERE token_id = ? ORDER BY sequence DESC LIMIT -1 OFFSET ?';
    for (const tokenId of this.#untrimmed)
      this.#state.run(`DELETE FROM audit WHERE sequence IN (${surplus})`, tokenId, this.#kept.ofToken);
    this.#untrimmed.clear();
    this.#state.run('DELETE FROM audit WHERE sequence <= ?', newest - this.#kept.all);
  }
}
