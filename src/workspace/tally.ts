import { SYNC_DETAIL_CHARACTERS_MAX } from '../protocol/limits.js';
import type { SyncSummary } from '../protocol/methods/workspace.js';

export interface Problem {
  path: string;
  problem: string;
  /** `busy`: it changed while it was being synced. `harmless`: it has nothing to store, such as a socket. */
  kind: 'failed' | 'busy' | 'harmless';
}

/** What a sync did, and what it could not do. */
export class Tally {
  readonly counts = { pulled: 0, pushed: 0, restored: 0, removed: 0, adopted: 0, conflicts: 0 };
  problems: Problem[] = [];
  /** The sync was cut short by a fault that may pass. */
  storeFailed = false;

  /** Adds another tally, whose paths are relative to `mount`. */
  add(other: Tally, mount: string): void {
    for (const name of Object.keys(this.counts) as (keyof Tally['counts'])[]) this.counts[name] += other.counts[name];
    for (const problem of other.problems)
      this.problems.push({ ...problem, path: [mount, problem.path].filter(Boolean).join('/') });
  }

  of(...kinds: Problem['kind'][]): Problem[] {
    return kinds.flatMap((kind) => this.problems.filter((problem) => problem.kind === kind));
  }

  summary(): SyncSummary {
    const failures = this.of('failed', 'busy').length;
    const detail = describeProblems(this.of('failed', 'busy', 'harmless'));
    return { status: failures === 0 ? 'ok' : 'unavailable', detail, ...this.counts, failures };
  }
}

export function describeProblems(problems: Problem[]): string {
  const lines = problems
    .slice(0, 20)
    .map(({ path, problem }) => (path ? `${JSON.stringify(path)}: ${problem}` : problem));
  const text = lines.join('; ');
  if (text.length <= SYNC_DETAIL_CHARACTERS_MAX && lines.length === problems.length) return text;
  const ending = `… (${problems.length} in all)`;
  return text.slice(0, SYNC_DETAIL_CHARACTERS_MAX - ending.length).toWellFormed() + ending;
}
