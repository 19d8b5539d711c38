import { SECOND_MS } from '../base/units.js';
import { type Check, checked } from '../protocol/methods/doctor.js';

/** Past this, certificates and one-time codes begin to fail. */
const SKEW_MS_MAX = 5 * SECOND_MS;

/**
 * `computerMs` was read between the daemon's `sentMs` and `answeredMs`, so only the distance from that interval is
 * skew.
 */
export function checkClock(computerMs: number, sentMs: number, answeredMs: number): Check {
  const skewMs = Math.max(sentMs - computerMs, computerMs - answeredMs, 0);
  const way = computerMs < sentMs ? 'behind' : 'ahead of';
  const detail =
    skewMs < SECOND_MS
      ? "It agrees with the daemon's."
      : `It is ${Math.round(skewMs / SECOND_MS)} s ${way} the daemon's.`;
  return checked('clock', skewMs <= SKEW_MS_MAX, detail);
}

export function summarise(checks: Check[]): string {
  const failed = checks.filter(({ status }) => status === 'fail').map(({ name }) => name);
  if (failed.length > 0) return `${failed.length} of ${checks.length} checks failed: ${failed.join(', ')}.`;
  return checks.length === 1 ? 'The one check passed.' : `All ${checks.length} checks passed.`;
}
