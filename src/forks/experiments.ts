import { computerIdOf } from '../computers/ids.js';
import { noSuchFork } from '../computers/record.js';
import { ComputerError } from '../protocol/errors.js';
import type { Declaration, ExperimentView, Suite } from '../protocol/methods/fork.js';
import type { Identity, Receipt, Review, SuiteCheck } from '../protocol/receipt.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { GitState } from './git.js';

/** Older experiments are forgotten, with their receipts, once all of their forks are discarded. */
const EXPERIMENTS_KEPT_MAX = 1000;

export interface Experiment {
  experimentId: string;
  experiment: string;
  createdAt: string;
  /** Until then its forks are shown to nobody, and a daemon that starts discards them. */
  isReady: boolean;
  checkpointId: string;
  /** What runners are built from: the checkpoint, or else a later one at the requested commit. */
  baseCheckpointId: string;
  repository: string;
  suite: Suite;
  /** Whether the first fork has settled the repository and the base's checkpoint. */
  hasBase?: boolean;
  /** The suite on the base, once it has run. */
  baseCheck?: SuiteCheck;
}

export interface Candidate {
  forkId: string;
  experimentId: string;
  variant: string;
  attempt: number;
  branch: string;
  status: 'open' | 'kept' | 'discarded';
  /** As observed before anybody could work on it. */
  began?: GitState & Pick<Receipt['source'], 'requestedSha' | 'dirtyDigest' | 'imageDigest' | 'setupDigest'>;
  declared: Declaration;
  /** The token that gave each. */
  declaredBy: Partial<Record<keyof Declaration, string>>;
  checked?: { checkpointId: string; receipt: Receipt };
}

/** What is kept of one User's experiments. */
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

  /** By its id, or else the newest of that name. */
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

  /** Those that have not been discarded. */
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

/** Another token for the author's Bot is still the author's. */
export function judged(review: Omit<Review, 'independent'>, authors: Identity[]): Review {
  const { tokenId, botId } = review.reviewer;
  return {
    ...review,
    independent: !authors.some(
      (author) => author.tokenId === tokenId || (botId !== undefined && author.botId === botId),
    ),
  };
}
