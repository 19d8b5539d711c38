/** Pure functions that decide what to do about a Computer's disk usage, as measured from outside. */

import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { DiskUsage } from '../../providers/provider.js';
import type { DiskLimits } from '../../wire/calls.js';

/** A full Computer is stopped if it grows by more than this. Its guest acts sooner, unless a program has evaded it. */
const SLACK_BYTES = 64 * MiB;

/** After this many stops, a Computer is not started again while it is full. */
const STOPS_MAX = 2;

/** The assumed speed of writing. The next measurement comes before a writer this fast could fill the remaining room. */
const WRITE_BYTES_PER_MS = MiB / 4;
const LOOK_MS = { shortest: 3 * SECOND_MS, longest: 10 * MINUTE_MS };

/**
 * Tracks a full Computer. `bytes` is its lowest usage since it was found full or last stopped; `stops` counts the
 * stops.
 */
export interface Overrun {
  bytes: number;
  stops: number;
}

export const roomOf = ({ usedBytes, freeBytes }: DiskUsage, { bytesMax, reserveBytes }: DiskLimits) =>
  Math.min(bytesMax - usedBytes, freeBytes - reserveBytes);

export function nextLookMs(usage: DiskUsage, limits: DiskLimits): number {
  return Math.min(Math.max(roomOf(usage, limits) / WRITE_BYTES_PER_MS, LOOK_MS.shortest), LOOK_MS.longest);
}

export function judge(
  before: Overrun | undefined,
  usage: DiskUsage,
  limits: DiskLimits,
): { overrun?: Overrun; mustStop: boolean } {
  if (roomOf(usage, limits) >= 0) return { mustStop: false };
  const { bytes, stops } = before ?? { bytes: usage.usedBytes, stops: 0 };
  return usage.usedBytes > bytes + SLACK_BYTES
    ? { overrun: { bytes: usage.usedBytes, stops: stops + 1 }, mustStop: true }
    : { overrun: { bytes: Math.min(bytes, usage.usedBytes), stops }, mustStop: false };
}

/**
 * The overrun before a start. Growth since the last measurement counts, or a Computer could escape the limit by
 * restarting before each measurement.
 */
export function atStart(
  before: Overrun | undefined,
  usage: DiskUsage,
  limits: DiskLimits,
  { isJustStopped }: { isJustStopped: boolean },
): Overrun | undefined {
  return judge(before && isJustStopped ? { ...before, bytes: usage.usedBytes } : before, usage, limits).overrun;
}

/**
 * Whether a start is refused. A host that is only a little into its reserve is no reason to refuse: a neighbour may be
 * the cause, and this User can still help by deleting files.
 */
export function isLocked(
  overrun: Overrun | undefined,
  { usedBytes, freeBytes }: DiskUsage,
  limits: DiskLimits,
): boolean {
  return (overrun?.stops ?? 0) >= STOPS_MAX && (usedBytes > limits.bytesMax || freeBytes < limits.reserveBytes / 2);
}

export function locked(): ComputerError {
  return new ComputerError(
    'limit-exceeded',
    'The Computer has kept writing to a full disk, and is not started again.',
    {
      reason: 'disk_full',
      hint: "Raise its `resources.diskMiB` with `computer.assign`, free the host's disk, or destroy it with `force`.",
    },
  );
}
