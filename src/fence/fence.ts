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

interface Admission {
  operation: Operation;
  botId: string;
  dependsOn: readonly WatchedField[];
}

/**
 * One Computer's fence. Whoever changes a fact calls `invalidate` first, which aborts the work that depends on it in the
 * same turn. So an admitted operation is valid for exactly as long as its signal has not aborted.
 */
export class Fence {
  /** By `performance.now()`. */
  lastChangedAt = -Infinity;
  readonly #admitted = new Set<Admission>();
  /** When each field last changed, by `performance.now()`: for one Bot, or under `undefined` for all. */
  readonly #changedAt = new Map<string | undefined, Partial<Record<WatchedField, number>>>();

  /** Returns a function to call when the operation is over. */
  admit(admission: Admission): () => void {
    this.#admitted.add(admission);
    return () => this.#admitted.delete(admission);
  }

  /** Voids the work that depends on `field`: one Bot's, or everyone's. */
  invalidate(field: WatchedField, botId?: string, why?: ComputerError): void {
    this.lastChangedAt = performance.now();
    this.#changedAt.set(botId, { ...this.#changedAt.get(botId), [field]: this.lastChangedAt });
    for (const admission of this.#admitted) {
      if (admission.dependsOn.includes(field) && (botId === undefined || botId === admission.botId)) {
        admission.operation.abort(why ?? invalidated(field));
      }
    }
  }

  changedSince(time: number, fields: readonly WatchedField[], botId: string | undefined): WatchedField | undefined {
    const changed = (field: WatchedField) =>
      [undefined, botId].some((id) => (this.#changedAt.get(id)?.[field] ?? -Infinity) > time);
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
