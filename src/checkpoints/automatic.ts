import type { Logger } from 'pino';
import { delay } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { Computer } from '../computers/computer.js';
import type { CheckpointOptions, Hooks } from '../computers/context.js';
import type { Computers } from '../computers/fleet/computers.js';
import type { Backend } from '../computers/link/backend.js';
import type { Records } from '../computers/records.js';
import { ComputerError } from '../protocol/errors.js';
import type { Checkpoints } from './checkpoints.js';

const LOOK_MS = SECOND_MS;

/** This many Computers get their periodic checkpoint at a time. The others wait for their turn. */
const WIDTH = 4;

/** A checkpoint may fail only after a long upload, as at the quota. Such tries take at most this share of the time. */
const FAILING_SHARE_MAX = 0.1;

const DETAIL_CHARACTERS_MAX = 2000;

interface AutomaticOptions {
  checkpoints: Checkpoints;
  records: Records;
  log: Logger;
}

/** Makes the checkpoints that nobody has asked for, and records why one has failed. */
export class AutomaticCheckpoints {
  readonly #options: AutomaticOptions;
  /** When each backend's interval begins. */
  readonly #restsFrom = new WeakMap<Backend, number>();
  readonly #working = new Set<Computer>();

  constructor(options: AutomaticOptions) {
    this.#options = options;
  }

  /** Resolves to the id of a checkpoint that has the backend's files. That is the previous one if nothing has changed. */
  async take(computer: Computer, backend: Backend, options: CheckpointOptions): Promise<string> {
    const { checkpoints, log } = this.#options;
    const startedAt = Date.now();
    this.#restsFrom.set(backend, startedAt);
    try {
      const { checkpointId } = await checkpoints.takeOfBackend(computer, backend, { reason: 'automatic', ...options });
      this.#note(computer, undefined);
      await checkpoints.tidy(computer.record);
      return checkpointId;
    } catch (err) {
      this.#restsFrom.set(backend, startedAt + (Date.now() - startedAt) / FAILING_SHARE_MAX);
      const { message } = ComputerError.from(err);
      const isGivenUp = backend.link.ended.aborted || options.signal?.aborted;
      if (!isGivenUp && this.#note(computer, message.slice(0, DETAIL_CHARACTERS_MAX).toWellFormed()))
        log.warn({ err, computerId: backend.computerId }, 'checkpoint failing');
      throw err;
    }
  }

  /** Checkpoints each running Computer every `intervalMs`, until `signal` aborts. This does not count as a use. */
  async run(computers: Computers, hooks: Hooks, intervalMs: number, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await delay(LOOK_MS, signal).catch(() => {})) {
      for (const computer of computers.loaded()) {
        const { backend, isChanging } = computer.lifecycle;
        if (!backend) continue;
        const restsFrom = this.#restsFrom.get(backend) ?? Date.now();
        this.#restsFrom.set(backend, restsFrom);
        const isFree = !isChanging && !computer.volumeMutex.isBusy && !this.#working.has(computer);
        if (!isFree || Date.now() - restsFrom < intervalMs || this.#working.size >= WIDTH) continue;
        this.#working.add(computer);
        // The sync finds the paths that only the checkpoint can keep. A failure has been recorded.
        hooks
          .sync(backend, { last: false })
          .then(() => this.take(computer, backend, { isLive: true, signal }))
          .catch(() => {})
          .finally(() => this.#working.delete(computer));
      }
    }
  }

  /** Returns whether that is news. */
  #note({ record }: Computer, checkpointFailure: string | undefined): boolean {
    const isNews = checkpointFailure !== record.checkpointFailure;
    if (isNews) this.#options.records.update(record, { checkpointFailure });
    return isNews;
  }
}
