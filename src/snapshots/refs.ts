import { changes } from '../protocol/changes.js';
import { ComputerError, invalidField } from '../protocol/errors.js';

/** Past this many, the refs that were printed longest ago are forgotten. */
const REFS_MAX = 100_000;

const LETTERS = 'abcdefghijkmnpqrstuvwxyz';
const PREFIXES = LETTERS.length ** 2;

/** It starts at random, so that a ref from before a restart is seen as stale too. */
let prefixNumber = Math.floor(Math.random() * PREFIXES);

/** Short names for the ids of nodes. A node keeps its ref, and no ref is given to a second node. */
export class Refs {
  readonly #prefix: string;
  readonly #byId = new Map<string, string>();
  readonly #byRef = new Map<string, string>();
  #count = 0;

  constructor() {
    prefixNumber = (prefixNumber + 1) % PREFIXES;
    this.#prefix =
      LETTERS.charAt(Math.floor(prefixNumber / LETTERS.length)) + LETTERS.charAt(prefixNumber % LETTERS.length);
  }

  readonly refOf = (id: string): string => {
    const ref = this.#byId.get(id) ?? `${this.#prefix}${++this.#count}`;
    this.#byId.delete(id);
    this.#byId.set(id, ref);
    this.#byRef.set(ref, id);
    if (this.#byId.size > REFS_MAX) this.#forgetOlderHalf();
    return ref;
  };

  idOf(ref: string): string {
    if (!/^[a-z]{2}\d+$/.test(ref)) throw invalidField('action.ref', 'is not a ref from a snapshot, such as kq12');
    const id = this.#byRef.get(ref);
    if (id === undefined) throw staleRef();
    return id;
  }

  #forgetOlderHalf(): void {
    for (const [id, ref] of [...this.#byId].slice(0, REFS_MAX / 2)) {
      this.#byId.delete(id);
      this.#byRef.delete(ref);
    }
  }
}

export function staleRef(): ComputerError {
  return new ComputerError('revision-invalidated', 'This ref is from another page, or from before a takeover.', {
    reason: changes.snapshotId.reason,
    hint: 'Take a new snapshot.',
    progress: { actions: 0 },
  });
}

export function goneRef(): ComputerError {
  return new ComputerError('not-found', 'The element with this ref is no longer there.', {
    reason: 'element_missing',
    hint: 'Take a new snapshot.',
  });
}
