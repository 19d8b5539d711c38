// The real planner, journal, ownership and collector, on a store and a directory in memory that fail as a seed says.
import { expect, test } from 'vitest';
import { newCounts, simulate } from './simulation/run.js';

const SEEDS = Number(process.env.SEEDS ?? 300);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

test(`nothing acknowledged is lost and both sides converge, for ${SEEDS} seeds`, {
  timeout: 60_000 + SEEDS * 500,
}, async () => {
  const seen = newCounts();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) await simulate(seed, { seen });
  if (process.env.SEEDS) console.log(seen);
  else expect(Object.keys(seen).filter((name) => seen[name] === 0)).toEqual([]);
});

test.for([1, 2])('the same holds for a crash at every step of run %i', { timeout: 120_000 }, async (seed) => {
  const seen = newCounts();
  const steps = await simulate(seed, { actions: 15, crashAt: -1 });
  for (let crashAt = 0; crashAt < steps; crashAt++) await simulate(seed, { actions: 15, crashAt, seen });
  expect(seen.crashes).toBeGreaterThanOrEqual(steps);
});
