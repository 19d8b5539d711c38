/** What the loops of the fleet remember about one Computer. None of it outlives the daemon. Times are `Date.now()`. */

export type IdleStep = 'tidy' | 'update' | 'hibernate' | 'pause';

/** A Computer is measured again once it has run for `ms`, or once its host's disk has lost `bytes` of free space. */
export interface NextLook {
  ms: number;
  bytes: number;
}

/** `restMs` is the least time until the next measurement. A rebind or a sleep does not reset the countdown. */
export type DiskCountdown = NextLook & { restMs: number };

export class Upkeep {
  /** When evicting this Computer last failed, or 0. */
  evictionFailedAt = 0;
  readonly idleStepFailedAt: Partial<Record<IdleStep, number>> = {};
  /**
   * The Computer's `usedAt` at the last try to pause it. If `usedAt` is still the same at the next try, then programs
   * kept the sync busy and prevented the pause.
   */
  pauseTriedAfter?: number;
  /**
   * Each Bot's `usedAt` when its idle browser was closed, so that the browser is closed only once for each idle period.
   */
  readonly browserClosedAfter = new Map<string, number>();
  diskCountdown?: DiskCountdown;
}
