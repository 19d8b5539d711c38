import { createHash } from 'node:crypto';
import { canonicalJson } from '../protocol/canonical.js';
import type { ErrorBody } from '../protocol/error-body.js';
import { decodeMessage, encodeBinary, stringifyWith } from '../protocol/framing.js';
import { HOUR_MS, MINUTE_MS, MiB } from '../protocol/limits.js';
import type { Expectation } from '../protocol/revision.js';
import type { State } from '../state/state.js';

/** How long an effect is remembered: one that a caller named, and one that a client made up for its own retries. */
export const EFFECT_RETENTION_MS = { lasting: 24 * HOUR_MS, brief: 10 * MINUTE_MS };

/** A larger result is not kept, and a repeat of its call gets `outcome-unknown`. */
const RESULT_BYTES_MAX = 4 * MiB;

export type EffectRecord =
  /** It did not run, and may be tried again under the revision that it first met. */
  | { status: 'refused'; pins: Expectation }
  | { status: 'started' }
  | { status: 'failed'; error: ErrorBody }
  /** `result` is absent if it was not kept. */
  | { status: 'done'; result?: unknown };

/** The daemon's secret key, as far as the journal needs it. */
export interface Cipher {
  digest(text: string): string;
  seal(plain: Uint8Array, context: string): Buffer;
  open(sealed: Uint8Array, context: string): Buffer;
}

/** What became of each effect. Parameters are kept only as keyed digests, and outcomes are encrypted. */
export class EffectJournal {
  readonly #state: State;
  readonly #cipher: Cipher;
  #prunedAt = 0;

  constructor(state: State, cipher: Cipher) {
    this.#state = state;
    this.#cipher = cipher;
  }

  /** The same for equal values, in whatever order their keys come. */
  digest(value: unknown): string {
    const plain: unknown = JSON.parse(
      stringifyWith(value, (bytes) => createHash('sha256').update(bytes).digest('hex')),
    );
    return this.#cipher.digest(canonicalJson(plain));
  }

  read(key: string): { digest: string; record: EffectRecord } | undefined {
    const [row] = this.#state.all<{ digest: string; record: Uint8Array }>(
      'SELECT digest, record FROM effects WHERE key = ? AND expires_at > ?',
      key,
      Date.now(),
    );
    return row && { digest: row.digest, record: decodeMessage(this.#cipher.open(row.record, key)) as EffectRecord };
  }

  /** A brief record survives a crash of the daemon but not of the machine, which spares every click two flushes. */
  write(key: string, digest: string, record: EffectRecord, retention: keyof typeof EFFECT_RETENTION_MS): void {
    const whole = encodeBinary(record);
    const sealed = this.#cipher.seal(whole.length > RESULT_BYTES_MAX ? encodeBinary({ status: 'done' }) : whole, key);
    const now = Date.now();
    const insert = () => {
      this.#state.run(
        'INSERT OR REPLACE INTO effects VALUES (?, ?, ?, ?)',
        key,
        digest,
        sealed,
        now + EFFECT_RETENTION_MS[retention],
      );
      if (now - this.#prunedAt < MINUTE_MS) return;
      this.#prunedAt = now;
      this.#state.run('DELETE FROM effects WHERE expires_at <= ?', now);
    };
    if (retention === 'brief') this.#state.unflushed(insert);
    else insert();
  }
}
