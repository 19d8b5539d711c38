import type { Principal } from '../access/tokens.js';
import { inParallel, Mutex } from '../base/async.js';
import type { Computer } from '../computers/computer.js';
import { computerIdOf } from '../computers/ids.js';
import { whileFrozen } from '../computers/link/freeze.js';
import { noSuchFork } from '../computers/record.js';
import type { Operation } from '../fence/operation.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { History } from '../state/history.js';
import { Challenges } from './challenges.js';
import { checkFork } from './check.js';
import { type Candidate, type Experiment, Experiments, judged } from './experiments.js';
import { keep } from './git.js';
import { compareReceipts } from './receipts/compare.js';
import type { ForkCall, ForkServices } from './services.js';
import { planExperiment, startForks } from './start.js';

interface Caller {
  computer: Computer;
  principal: Principal;
  operation: Operation;
}

/** `fork.check` and `fork.keep` run one at a time on each fork. Discarding the fork aborts them. */
interface ForkWork {
  mutex: Mutex;
  discarded: AbortController;
  /** The calls that are running or waiting for their turn. */
  users: number;
}

/** The fork methods. */
export class Forks {
  readonly #services: ForkServices;
  /** By the fork's Computer id, for as long as any of its work is running or waiting. */
  readonly #work = new Map<string, ForkWork>();

  constructor(services: ForkServices) {
    this.#services = services;
  }

  async start(caller: Caller, params: Parsed<'fork.start'>): Promise<Result<'fork.start'>> {
    const call = this.#callOf(caller);
    const experiment = planExperiment(call, params);
    try {
      return call.kept.describe(await startForks(call, experiment, params));
    } catch (error) {
      // If this clean-up fails, `recover` repeats it when the daemon next starts.
      await this.#abandon(caller.computer, experiment).catch(() => {});
      throw error;
    }
  }

  list(parent: Computer, limit: number): Result<'fork.list'> {
    const kept = this.#keptOf(parent);
    return {
      experiments: kept.experiments
        .recent(limit)
        .filter(({ isReady }) => isReady)
        .map((experiment) => kept.describe(experiment)),
    };
  }

  get publicKey(): string {
    return this.#services.signer.publicKey;
  }

  challengesOf({ primary }: Computer): Challenges {
    return new Challenges(this.#services.state, primary.id);
  }

  /** Records the caller as an author of the fork. It does nothing for a User's own Computer. */
  noteWork(computer: Computer, { id: tokenId }: Principal, botId: string | undefined): void {
    const { forkId } = computer.record;
    if (forkId) this.#keptOf(computer).noteAuthor(forkId, { tokenId, botId });
  }

  async check(caller: Caller, params: Parsed<'fork.check'>): Promise<Result<'fork.check'>> {
    const { computer } = caller;
    if (params.challenge !== undefined) this.challengesOf(computer).spend(params.challenge);
    return this.#inTurn(caller, (call) => checkFork(call, params)).finally(() =>
      this.#services.checkpoints.tidy(computer.record),
    );
  }

  diff(fork: Computer, forkId: string): Result<'fork.diff'> {
    const kept = this.#keptOf(fork);
    const { treeSha } = checkedOf(kept.candidate(forkId)).receipt.result;
    return { diff: '', truncated: true, ...kept.diffs.find(forkId), treeSha };
  }

  review(
    { computer, principal }: Caller,
    { forkId, verdict, note, treeSha }: Parsed<'fork.review'>,
  ): Result<'fork.review'> {
    const kept = this.#keptOf(computer);
    const checked = checkedOf(kept.candidate(forkId));
    if (treeSha !== undefined && treeSha.toLowerCase() !== checked.receipt.result.treeSha)
      throw new ComputerError('conflict', 'Another tree has been checked since.', { hint: 'Read `fork.diff` again.' });
    const reviewer = { tokenId: principal.id, botId: principal.botId };
    const review = judged({ reviewer, verdict, note, at: new Date().toISOString() }, checked.receipt.authors);
    if (checked.receipt.review?.independent && !review.independent)
      throw new ComputerError('conflict', 'An author cannot replace an independent review.');
    const receipt = { ...checked.receipt, review };
    kept.amend(forkId, { checked: { ...checked, receipt } });
    return this.#services.signer.sign(receipt);
  }

  compare(parent: Computer, { experiment, forkIds }: Parsed<'fork.compare'>): Result<'fork.compare'> {
    const kept = this.#keptOf(parent);
    const all = kept.candidatesOf(kept.experiment(experiment));
    const named = forkIds?.map(
      (id) =>
        all.find(({ forkId }) => forkId === id) ?? fail(invalidField('forkIds', `${id} is not in this experiment`)),
    );
    const receipts = (named ?? all.filter(({ checked }) => checked)).map((candidate) => checkedOf(candidate).receipt);
    const unchecked = all.filter(({ checked, status }) => !checked && status === 'open').map(({ forkId }) => forkId);
    return {
      ...compareReceipts(receipts),
      receipts: receipts.map((receipt) => this.#services.signer.sign(receipt)),
      unchecked,
    };
  }

  keep(caller: Caller, forkId: string): Promise<Result<'fork.keep'>> {
    return this.#inTurn(caller, async ({ computer: fork, computers, checkpoints, kept, signal }) => {
      const candidate = kept.candidate(forkId);
      const {
        checkpointId,
        receipt: {
          result: { finalSha, treeSha, branch },
        },
      } = checkedOf(candidate);
      const { repository } = kept.experiment(candidate.experimentId);
      const forked = candidate.began ?? fail(noSuchFork());
      const [parent, files] = [
        await computers.of(fork.record.userId),
        await checkpoints.get(fork.record, checkpointId),
      ];
      const headSha = await parent.volumeMutex.run(async () => {
        const { link } = await parent.lifecycle.wake();
        const directory = await checkpoints.fetchDirectory(fork.record, link, files, repository, signal);
        // No signal is passed, since cancelling would leave the candidate half applied.
        return whileFrozen(link, () =>
          keep({ link, repository }, directory, { branch, forked, checked: { sha: finalSha, tree: treeSha } }),
        );
      });
      kept.amend(forkId, { status: 'kept' });
      return { branch, headSha, treeSha };
    });
  }

  async discard(fork: Computer): Promise<void> {
    const { computers, checkpoints } = this.#services;
    const [{ forkId = '' }, kept] = [fork.record, this.#keptOf(fork)];
    await this.#withWork(fork, ({ mutex, discarded }) => {
      discarded.abort(noSuchFork());
      return mutex.run(() => computers.removeFork(fork));
    });
    kept.amend(forkId, { status: 'discarded' });
    kept.diffs.delete(forkId);
    await checkpoints.tidy(fork.primary);
  }

  async discardAll({ record: { userId } }: Computer): Promise<void> {
    const forks = this.#services.computers.ofUser(userId).filter(({ record }) => record.forkId);
    await inParallel(forks, forks.length, (fork) => this.discard(fork));
  }

  /** Discards the experiments that were still starting when the previous daemon stopped. */
  async recover(): Promise<void> {
    const { computers, state } = this.#services;
    for (const { computerId, key } of History.lacking(state, 'experiment', 'isReady')) {
      const parent = computers.byId(computerId);
      if (parent) await this.#abandon(parent, this.#keptOf(parent).experiment(key));
    }
  }

  async #abandon(parent: Computer, experiment: Experiment): Promise<void> {
    const { computers, checkpoints } = this.#services;
    const kept = this.#keptOf(parent);
    for (const { forkId } of kept.candidatesOf(experiment)) {
      const fork = computers.byId(computerIdOf(parent.record.userId, forkId));
      if (fork) await computers.removeFork(fork);
      kept.candidates.delete(forkId);
    }
    kept.experiments.delete(experiment.experimentId);
    await checkpoints.tidy(parent.record);
  }

  #inTurn<T>(caller: Caller, work: (call: ForkCall) => Promise<T>): Promise<T> {
    return this.#withWork(caller.computer, ({ mutex, discarded }) => {
      const signal = AbortSignal.any([caller.operation.signal, discarded.signal]);
      return mutex.run(() => {
        signal.throwIfAborted();
        return work({ ...this.#callOf(caller), signal });
      });
    });
  }

  #withWork<T>({ record: { id } }: Computer, use: (work: ForkWork) => Promise<T>): Promise<T> {
    const work = this.#work.get(id) ?? { mutex: new Mutex(), discarded: new AbortController(), users: 0 };
    this.#work.set(id, work);
    work.users++;
    return use(work).finally(() => --work.users === 0 && this.#work.delete(id));
  }

  #callOf({ computer, principal, operation }: Caller): ForkCall {
    return {
      ...this.#services,
      computer,
      kept: this.#keptOf(computer),
      tokenId: principal.id,
      signal: operation.signal,
    };
  }

  #keptOf({ record }: Computer): Experiments {
    return new Experiments(this.#services.state, record.userId);
  }
}

function checkedOf({ checked, forkId }: Candidate): NonNullable<Candidate['checked']> {
  return (
    checked ??
    fail(
      new ComputerError('conflict', `The fork ${forkId} has not been checked.`, { hint: 'Call `fork.check` first.' }),
    )
  );
}

function fail(error: ComputerError): never {
  throw error;
}
