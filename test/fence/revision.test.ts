import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Fence } from '../../src/fence/fence.js';
import { Leases } from '../../src/fence/leases.js';
import { Operation } from '../../src/fence/operation.js';
import { firstChange } from '../../src/fence/revision.js';
import { methods } from '../../src/protocol/methods.js';
import { State } from '../../src/state/state.js';
import { matchesApp } from '../../src/wire/targets.js';

fc.configureGlobal({ seed: 1, numRuns: 500 });

const ORDER = ['backendGeneration', 'controlEpoch', 'displayId', 'target', 'snapshotId'];
const WATCHED = ORDER.slice(0, 3);
const BOTS = ['a', 'b'];

test('the first changed field is blamed, and an unknown one never is', () => {
  const fate = fc.constantFrom('same', 'changed', 'unpinned', 'unknown');
  const fates = fc.record(Object.fromEntries(ORDER.map((field) => [field, fate])));
  fc.assert(
    fc.property(fates, fc.constantFrom('app', 'pid', 'windowId'), (chosen, part) => {
      const side = (absent, changed) => {
        const known = ORDER.filter((field) => chosen[field] !== absent);
        const valueFor = (field) => (chosen[field] === 'changed' ? changed : 0);
        return Object.fromEntries(
          known.map((field) => [field, field === 'target' ? { [part]: valueFor(field) } : valueFor(field)]),
        );
      };
      expect(firstChange(side('unpinned', 0), side('unknown', 1))).toBe(
        ORDER.find((field) => chosen[field] === 'changed'),
      );
    }),
  );
  expect(firstChange({ target: { app: 'a' } }, { target: { pid: 1 } })).toBeUndefined();
});

test('work is void exactly when a field that it depends on changes for its Bot while it runs', () => {
  const REASONS = {
    backendGeneration: 'backend_replaced',
    controlEpoch: 'control_epoch_changed',
    displayId: 'display_changed',
  };
  const step = fc.oneof(
    fc.record({ admit: fc.subarray(WATCHED), botId: fc.constantFrom(...BOTS) }),
    fc.record({ change: fc.constantFrom(...WATCHED), botId: fc.constantFrom(...BOTS, undefined) }),
    fc.record({ finish: fc.nat(5) }),
  );
  fc.assert(
    fc.property(fc.array(step, { size: 'medium' }), (steps) => {
      const fence = new Fence();
      const calls = [];
      for (const { admit, change, finish, botId } of steps) {
        const operation = new Operation();
        if (admit)
          calls.push({ operation, botId, admit, release: fence.admit({ operation, botId, dependsOn: admit }) });
        calls[finish]?.release();
        if (calls[finish]) calls[finish].admit = [];
        if (!change) continue;
        fence.invalidate(change, botId);
        for (const call of calls)
          if (call.admit.includes(change) && (botId ?? call.botId) === call.botId) call.expected ??= REASONS[change];
      }
      expect(calls.map(({ operation }) => operation.signal.reason?.reason)).toEqual(
        calls.map(({ expected }) => expected),
      );
    }),
  );
});

test("a Bot's epoch rises exactly when its leases change, and a desktop never has two owners", () => {
  const wish = fc.record({
    botId: fc.constantFrom(...BOTS, undefined),
    ownerId: fc.constantFrom('x', 'y'),
    holder: fc.constantFrom('human', 'agent'),
  });
  const step = fc.oneof(
    fc.record({ wish }),
    fc.record({ wish }),
    fc.record({ release: fc.nat(2) }),
    fc.record({ renew: fc.nat(2) }),
  );
  const state = new State(':memory:');
  let computers = 0;
  fc.assert(
    fc.property(fc.array(step, { size: 'medium' }), (steps) => {
      const options = { state, computerId: `${computers++}`, fence: new Fence(), announce() {} };
      const leases = new Leases(options);
      const look = (source) => BOTS.map((botId) => ({ epoch: source.epochOf(botId), held: source.covering(botId) }));
      const ids = ({ held }) => held.map(({ id }) => id).join();
      for (const { wish, release, renew } of steps) {
        const before = look(leases);
        const all = leases.covering();
        if (all[release]) leases.end([all[release]], 'released');
        if (all[renew]) leases.renew(all[renew].id);
        if (wish) {
          const rivals = leases
            .covering(wish.botId)
            .filter(({ ownerId, holder }) => ownerId !== wish.ownerId || holder !== wish.holder);
          const acquire = () => leases.acquire({ ...wish, ttlMs: 3_600_000 });
          if (rivals.some(({ holder }) => holder === 'human' || wish.holder === 'agent'))
            expect(acquire).toThrow('holds this desktop');
          else acquire();
        }
        for (const [index, after] of look(leases).entries()) {
          expect(Math.sign(after.epoch - before[index].epoch)).toBe(ids(after) === ids(before[index]) ? 0 : 1);
          expect(new Set(after.held.map(({ ownerId, holder }) => ownerId + holder)).size).toBeLessThanOrEqual(1);
        }
      }
      const reloaded = new Leases(options);
      expect(look(reloaded)).toEqual(look(leases));
      for (const each of [leases, reloaded]) each.close();
    }),
    { numRuns: 200 },
  );
});

test.for([
  [
    ['exec.run', 'process.launch'],
    ['backendGeneration', 'controlEpoch'],
  ],
  [['screen.capture', 'screen.watch', 'input.act', 'window.focus', 'clipboard.read', 'clipboard.write'], WATCHED],
  [['file.read', 'file.write', 'file.list', 'port.open'], ['backendGeneration']],
])('%j depend on %j', ([names, fields]) => {
  for (const name of names) expect(methods[name].dependsOn).toEqual(fields);
});

test.for([
  ['chromium', ['Chromium', 'Neuer Tab'], true],
  ['Chromium Web Browser', ['chromium'], true],
  ['notes', ['XTerm', 'My NOTES'], true],
  ['firefox', ['XTerm', '', 'bash'], false],
  ['firefox', ['', ''], true],
])('the app %s against %j matches: %s', ([app, names, expected]) => {
  expect(matchesApp(app, names)).toBe(expected);
});
