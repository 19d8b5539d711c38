import { codeOf } from '../../protocol/errors.js';
import { isDisplaced } from '../../stores/ownership.js';
import { parentOf } from '../../wire/files.js';
import type { RootAddress } from '../layout.js';
import type { UserStore } from '../stored/user-store.js';
import type { Move } from './planner.js';
import type { Sides, Survey } from './survey.js';
import { type Count, problemOf, type SyncReport } from './sync-report.js';

/** Batches in transfer at once, for one root. */
export const TRANSFER_WIDTH = 3;

export interface PassSides extends Sides {
  user: UserStore;
  address: RootAddress;
}

/** What the steps of one pass share. */
export class Pass {
  readonly #parents: Set<string>;

  constructor(
    readonly sides: PassSides,
    readonly found: Survey,
    readonly report: SyncReport,
    moves: Move[],
  ) {
    this.#parents = new Set([...moves.map(({ path }) => path), ...found.recovered].map(parentOf));
  }

  /** A directory counts only where it is the change itself, not the way to one. */
  count(name: Count, path: string): void {
    const isLeaf = [this.found.computer, this.found.store].some(
      (tree) => (tree.get(path)?.type ?? 'directory') !== 'directory',
    );
    if (isLeaf || !this.#parents.has(path)) this.report.counts[name]++;
  }

  /** Records moves after which the Computer's file is as it was found. */
  agree(moves: Move[]): void {
    this.sides.syncBase.record(
      moves.map(({ path, found }) => ({ path, content: found, stamp: this.found.stamps.get(path) })),
    );
  }

  /** Notes why these moves failed. A fault of the store or the link, which every other would meet too, is thrown. */
  fail(moves: Move[], error: unknown): void {
    const isOwn = ['conflict', 'limit-exceeded', 'provider-failure'].includes(codeOf(error) ?? '');
    if (!isOwn || isDisplaced(error)) throw error;
    for (const { path } of moves) this.report.problems.push(problemOf(path, error));
  }
}
