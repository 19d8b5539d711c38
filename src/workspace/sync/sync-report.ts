import { ComputerError, codeOf, messageOf } from '../../protocol/errors.js';
import { SYNC_DETAIL_CHARACTERS_MAX, SYNC_PATHS_LISTED_MAX } from '../../protocol/limits.js';
import type { SyncSummary, Unsynced } from '../../protocol/methods/sync.js';
import { isDisplaced } from '../../stores/ownership.js';
import type { RootAddress } from '../layout.js';

/** `withheld` has the scopes of the path's group, if the problem keeps other changes of that group from being stored. */
export type Problem = Unsynced & { mount?: string; withheld?: string[] };
type Reason = Problem['reason'];

/** Trying again cannot help with these. */
const REFUSALS: Reason[] = ['limit-exceeded', 'displaced'];

const PROBLEMS_DESCRIBED_MAX = 20;

export type Count = keyof SyncReport['counts'];

export function problemOf(path: string, error: unknown): Problem {
  const code = codeOf(error);
  const reason = isDisplaced(error)
    ? 'displaced'
    : code === 'conflict' && ComputerError.from(error).reason !== 'mount_taken'
      ? 'busy'
      : code === 'limit-exceeded'
        ? code
        : 'failed';
  return { path, reason, detail: messageOf(error) };
}

/** What a sync did, and what it could not do. */
export class SyncReport {
  readonly counts = { pulled: 0, pushed: 0, restored: 0, removed: 0, adopted: 0, conflicts: 0 };
  problems: Problem[] = [];
  /** The subtrees of one root that the sync has gone through. */
  readonly scanned = new Set<string>();
  /** The error that interrupted the sync, if the cause lay outside the root: an outage, or another daemon's claim. */
  interruption?: unknown;

  /** Failures other than files that were changing. */
  get faults(): Problem[] {
    return this.of('failed', ...REFUSALS);
  }

  get failures(): Problem[] {
    return [...this.faults, ...this.of('busy')];
  }

  add(other: SyncReport, { root, mount }: RootAddress): this {
    for (const name of Object.keys(this.counts) as Count[]) this.counts[name] += other.counts[name];
    for (const problem of other.problems) this.problems.push({ ...problem, root, mount });
    return this;
  }

  of(...reasons: Reason[]): Problem[] {
    return this.problems.filter(({ reason }) => reasons.includes(reason));
  }

  summary(): SyncSummary {
    const { failures } = this;
    const leftOut = [...this.of('special'), ...this.of('ignored')];
    const isRefused = failures.every(({ reason }) => REFUSALS.includes(reason));
    const listed = [failures, leftOut].flatMap((problems) => problems.slice(0, SYNC_PATHS_LISTED_MAX));
    return {
      status: failures.length === 0 ? 'ok' : isRefused ? 'refused' : 'unavailable',
      detail: describeProblems([...failures, ...this.of('special')]),
      ...this.counts,
      failures: failures.length,
      leftOut: leftOut.length,
      unsynced: listed.map(({ mount: _, withheld: __, ...unsynced }) => unsynced),
    };
  }
}

export function describeProblems(problems: Problem[]): string {
  const lines = problems.slice(0, PROBLEMS_DESCRIBED_MAX).map(({ mount, path, detail }) => {
    const where = [mount, path].filter(Boolean).join('/');
    return where ? `${JSON.stringify(where)}: ${detail}` : detail;
  });
  const text = lines.join('; ');
  if (text.length <= SYNC_DETAIL_CHARACTERS_MAX && lines.length === problems.length) return text;
  const ending = `… (${problems.length} in all)`;
  return text.slice(0, SYNC_DETAIL_CHARACTERS_MAX - ending.length).toWellFormed() + ending;
}
