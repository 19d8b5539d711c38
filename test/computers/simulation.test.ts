// The real lifecycle, records, reconciler and idle reaper, on engines in memory that fail as a seed says.
import { expect, test } from 'vitest';
import { useClock } from '../support/memory/clock.js';
import { ACTIONS } from './simulation/actions.js';
import { simulate } from './simulation/run.js';

const SEEDS = Number(process.env.SEEDS ?? 40);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

test(`no file, container or volume goes astray and no generation repeats, for ${SEEDS} seeds`, {
  timeout: 60_000 + SEEDS * 1000,
}, async () => {
  useClock();
  const seen = {};
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++)
    await simulate(seed, { seen, faultRate: seed % 2 ? 0.01 : 0, crashAt: (seed * 37) % 600 });
  if (process.env.SEEDS) console.log(seen);
  else
    expect(Object.keys(seen).sort()).toEqual(
      [...Object.keys(ACTIONS), 'crash', 'failed write', 'lost reply', 'lost request'].sort(),
    );
});

const STORIES = {
  'start, pause, hibernation and wake': ['write', 'wait', 'write', 'hibernate', 'write'],
  'a rebind, an assignment and a destroy': ['write', 'rebind', 'assign', 'destroy'],
  'a reprovision and a move': ['write', 'reprovision', 'move'],
  'the loss of the volumes': ['write', 'hibernate', 'lose the volumes', 'write', 'hibernate', 'destroy'],
  'the loss of a guest': ['write', 'hang', 'write', 'kill', 'write'],
};

test.for(Object.entries(STORIES))(
  'the same holds for a crash at every step of %s',
  {
    timeout: 120_000,
  },
  async ([, story]) => {
    useClock();
    const seen = {};
    const steps = await simulate(1, { story, faultRate: 0 });
    for (let crashAt = 0; crashAt < steps; crashAt++) await simulate(1, { story, faultRate: 0, crashAt, seen });
    expect(seen.crash).toBe(steps);
  },
);
