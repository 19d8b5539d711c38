import { computerIdOf } from '../computers/ids.js';
import { noSuchFork } from '../computers/record.js';
import { ComputerError } from '../protocol/errors.js';
import type { Declaration, ExperimentView, Suite } from '../protocol/methods/fork.js';
import type { Identity, Receipt, Review, SuiteCheck } from '../protocol/receipt.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { GitState } from './git.js';

/** Past this many, an old experiment is forgotten with its receipts, provided that all of its forks are discarded. */
const EXPERIMENTS_KEPT_MAX = 1000;

export interface Experiment {
  experimentId: string;
  experiment: string;
  createdAt: string;
  /** False until all forks are built. An unready experiment is not listed, and the daemon discards it at start-up. */
  isReady: boolean;
  checkpointId: string;
  /**
   * The checkpoint that runners are built from. It is `checkpointId`, unless the first fork had to complete the recipe
   * or check out another commit, and was checkpointed after that.
   */
  baseCheckpointId: string;
  repository: string;
  suite: Suite;
  /** Whether the first fork has set `repository` and `baseCheckpointId`. */
  hasBase?: boolean;
  /** The result of running the suite on the base, once that has been done. */
  baseCheck?: SuiteCheck;
}

export interface Candidate {
  forkId: string;
  experimentId: string;
  variant: string;
  attempt: number;
  branch: string;
  status: 'open' | 'kept' | 'discarded';
  /** The fork's state when it was created, before anybody could work on it. */
  began?: GitState & Pick<Receipt['source'], 'requestedSha' | 'dirtyDigest' | 'imageDigest' | 'setupDigest'>;
  declared: Declaration;
  /** The id of the token that declared each field. */
  declaredBy: Partial<Record<keyof Declaration, string>>;
  checked?: { checkpointId: string; receipt: Receipt };
}

/** The stored records of one User's experiments. */
export class Experiments {
  readonly experiments: History<Experiment>;
  readonly candidates: History<Candidate>;
  readonly diffs: History<{ diff: string; truncated: boolean }>;
  readonly #authors: History<Identity & { forkId: string }>;

  constructor(state: State, userId: string) {
    const computerId = computerIdOf(userId);
    this.experiments = new History(state, computerId, 'experiment');
    this.candidates = new History(state, computerId, 'candidate');
    this.diffs = new History(state, computerId, 'diff');
    this.#authors = new History(state, computerId, 'author');
  }

  /** Finds an experiment by its id, or else the newest ready experiment with that name. */
  experiment(idOrName: string): Experiment {
    const found =
      this.experiments.find(idOrName) ??
      this.experiments.recent(-1, { experiment: idOrName }).find(({ isReady }) => isReady);
    if (found) return found;
    throw new ComputerError('not-found', 'This User has no such experiment.', {
      hint: '`fork.list` shows those there are.',
    });
  }

  candidate(forkId: string): Candidate {
    const found = this.candidates.find(forkId);
    if (!found) throw noSuchFork();
    return found;
  }

  candidatesOf({ experimentId }: Experiment): Candidate[] {
    return this.candidates.recent(-1, { experimentId }).reverse();
  }

  /** The candidates that have not been discarded. */
  live(): Candidate[] {
    return (['open', 'kept'] as const).flatMap((status) => this.candidates.recent(-1, { status }));
  }

  amend(forkId: string, changes: Partial<Candidate>): Candidate {
    return this.candidates.put(forkId, { ...this.candidate(forkId), ...changes });
  }

  trim(keptMax = EXPERIMENTS_KEPT_MAX): void {
    for (const experiment of this.experiments.recent().slice(keptMax)) {
      const candidates = this.candidatesOf(experiment);
      if (candidates.some(({ status }) => status !== 'discarded')) continue;
      for (const { forkId } of candidates) {
        for (const author of this.authorsOf(forkId)) this.#authors.delete(authorKey(forkId, author));
        this.candidates.delete(forkId);
      }
      this.experiments.delete(experiment.experimentId);
    }
  }

  needs(checkpointId: string): boolean {
    return this.live().some(({ experimentId, checked }) => {
      const experiment = this.experiment(experimentId);
      return [experiment.checkpointId, experiment.baseCheckpointId, checked?.checkpointId].includes(checkpointId);
    });
  }

  noteAuthor(forkId: string, author: Identity): void {
    const key = authorKey(forkId, author);
    if (!this.#authors.find(key)) this.#authors.put(key, { forkId, ...author });
  }

  authorsOf(forkId: string): Identity[] {
    return this.#authors
      .recent(-1, { forkId })
      .reverse()
      .map(({ tokenId, botId }) => ({ tokenId, botId }));
  }

  describe(experiment: Experiment): ExperimentView {
    const { experimentId, experiment: name, createdAt, checkpointId, repository } = experiment;
    const forks = this.candidatesOf(experiment).map(({ forkId, variant, attempt, branch, status, checked }) => ({
      ...{ forkId, variant, attempt, branch, status },
      passed: checked?.receipt.suite.passed,
    }));
    return { experimentId, experiment: name, createdAt, checkpointId, repository, forks };
  }
}

function authorKey(forkId: string, { tokenId, botId }: Identity): string {
  return JSON.stringify([forkId, tokenId, botId]);
}

export function declaring(
  old: Pick<Candidate, 'declared' | 'declaredBy'>,
  declaration: Declaration,
  tokenId: string,
): typeof old {
  const given = Object.entries(declaration).filter(([, value]) => value !== undefined);
  return {
    declared: { ...old.declared, ...Object.fromEntries(given) },
    declaredBy: { ...old.declaredBy, ...Object.fromEntries(given.map(([field]) => [field, tokenId])) },
  };
}

/** Adds `independent` to a review. A reviewer is not independent if it has the token, or the Bot, of any author. */
export function judged(review: Omit<Review, 'independent'>, authors: Identity[]): Review {
  const { tokenId, botId } = review.reviewer;
  return {
    ...review,
    independent: !authors.some(
      (author) => author.tokenId === tokenId || (botId !== undefined && author.botId === botId),
    ),
  };
}
