import { readdirSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { untilAborted } from '../../src/base/async.js';
import { EffectJournal } from '../../src/fence/effect-journal.js';
import { Effects } from '../../src/fence/effects.js';
import { CONNECTION_LOST } from '../../src/fence/operation.js';
import { State } from '../../src/state/state.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { pass, useClock } from '../support/memory/clock.js';
import { scratchDirectory } from '../support/scratch.js';

function journalWith(max, recentCount) {
  const [state, directory] = [new State(':memory:'), scratchDirectory()];
  const paths = { results: directory, recentEffects: join(scratchDirectory(), 'recent') };
  const open = () => new Effects(new EffectJournal(state, new SecretKey('secret'), paths, max, recentCount));
  let effects = open();
  const runs = [];
  return {
    directory,
    runs,
    crash() {
      effects = open();
    },
    close: () => effects.close(),
    forget: (userId) => effects.forget(userId),
    async reopen() {
      await effects.close();
      effects = open();
    },
    /** Resolves to the result's length, or the reason of its refusal. */
    run(userId, id, bytes = 1, more = {}) {
      const effect = { userId, identity: [userId, id], parameters: [], found: {}, keep: (all) => all, ...more };
      const perform = async ({ begin }) => {
        begin();
        runs.push(`${userId} ${id}`);
        return new Uint8Array(bytes);
      };
      return effects.run(effect, new AbortController().signal, perform).then(
        ({ result }) => result.length,
        ({ reason }) => reason,
      );
    },
  };
}

test("a User's oldest results give way to their own alone, also across a restart", async () => {
  const { run, reopen, runs, directory } = journalWith({ bytes: 250_000, count: 100 });
  await run('quiet', 0, 100_000);
  for (const [id, bytes] of [10, 100_000, 100_000].entries()) await run('loud', id, bytes);
  writeFileSync(join(directory, 'left by a crash'), '');
  await reopen();
  await run('loud', 3, 100_000);
  const repeats = await Promise.all([0, 1, 2, 3].map((id) => run('loud', id)));
  expect([...repeats, await run('quiet', 0)]).toEqual([
    'result_not_kept',
    'result_not_kept',
    100_000,
    100_000,
    100_000,
  ]);
  expect(readdirSync(directory)).toHaveLength(3);
  for (const name of readdirSync(directory)) truncateSync(join(directory, name), 50_000);
  expect([await run('quiet', 0), runs.length]).toEqual(['result_not_kept', 5]);
});

test("past their count new effects are refused, a Bot's first, until some expire", async () => {
  useClock();
  const { run } = journalWith({ bytes: 1e6, count: 4 });
  const outcomes = [];
  for (const [id, isBot] of [true, true, true, false, false, false].entries())
    outcomes.push(await run('user', id, 1, { isBot }));
  expect(outcomes).toEqual([1, 1, 'effects_per_user', 1, 1, 'effects_per_user']);
  expect([await run('user', 0), await run('other', 0)]).toEqual([1, 1]);
  await pass(25 * 3_600_000);
  expect(await run('user', 9, 1, { isBot: true })).toBe(1);
});

test("an effect is remembered for a day, and one of the SDK's own for 10 minutes", async () => {
  useClock();
  const { run, runs } = journalWith();
  const repeat = () => Promise.all([run('user', 'named'), run('user', 'own', 1, { ageMs: 0 })]);
  for (const [minutes, expected] of [
    [0, 2],
    [9, 2],
    [2, 3],
    [24 * 60 - 12, 4],
    [2, 5],
  ]) {
    await pass(minutes * 60_000);
    await repeat();
    expect(runs).toHaveLength(expected);
  }
});

test('a call whose connection broke goes on for 10 s, in which a retry joins it', async () => {
  useClock();
  const paths = { results: scratchDirectory(), recentEffects: join(scratchDirectory(), 'recent') };
  const effects = new Effects(new EffectJournal(new State(':memory:'), new SecretKey('secret'), paths));
  const effect = { userId: 'user', identity: [], parameters: [], found: {}, keep: (all) => all };
  const attempts = [];
  const breakOff = async (milliseconds) => {
    const caller = new AbortController();
    const perform = ({ begin, operation }) => {
      begin();
      attempts.push(operation.signal);
      return untilAborted(operation.signal);
    };
    effects.run(effect, caller.signal, perform).catch(() => {});
    caller.abort(CONNECTION_LOST);
    await pass(milliseconds);
    return attempts.map(({ aborted }) => aborted);
  };
  expect([await breakOff(9000), await breakOff(9000), await breakOff(11_000)]).toEqual([[false], [false], [true]]);
});

test("the SDK's own effects run once across a crash and a stop, also when memory has no room for them", async () => {
  const journal = journalWith(undefined, 4);
  const ids = [...'abcdef'];
  const runAll = async (userId) => {
    const outcomes = [];
    for (const id of ids) outcomes.push(await journal.run(userId, id, 7, { ageMs: 1 }));
    return outcomes;
  };
  await runAll('stopped');
  expect(await runAll('stopped')).toEqual(ids.map(() => 7));
  await journal.reopen();
  expect(await runAll('stopped')).toEqual(ids.map(() => 7));

  await runAll('crashed');
  for (let crashes = 0; crashes < 2; crashes++) {
    journal.crash();
    expect(await runAll('crashed')).toEqual([7, 7, ...Array(4).fill(undefined)]);
  }
  expect(journal.runs).toHaveLength(12);

  await journal.forget('crashed');
  journal.crash();
  await runAll('crashed');
  expect(journal.runs).toHaveLength(18);
});

test('no effect begins once the journal has been closed', async () => {
  const journal = journalWith();
  await journal.close();
  await journal.run('user', 'late', 1, { ageMs: 0 });
  expect(journal.runs).toEqual([]);
});
