// Two daemons migrate a store that the release wrote, while requests fail and they crash as a seed says.
import assert from 'node:assert/strict';
import { expect, test } from 'vitest';
import { leftoversIn, migrate, outcomeOf, plainStore, releaseObjects } from '../../migration/release.js';
import { randomFrom } from '../../support/random.js';
import { storeOver } from './bucket.js';
import { Scheduler } from './scheduler.js';

const SEEDS = Number(process.env.SEEDS ?? 150);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

/** After this many steps the faults stop. */
const FAULTY_STEPS = 600;

/** One has history, and the other a checkpoint. */
const USERS = ['bob', 'eve'];

/** The empty entry with which a migration fences a journal may land after the journal is gone. It holds nothing. */
const isLateFence = (key, bytes) => key.endsWith('.jsonl') && bytes.indexOf('\n') === bytes.length - 1;

async function simulate(seed, expected, seen) {
  const random = randomFrom(seed);
  const [scheduler, userId] = [new Scheduler(random, seen), random.pick(USERS)];
  const objects = releaseObjects(userId);
  scheduler.faultRate = random.pick([0, 0.01, 0.03, 0.1]);
  const daemons = ['first', 'second'].slice(random.below(2)).map((holder) => ({ holder }));
  const served = [];
  const start = (daemon) => {
    const run = { hasCrashed: false };
    const request = (effect) => scheduler.request(run, effect);
    const isAlive = (holder) => {
      if (daemons.find((other) => other.holder === holder).run.hasEnded) return false;
      // A daemon that stalls is taken for dead, and goes on all the same.
      return !(random.chance(scheduler.faultRate) && ++seen.takeovers);
    };
    const heartbeat = {
      ...{ async ensure() {}, async stop() {} },
      addressOf: (holder) => request(() => (isAlive(holder) ? '' : undefined)),
    };
    const pause = () => request(() => seen.waits++);
    daemon.run = run;
    migrate(storeOver(objects, request), { holder: daemon.holder, heartbeat, pause })
      .then(
        () => served.push(new Map(objects)),
        (error) => Object.assign(run, { error }),
      )
      .finally(() => Object.assign(run, { hasEnded: true }));
  };
  daemons.forEach(start);
  await new Promise(setImmediate);
  while (!scheduler.isIdle || daemons.some(({ run }) => !run.hasEnded || run.error)) {
    assert(scheduler.steps < 50 * FAULTY_STEPS, 'It is stuck.');
    if (scheduler.steps === FAULTY_STEPS) scheduler.faultRate = 0;
    for (const daemon of daemons) {
      const { error, hasEnded } = daemon.run;
      if (error && !['provider-unavailable', 'conflict'].includes(error.code)) throw error;
      if (!error && (hasEnded || !random.chance(scheduler.faultRate / 10))) continue;
      seen[error ? 'failures' : 'crashes']++;
      daemon.run.hasCrashed = true;
      start(daemon);
    }
    await scheduler.step();
  }
  // The store must be whole when the first daemon begins to serve, and when the last request has landed.
  for (const state of [served[0], objects]) {
    for (const [key, bytes] of state) if (isLateFence(key, bytes) && ++seen.lateFences) state.delete(key);
    assert.deepEqual(
      leftoversIn(state).filter((key) => key.startsWith('users/')),
      [],
    );
    assert.deepEqual(await outcomeOf(state), expected[userId]);
  }
}

test(`the migration ends the same whatever goes wrong, for ${SEEDS} seeds`, {
  timeout: 60_000 + SEEDS * 500,
}, async () => {
  const expected = {};
  for (const userId of USERS) {
    const objects = releaseObjects(userId);
    await migrate(plainStore(objects));
    expected[userId] = await outcomeOf(objects);
  }
  const names = 'lostRequests lostReplies lateRequests stalls crashes failures waits takeovers'.split(' ');
  const seen = Object.fromEntries([...names, 'lateFences'].map((name) => [name, 0]));
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++)
    await simulate(seed, expected, seen).catch((error) => {
      throw new Error(`Seed ${seed}: ${error.message}`, { cause: error });
    });
  if (process.env.SEEDS) console.log(seen);
  else expect(names.filter((name) => seen[name] === 0)).toEqual([]);
});
