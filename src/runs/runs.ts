import { randomBytes } from 'node:crypto';
import { abortable } from '../base/async.js';
import type { Computer } from '../computers/computer.js';
import type { TenantCall } from '../computers/link/calls.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import { ComputerError } from '../protocol/errors.js';
import { type Run, type RunReceipt, run as runSchema } from '../protocol/methods/run.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import { WORKSPACE } from '../wire/guest.js';
import type { Workplace } from '../wire/processes.js';
import { diffRun, sealRun } from './results.js';
import { branchOf, directoryOf, removeRun, startRun } from './worktrees.js';

/** With this many runs active on one Computer, a further run is `limit-exceeded`. */
const ACTIVE_MAX = 256;

/** Older runs that have ended are forgotten as new ones start. Their files stay. */
const ENDED_KEPT_MAX = 1000;

type RunRecord = Omit<RunReceipt, 'outcome' | 'durationMs' | 'events'>;

type Ending = Pick<Parsed<'run.finish'>, 'runId' | 'outcome' | 'reason'>;

const describe = (record: RunRecord): Run => runSchema.parse(record);

function defaultCwdOf({ baseSnapshot: [first, second], workspaceDir }: RunRecord): string {
  return first && !second ? first.path : workspaceDir;
}

/** Wakes the Computer, and keeps it awake for the work. */
async function onComputer<T>({ lifecycle, activity }: Computer, work: (link: GuestLink) => Promise<T>): Promise<T> {
  const endUse = activity.begin();
  return lifecycle
    .wake()
    .then(({ link }) => work(link))
    .finally(endUse);
}

/** Tasks that share a Computer. */
export class Runs {
  readonly #state: State;
  /** The latest finish of each run that has one under way. A later one waits for it, so that the first wins. */
  readonly #finishing = new Map<string, Promise<unknown>>();

  constructor(state: State) {
    this.#state = state;
  }

  start(
    computer: Computer,
    call: TenantCall,
    { botId, mode, label, ignoredFiles }: Parsed<'run.start'>,
    tokenId: string,
  ): Promise<Result<'run.start'>> {
    const { backend, operation } = call;
    const history = this.#historyOf(computer);
    const start = async () => {
      operation.signal.throwIfAborted();
      if (this.countActive(computer) === ACTIVE_MAX)
        throw new ComputerError('limit-exceeded', `This Computer already has ${ACTIVE_MAX} active runs.`, {
          hint: 'Finish some.',
        });
      const [runId, isolate, actor] = [`run-${randomBytes(6).toString('hex')}`, mode === 'write', { botId, tokenId }];
      const baseSnapshot = await startRun(backend.link, runId, { isolate, ignoredFiles }, operation.signal).catch(
        async (error: unknown) => {
          // A script that was killed has not cleaned up after itself.
          if (isolate && operation.signal.aborted) await removeRun(backend.link, runId).catch(() => {});
          throw error;
        },
      );
      const record = history.put(runId, {
        ...{ runId, label, botId, mode, actor, baseSnapshot, status: 'active', startedAt: new Date().toISOString() },
        ...(isolate
          ? { isolation: 'isolated', workspaceDir: directoryOf(runId), workspaceRef: branchOf(runId) }
          : { isolation: 'shared', workspaceDir: WORKSPACE }),
        computerId: backend.computerId,
        backendGeneration: backend.generation,
        attachmentId: computer.attachments.latestOf(actor).attachmentId,
      });
      history.trimAllBut('active', ENDED_KEPT_MAX);
      const run = describe(record);
      computer.announce({ type: 'run.started', run }, botId);
      return {
        run,
        workspace: { workspaceRoot: record.workspaceDir, repositories: baseSnapshot, defaultCwd: defaultCwdOf(record) },
      };
    };
    operation.step = "making the run's checkouts";
    return abortable(computer.volumeMutex.run(start), operation.signal);
  }

  countActive(computer: Computer): number {
    return this.#historyOf(computer).recent(ACTIVE_MAX, { status: 'active' }).length;
  }

  workplaceOf(computer: Computer, runId: string): Workplace {
    const record = this.#find(computer, runId);
    if (record.status === 'active') return { directory: defaultCwdOf(record), boundary: record.workspaceDir };
    throw new ComputerError('conflict', `This run has ended (${record.status}), and takes no more work.`, {
      reason: 'run_finished',
    });
  }

  /** A run can be ended whatever has become of its files or its Computer, and then only lacks its final commits. */
  finish(
    computer: Computer,
    ending: Ending,
    { mayWake, signal }: { mayWake: boolean; signal: AbortSignal },
  ): Promise<Result<'run.finish'>> {
    const { id: computerId } = computer.record;
    const key = `${computerId} ${ending.runId}`;
    const finish = async () => {
      const record = this.#find(computer, ending.runId);
      const hasWorktrees = record.status === 'active' && record.mode === 'write' && record.baseSnapshot.length > 0;
      const seal = async (link?: GuestLink) => link && sealRun(link, record, signal);
      const sealing = async () =>
        mayWake ? onComputer(computer, seal) : seal((await computer.lifecycle.adopt())?.link);
      const finalSnapshot = hasWorktrees ? await sealing().catch(() => undefined) : undefined;
      signal.throwIfAborted();
      return this.#end(computer, ending, finalSnapshot);
    };
    const finishing = (this.#finishing.get(key) ?? Promise.resolve()).then(finish, finish);
    this.#finishing.set(key, finishing);
    return finishing.finally(() => this.#finishing.get(key) === finishing && this.#finishing.delete(key));
  }

  diff(computer: Computer, runId: string, signal: AbortSignal): Promise<Result<'run.diff'>> {
    const record = this.#find(computer, runId);
    if (record.mode === 'read' || record.baseSnapshot.length === 0)
      throw new ComputerError('conflict', 'Only a write run with a git repository has a base to compare with.');
    if (record.prunedAt || !computer.volumeSets.current)
      throw new ComputerError('conflict', "This run's files have been deleted.");
    return onComputer(computer, (link) => diffRun(link, record, signal));
  }

  #end(
    computer: Computer,
    { runId, outcome, reason }: Ending,
    finalSnapshot?: RunReceipt['finalSnapshot'],
  ): Result<'run.finish'> {
    const record = this.#find(computer, runId);
    if (record.status === outcome) return { run: describe(record), replayed: true };
    if (record.status !== 'active')
      throw new ComputerError('conflict', `This run has already ended as ${record.status}.`, {
        reason: 'run_finished',
      });
    const run = describe(
      this.#historyOf(computer).put(runId, {
        ...record,
        status: outcome,
        reason,
        finalSnapshot,
        finishedAt: new Date().toISOString(),
      }),
    );
    computer.announce({ type: 'run.finished', run }, run.botId);
    return { run, replayed: false };
  }

  /** For a Computer whose volumes have gone. */
  cancelAll(computer: Computer): void {
    for (const { runId } of this.#historyOf(computer).recent(ACTIVE_MAX, { status: 'active' }))
      this.#end(computer, { runId, outcome: 'cancelled', reason: 'The Computer was destroyed.' });
  }

  receipt(computer: Computer, runId: string): RunReceipt {
    const record = this.#find(computer, runId);
    const { status, startedAt, finishedAt, prunedAt, backendGeneration } = record;
    const rebinds = computer.lineage
      .recent()
      .filter((entry) => entry.backendGeneration > backendGeneration && entry.at <= (finishedAt ?? entry.at));
    const events: RunReceipt['events'] = [
      { type: 'started', at: startedAt },
      ...rebinds.reverse().map(({ at }) => ({ type: 'rebound' as const, at })),
    ];
    if (status === 'active' || !finishedAt) return { ...record, events };
    events.push({ type: status, at: finishedAt });
    if (prunedAt) events.push({ type: 'pruned', at: prunedAt });
    return { ...record, outcome: status, durationMs: Date.parse(finishedAt) - Date.parse(startedAt), events };
  }

  list(computer: Computer, { status, limit }: Pick<Parsed<'run.list'>, 'status' | 'limit'>): Run[] {
    return this.#historyOf(computer).recent(limit, { status }).map(describe);
  }

  async prune(computer: Computer, runId: string): Promise<Run> {
    const record = this.#find(computer, runId);
    if (record.status === 'active')
      throw new ComputerError('conflict', 'This run is still active.', { hint: 'Finish it first.' });
    // Even a run that was already pruned is removed again, since a restore may have brought its files back.
    if (record.mode === 'write' && computer.volumeSets.current)
      await computer.volumeMutex.run(async () => removeRun((await computer.lifecycle.wake()).link, runId));
    return describe(
      this.#historyOf(computer).put(runId, { ...record, prunedAt: record.prunedAt ?? new Date().toISOString() }),
    );
  }

  #find(computer: Computer, runId: string): RunRecord {
    const record = this.#historyOf(computer).find(runId);
    if (record) return record;
    throw new ComputerError('not-found', 'This Computer has no such run.', { hint: '`run.list` shows those it has.' });
  }

  #historyOf({ record }: Computer): History<RunRecord> {
    return new History(this.#state, record.id, 'run');
  }
}
