/** What the loops of the fleet remember about one Computer. None of it outlives the daemon. Times are `Date.now()`. */

export type IdleStep = 'tidy' | 'update' | 'hibernate' | 'pause';

/** A Computer is measured again once it has run for `ms`, or once its host's disk has lost `bytes` of free space. */
export interface NextLook {
  ms: number;
  bytes: number;
}

/** `restMs` is to pass in any case. A rebind or a sleep puts nothing off. */
export type DiskCountdown = NextLook & { restMs: number };

export class Upkeep {
  /** When it last failed to make room for another Computer, or 0. */
  evictionFailedAt = 0;
  readonly idleStepFailedAt: Partial<Record<IdleStep, number>> = {};
  /** Its last use before the last try to pause it. If that is still its last use, its programs kept the sync at work. */
  pauseTriedAfter?: number;
  /** By Bot: its last use before its idle browser was closed. */
  readonly browserClosedAfter = new Map<string, number>();
  diskCountdown?: DiskCountdown;
}
