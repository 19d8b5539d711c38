/** Taking back what nobody is using. */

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

/** A step that has failed, as a hibernation does while files cannot be stored, waits this long for its next try. */
const RETRY_MS = 5 * MINUTE_MS;

/** Computers go to sleep this many at a time, so that a crowd of them does not slow the ones at work. */
const WIDTH = 4;

/** How long each may be idle. Null is for ever. */
export interface IdlePolicy {
  pauseAfterMs: number | null;
  hibernateAfterMs: number | null;
  desktopAfterMs: number | null;
  browserAfterMs: number | null;
}

/** The first that is due is taken. */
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
    // So idleness counts from the end of a lease, or of whatever else it is busy with.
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
    // What cannot be stored now is safe on the volumes, and keeps it from hibernating.
    const sync = () => this.#hooks.sync(backend, { last: false });
    const isRestless = upkeep.pauseTriedAfter === activity.usedAt();
    upkeep.pauseTriedAfter = activity.usedAt();
    if (!isRestless) return sync().then(() => lifecycle.pauseIf(isDue));
    // Its programs keep the sync at work, so they are stopped first: until it is paused and resumed, or is wanted again.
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
      // If the link fails, they are closed over the next one, or go with the container.
      if (hasPassed(this.#policy.desktopAfterMs, usedAt)) desktops.close(botId).catch(() => {});
      else if (hasPassed(this.#policy.browserAfterMs, usedAt) && browserClosedAfter.get(botId) !== usedAt) {
        browserClosedAfter.set(botId, usedAt);
        link.call('browser.close', { key }).catch(() => {});
      }
    }
  }
}
