/** Pauses and hibernates idle Computers, and closes idle desktops and browsers. */

import type { Logger } from 'pino';
import { delay } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import type { Computer } from '../computer.js';
import type { Hooks } from '../context.js';
import type { Backend } from '../link/backend.js';
import { whileFrozen } from '../link/freeze.js';
import type { Computers } from './computers.js';
import type { IdleStep } from './upkeep.js';

const LOOK_MS = SECOND_MS;
const WANTED_LOOK_MS = 20;

/** A failed step waits this long for its next try. For example, hibernation fails while files cannot be stored. */
const RETRY_MS = 5 * MINUTE_MS;

/** Idle steps run this many at a time, so that many Computers going to sleep do not slow the active ones. */
const WIDTH = 4;

/** The idle time before each action. Null means never. */
export interface IdlePolicy {
  pauseAfterMs: number | null;
  hibernateAfterMs: number | null;
  desktopAfterMs: number | null;
  browserAfterMs: number | null;
}

/** In order of priority: the first step that is due is taken. */
const STEPS: IdleStep[] = ['tidy', 'update', 'hibernate', 'pause'];

const hasPassed = (afterMs: number | null, since: number) => afterMs !== null && Date.now() - since >= afterMs;

export class IdleReaper {
  readonly #policy: IdlePolicy;
  readonly #hooks: Hooks;
  readonly #log: Logger;
  readonly #working = new Set<Computer>();

  constructor(policy: IdlePolicy, hooks: Hooks, log: Logger) {
    this.#policy = policy;
    this.#hooks = hooks;
    this.#log = log;
  }

  /** Runs until `signal` aborts. */
  async run(computers: Computers, signal: AbortSignal): Promise<void> {
    while (
      await delay(LOOK_MS, signal).then(
        () => true,
        () => false,
      )
    )
      for (const computer of computers.loaded()) if (computer.lifecycle.hasContainer) this.#look(computer);
  }

  #look(computer: Computer): void {
    const { lifecycle, activity, record } = computer;
    // Idle time then counts from the end of a lease, or of whatever else keeps the Computer busy.
    if (computer.isBusy()) activity.touch();
    if (lifecycle.backend) this.#reclaim(computer, lifecycle.backend);
    if (lifecycle.isChanging || this.#working.has(computer) || this.#working.size >= WIDTH) return;
    const failedAt = computer.upkeep.idleStepFailedAt;
    const step = STEPS.find((one) => this.#isDue(computer, one) && hasPassed(RETRY_MS, failedAt[one] ?? 0));
    if (!step) return;
    this.#working.add(computer);
    this.#take(computer, step)
      .catch((err: unknown) => {
        failedAt[step] = Date.now();
        this.#log.warn({ err, computerId: record.id, step }, 'idle step failed');
      })
      .finally(() => this.#working.delete(computer));
  }

  #isDue(computer: Computer, step: IdleStep): boolean {
    const { lifecycle, leases, activity } = computer;
    if (step === 'tidy' || lifecycle.isStopped) return step === 'tidy' && lifecycle.isStopped;
    if (step === 'update') return lifecycle.isIncompatible && leases.covering().length === 0;
    if (step === 'pause' && !lifecycle.backend?.capabilities.includes('pause')) return false;
    return hasPassed(this.#policy[`${step}AfterMs`], activity.usedAt()) && !computer.isBusy();
  }

  async #take(computer: Computer, step: IdleStep): Promise<unknown> {
    const { lifecycle, activity, upkeep } = computer;
    const isDue = () => this.#isDue(computer, step);
    if (step === 'tidy') return lifecycle.tidy();
    if (step === 'update') return lifecycle.wake();
    if (step === 'hibernate') return lifecycle.hibernateIf(isDue);
    const { backend } = lifecycle;
    if (!backend) return;
    // A failed sync or checkpoint does not prevent the pause. Unstored files are safe on the volumes.
    const sync = () =>
      this.#hooks
        .sync(backend, { last: false })
        .then(() => this.#hooks.checkpoint(backend, { isLive: true }))
        .catch(() => {});
    const isRetry = upkeep.pauseTriedAfter === activity.usedAt();
    upkeep.pauseTriedAfter = activity.usedAt();
    if (!isRetry) return sync().then(() => lifecycle.pauseIf(isDue));
    // The last try to pause failed because programs kept the sync busy. So this time they are frozen first. The freeze
    // lasts until the paused Computer is resumed, or ends early if the Computer is used again.
    return whileFrozen(backend.link, async () => {
      let isSynced = false;
      void sync()
        .then(() => delay(LOOK_MS))
        .finally(() => {
          isSynced = true;
        });
      while (!isSynced && isDue()) await delay(WANTED_LOOK_MS);
      await lifecycle.pauseIf(isDue);
    });
  }

  #reclaim(computer: Computer, { desktops, link }: Backend): void {
    const { activity } = computer;
    const { browserClosedAfter } = computer.upkeep;
    for (const botId of browserClosedAfter.keys()) if (!desktops.running(botId)) browserClosedAfter.delete(botId);
    for (const desktop of desktops.list()) {
      const { botId, key } = desktop.tenant;
      if (computer.isBusy(botId)) {
        activity.touch(botId);
        continue;
      }
      const usedAt = activity.usedAt(botId);
      // If the link fails, the desktop or browser is closed over the next link, or ends with the container.
      if (hasPassed(this.#policy.desktopAfterMs, usedAt)) desktops.close(botId).catch(() => {});
      else if (hasPassed(this.#policy.browserAfterMs, usedAt) && browserClosedAfter.get(botId) !== usedAt) {
        browserClosedAfter.set(botId, usedAt);
        link.call('browser.close', { key }).catch(() => {});
      }
    }
  }
}
