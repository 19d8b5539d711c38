/** What follows from measuring a Computer's disk from outside, as pure functions. */

import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { DiskUsage } from '../../providers/provider.js';
import type { DiskLimits } from '../../wire/calls.js';

/** A full Computer may grow by this much. Its own guest stops it sooner, unless something has got round that. */
const SLACK_BYTES = 64 * MiB;

/** Stopped this often, it is not started again while it is full. */
const STOPS_MAX = 2;

/** It is measured again before a writer of this speed could fill it. */
const WRITE_BYTES_PER_MS = MiB / 4;
const LOOK_MS = { shortest: 3 * SECOND_MS, longest: 10 * MINUTE_MS };

/** Of a Computer that is full: the least that it has used since it was found so or was stopped, and how often it was. */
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

/** Before a start. Growth since the last look counts, or a restart before each look would get round them all. */
export function atStart(
  before: Overrun | undefined,
  usage: DiskUsage,
  limits: DiskLimits,
  { isJustStopped }: { isJustStopped: boolean },
): Overrun | undefined {
  return judge(before && isJustStopped ? { ...before, bytes: usage.usedBytes } : before, usage, limits).overrun;
}

/** A host that is merely into its reserve may be so through a neighbour, and this User can still help by deleting files. */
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
