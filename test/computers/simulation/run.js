// One seeded run: Users' commands race with each other, with faults, and with a crash of the daemon.
import { expect } from 'vitest';
import { delay, onAbort } from '../../../src/base/async.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import { finish, pass } from '../../support/memory/clock.js';
import { World } from '../../support/memory/world.js';
import { randomFrom } from '../../support/random.js';
import { ACTIONS, USERS } from './actions.js';
import { checkAtRest, checkEachUser, checkWrite } from './checks.js';

const ROUNDS = 15;

const FAULT = new ComputerError('provider-unavailable', 'An injected fault.');

/**
 * A step is the moment before or after a request lands, or a write of a Computer's record. `crashAt` numbers the step at
 * which the daemon dies. A `story` names one User's actions, in place of random ones. Resolves to the number of steps.
 */
export async function simulate(seed, { story, faultRate = 0.01, crashAt, seen = {} } = {}) {
  const [random, plannedCrash] = [randomFrom(seed), crashAt];
  const world = new World({ runningMax: 2, idle: { pauseAfterMs: 2000, hibernateAfterMs: 20_000 } });
  const count = (name) => {
    seen[name] = (seen[name] ?? 0) + 1;
  };
  // `harmed` has the guests that the run itself has killed or cut off. `written` has each User's acknowledged files.
  const run = { world, random, count, harmed: new Set(), written: new Map(), problems: [], steps: 0, faultRate };
  // The files that a destroy has answered for, and those that were lost with their volumes.
  Object.assign(run, { destroyed: new Set(), forfeited: new Set() });
  const step = () => {
    if (run.steps++ === crashAt) world.crash();
  };
  const through = async (effect) => {
    await delay(random.below(40));
    const fault = random.chance(run.faultRate) && random.pick(['lost request', 'lost reply']);
    if (fault) count(fault);
    run.hasHadFault ||= fault;
    step();
    const result = fault === 'lost request' ? undefined : await effect();
    step();
    if (fault) throw FAULT;
    return result;
  };
  const wrap = (state, gone) => ({
    all: (...query) => state.all(...query),
    one: (...query) => state.one(...query),
    transaction: (work) => state.transaction(work),
    unflushed: (work) => work(),
    run(sql, ...values) {
      const isRecord = sql.includes('INTO computers');
      if (isRecord && !gone.aborted) step();
      if (gone.aborted) return;
      if (random.chance(run.faultRate)) {
        count('failed write');
        run.hasHadFault = true;
        throw FAULT;
      }
      if (isRecord) checkWrite(run, JSON.parse(values[1]));
      state.run(sql, ...values);
    },
  });
  const restart = () => world.start({ through, wrap });

  try {
    restart();
    const anyAction = () => [random.pick(Object.keys(ACTIONS)), random.pick(USERS)];
    const anyRound = () => Array.from({ length: 1 + random.below(3) }, anyAction);
    for (const round of story?.map((name) => [[name, USERS[0]]]) ?? Array.from({ length: ROUNDS }, anyRound)) {
      const crashed = new Promise((resolve) => onAbort(world.gone.signal, resolve));
      await finish(Promise.race([Promise.all(round.map((action) => act(run, action))), crashed]));
      if (!world.gone.signal.aborted) continue;
      count('crash');
      restart();
    }
    const { steps } = run;
    [crashAt, run.faultRate] = [undefined, 0];
    // Long enough for a hung guest to be given up, a failed removal to be tried again, and a crash loop to end.
    await pass(run.hasHadFault || !story ? 700_000 : 60_000);
    checkAtRest(run);
    await finish(checkEachUser(run));
    expect(run.problems).toEqual([]);
    return steps;
  } catch (error) {
    error.message = `Seed ${seed}, crash at ${plannedCrash}: ${error.message}`;
    throw error;
  } finally {
    world.crash();
  }
}

async function act(run, [name, userId]) {
  const { world, random, count } = run;
  const { signal } = world.gone;
  await delay(random.below(200));
  try {
    await ACTIONS[name](await world.computers.of(userId), run, signal);
    count(name);
  } catch (error) {
    if (!(error instanceof ComputerError)) run.problems.push(`${name}: ${error.stack}`);
  }
}
