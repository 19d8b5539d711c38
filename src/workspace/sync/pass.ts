import { codeOf } from '../../protocol/errors.js';
import { isDisplaced } from '../../stores/ownership.js';
import { parentOf } from '../../wire/files.js';
import type { RootAddress } from '../layout.js';
import type { UserStore } from '../stored/user-store.js';
import type { Move } from './planner.js';
import type { Sides, Survey } from './survey.js';
import { type Count, problemOf, type SyncReport } from './sync-report.js';

export interface PassSides extends Sides {
  user: UserStore;
  address: RootAddress;
  /** How much the User's files may take. By default the quota, and what this pass will free. */
  ceilingBytes?: number;
  /** The pass is one of several that restore the root. It stores nothing, and notes here if it has left anything out. */
  restoring?: { isWhole: boolean };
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

  /** Counts a path in the report. A directory is not counted if the pass also changes something directly inside it. */
  count(name: Count, path: string): void {
    const isLeaf = [this.found.computer, this.found.store].some(
      (tree) => (tree.get(path)?.type ?? 'directory') !== 'directory',
    );
    if (isLeaf || !this.#parents.has(path)) this.report.counts[name]++;
  }

  /** Records in the sync base the moves that leave the Computer's file unchanged. */
  agree(moves: Move[]): void {
    const { stamps, touched } = this.found;
    this.sides.syncBase.record(
      moves.map(({ path, found }) => ({ path, content: found, stamp: touched.has(path) ? null : stamps.get(path) })),
    );
  }

  /**
   * Reports why these moves failed. A failure of the store or the link would hit every other move too, so it is
   * rethrown.
   */
  fail(moves: Move[], error: unknown): void {
    const isOwn = ['conflict', 'limit-exceeded', 'provider-failure'].includes(codeOf(error) ?? '');
    if (!isOwn || isDisplaced(error)) throw error;
    for (const { path } of moves) this.report.problems.push(problemOf(path, error));
  }
}
