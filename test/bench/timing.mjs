import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';

export const WARM_UP_ROUNDS = 5;

/** Before each timed call, so that it competes neither with Chromium's drawing nor with the other side's clean-up. */
export const REST_MS = 100;

export function percentiles(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1];
  return { p50: at(0.5), p95: at(0.95) };
}

export const summarise = (samples) => percentiles(samples.slice(WARM_UP_ROUNDS));

export const inMs = ({ p50, p95 }) => `${p50.toFixed(1)} / ${p95.toFixed(1)}`;

export const rounded = (figures, digits) =>
  Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, +value.toFixed(digits)]));

export const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

export async function elapsed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Whatever came before is flushed first, so that nothing pays for another's writing. */
export async function timed(work) {
  await promisify(execFile)('sync');
  return elapsed(work);
}

/** Of all the threads that a process has now. */
export function cpuMsOfPid(pid) {
  const nanosecondsOf = (task) => {
    try {
      return Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10);
    } catch {
      return 0;
    }
  };
  const tasks = existsSync(`/proc/${pid}`) ? readdirSync(`/proc/${pid}/task`) : [];
  return tasks.reduce((sum, task) => sum + nanosecondsOf(task), 0) / 1e6;
}

/** Of a Host's daemon. */
export const cpuMsOf = (host) => cpuMsOfPid(host.process.pid);

/** The median of `measure` for each side, taking turns. */
export async function inTurns(sides, rounds, measure) {
  const samples = sides.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const index of round % 2 ? sides.keys() : [...sides.keys()].reverse())
      samples[index].push(await measure(sides[index], index));
  return samples.map(median);
}
