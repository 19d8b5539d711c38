/** How long each part of a step stays on the screen. */
import { SECOND_MS } from '../../base/units.js';
import type { Step } from '../../protocol/methods/timeline.js';

/** Enough to see where a click lands, and what it did. */
const SHOWN_MS = { before: 600, afterMin: 400, afterMax: 1200 };

/** Even in real time, nobody waits through a night. */
const REAL_MS_MAX = 600 * SECOND_MS;

export type Phase = 'before' | 'after';

export function stayMsOf(step: Step, next: Step | undefined, phase: Phase, skipsIdle: boolean): number {
  if (phase === 'before') return SHOWN_MS.before;
  const realMs = Date.parse(next?.at ?? step.at) - Date.parse(step.at) - SHOWN_MS.before;
  return Math.min(Math.max(realMs, SHOWN_MS.afterMin), skipsIdle ? SHOWN_MS.afterMax : REAL_MS_MAX);
}

export function lengthOf(ms: number): string {
  const seconds = Math.round(ms / SECOND_MS);
  if (seconds < 1) return `${ms} ms`;
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}
