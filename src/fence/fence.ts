import { LRUCache } from 'lru-cache';
import { ComputerError } from '../protocol/errors.js';
import {
  type Expectation,
  invalidated,
  type Revision,
  type WatchedField,
  watchedFields,
} from '../protocol/revision.js';
import type { Operation } from './operation.js';
import { firstChange } from './revision.js';

/**
 * Past this many Bots, the changes of the least recently changed Bot count for all Bots. That may refuse a valid retry,
 * but never admits a stale retry.
 */
const BOTS_MAX = 1024;

type ChangeTimes = Partial<Record<WatchedField, number>>;

interface Admission {
  operation: Operation;
  botId: string;
  dependsOn: readonly WatchedField[];
}

/**
 * One Computer's fence. Code that changes a field of the revision calls `invalidate` first, which synchronously aborts
 * the work that depends on the field. So an admitted operation is valid until its signal aborts.
 */
export class Fence {
  /** When any field last changed, by `performance.now()`. */
  lastChangedAt = -Infinity;
  readonly #admitted = new Set<Admission>();
  /** When each field last changed, by `performance.now()`. */
  readonly #changedForAll: ChangeTimes = {};
  readonly #changedForBot = new LRUCache<string, ChangeTimes>({
    maxSize: BOTS_MAX,
    sizeCalculation: () => 1,
    noDisposeOnSet: true,
    dispose: (times) => {
      for (const field of watchedFields)
        this.#changedForAll[field] = Math.max(this.#changedForAll[field] ?? -Infinity, times[field] ?? -Infinity);
    },
  });

  /** Returns a function to call when the operation is over. */
  admit(admission: Admission): () => void {
    this.#admitted.add(admission);
    return () => this.#admitted.delete(admission);
  }

  /** Voids the work that depends on `field`: one Bot's, or everyone's. */
  invalidate(field: WatchedField, botId?: string, why?: ComputerError): void {
    this.lastChangedAt = performance.now();
    if (botId === undefined) this.#changedForAll[field] = this.lastChangedAt;
    else this.#changedForBot.set(botId, { ...this.#changedForBot.peek(botId), [field]: this.lastChangedAt });
    for (const admission of this.#admitted) {
      if (admission.dependsOn.includes(field) && (botId === undefined || botId === admission.botId)) {
        admission.operation.abort(why ?? invalidated(field));
      }
    }
  }

  changedSince(time: number, fields: readonly WatchedField[], botId: string | undefined): WatchedField | undefined {
    const known = [this.#changedForAll, botId === undefined ? undefined : this.#changedForBot.peek(botId)];
    const changed = (field: WatchedField) => known.some((times) => (times?.[field] ?? -Infinity) > time);
    return watchedFields.find((field) => fields.includes(field) && changed(field));
  }
}

export function checkAssignment(expect: Expectation | undefined, generation: number | undefined): void {
  const expected = expect?.assignmentGeneration;
  if (expected === undefined || expected === generation) return;
  const now = generation === undefined ? 'the User has none' : `the current one is ${generation}`;
  throw new ComputerError('stale-assignment', `This call was made under assignment ${expected}, but ${now}.`, {
    hint: 'Open the Computer again.',
  });
}

export function checkRevision(expect: Expectation | undefined, current: Partial<Revision>): void {
  const changed = expect && firstChange(expect, current);
  if (changed) throw invalidated(changed);
}
