/** Starts a process that was launched with `restart` again: on each new backend, and after it has failed. */
import { delay } from '../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../base/units.js';
import type { Backend } from '../computers/link/backend.js';
import { ComputerError, codeOf, messageOf } from '../protocol/errors.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';
import type { SecretKey } from '../stores/secret-key.js';
import type { Exit, Workplace } from '../wire/processes.js';
import type { CommandParams } from './command.js';

/** The pause doubles with each start. It is the least again after a run that has lasted the most. */
const PAUSE_MS = { least: SECOND_MS, most: MINUTE_MS };

const RESTARTED_MAX = 64;

/** Somebody has asked the process to end. */
const STOPPING_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'];

export interface Named {
  botId: string;
  processId: string;
}

export interface Launch extends Named {
  params: CommandParams;
  workplace?: Workplace;
}

interface Progress {
  pauseMs: number;
  startedAt: number;
  isDue: boolean;
  failure?: string;
}

const nameOf = ({ botId, processId }: Named) => JSON.stringify([botId, processId]);

export class Restarts {
  readonly #state: State;
  readonly #key: SecretKey;
  readonly #start: (backend: Backend, launch: Launch) => Promise<void>;
  readonly #progress = new WeakMap<Backend, Map<string, Progress>>();

  constructor(state: State, key: SecretKey, start: (backend: Backend, launch: Launch) => Promise<void>) {
    this.#state = state;
    this.#key = key;
    this.#start = start;
  }

  list(computerId: string): Named[] {
    return this.#historyOf(computerId).recent();
  }

  has(computerId: string, named: Named): boolean {
    return this.#historyOf(computerId).find(nameOf(named)) !== undefined;
  }

  requireRoom(computerId: string, named: Named): void {
    if (this.has(computerId, named) || this.list(computerId).length < RESTARTED_MAX) return;
    throw new ComputerError('limit-exceeded', `This Computer already has ${RESTARTED_MAX} processes with \`restart\`.`);
  }

  /** A command and its variables may hold secrets. */
  remember(computerId: string, launch: Launch): void {
    const sealed = this.#key.seal(Buffer.from(JSON.stringify(launch)), computerId).toString('base64');
    this.#historyOf(computerId).put(nameOf(launch), { botId: launch.botId, processId: launch.processId, sealed });
  }

  forget(computerId: string, named: Named): void {
    if (this.has(computerId, named)) this.#historyOf(computerId).delete(nameOf(named));
  }

  /** Why the last attempt did not even start the process. */
  failureOf(backend: Backend, named: Named): string | undefined {
    return this.#progress.get(backend)?.get(nameOf(named))?.failure;
  }

  noteExit(backend: Backend, named: Named, { exitCode, signal = '' }: Exit): void {
    if (exitCode === 0 || STOPPING_SIGNALS.includes(signal)) this.forget(backend.computerId, named);
    else void this.schedule(backend, named, PAUSE_MS.least);
  }

  /** Tries until the process runs, is forgotten, or the backend ends. Never rejects, and keeps no Computer awake. */
  async schedule(backend: Backend, named: Named, leastMs = 0): Promise<void> {
    const { computerId, link } = backend;
    const all = this.#progress.get(backend) ?? new Map<string, Progress>();
    const progress = all.get(nameOf(named)) ?? { pauseMs: 0, startedAt: 0, isDue: false };
    if (progress.isDue || !this.has(computerId, named)) return;
    this.#progress.set(backend, all.set(nameOf(named), progress));
    if (Date.now() - progress.startedAt > PAUSE_MS.most) progress.pauseMs = leastMs;
    for (progress.isDue = true; progress.isDue; ) {
      await delay(progress.pauseMs, link.ended).catch(() => {});
      const sealed = link.ended.aborted ? undefined : this.#historyOf(computerId).find(nameOf(named))?.sealed;
      if (sealed === undefined) return void all.delete(nameOf(named));
      progress.pauseMs = Math.min(Math.max(2 * progress.pauseMs, PAUSE_MS.least), PAUSE_MS.most);
      if (link.isResting) {
        progress.pauseMs = PAUSE_MS.least;
        continue;
      }
      Object.assign(progress, { startedAt: Date.now(), isDue: false, failure: undefined });
      const launch = JSON.parse(this.#key.open(Buffer.from(sealed, 'base64'), computerId).toString());
      // The process may fail before `start` resolves. That schedules the next try, so this one must not.
      const failure = await this.#start(backend, launch).catch((error: unknown) => error);
      if (!failure || progress.isDue || (codeOf(failure) === 'conflict' && !ComputerError.from(failure).reason)) return;
      Object.assign(progress, { isDue: true, failure: messageOf(failure) });
    }
  }

  #historyOf(computerId: string): History<Named & { sealed: string }> {
    return new History(this.#state, computerId, 'restart');
  }
}
