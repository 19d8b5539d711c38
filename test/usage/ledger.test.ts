import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCounters } from '../../src/providers/kubernetes/counters.js';
import { State } from '../../src/state/state.js';
import { Ledger } from '../../src/usage/ledger.js';

const [QUARTER_MS, DAY_MS] = [900_000, 86_400_000];
const START = Date.parse('2026-03-01T00:00:00Z');

test('each quarter of an hour has exactly its share, however old and merged its rows are', () => {
  const span = fc.tuple(
    fc.nat(4 * QUARTER_MS),
    fc.oneof(fc.integer({ min: 1, max: 6000 }), fc.integer({ min: 1, max: 2 * QUARTER_MS })),
  );
  const property = fc.property(fc.array(span, { minLength: 1, maxLength: 40 }), (spans) => {
    const ledger = new Ledger(new State(':memory:'));
    for (const [at, ms] of spans) ledger.add('ada', { from: START + at, to: START + at + ms }, { runningMs: ms });
    ledger.add('bob', { from: START, to: START + 5 }, { runningMs: 5 });
    for (const laterMs of [0, 3 * QUARTER_MS, DAY_MS, 3 * DAY_MS, 4 * DAY_MS]) {
      ledger.compact(START + laterMs);
      for (let from = 0; from < 6 * QUARTER_MS; from += QUARTER_MS) {
        const overlaps = spans.map(([at, ms]) =>
          Math.max(0, Math.min(at + ms, from + QUARTER_MS) - Math.max(at, from)),
        );
        const { runningMs } = ledger.sum('ada', { from: START + from, to: START + from + QUARTER_MS });
        expect(runningMs).toBe(overlaps.reduce((sum, ms) => sum + ms));
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('an old hour takes four rows, and a very old one none', () => {
  const state = new State(':memory:');
  const ledger = new Ledger(state);
  for (let from = START; from < START + 4 * QUARTER_MS; from += 5000)
    ledger.add('ada', { from, to: from + 5000 }, { calls: 1 });
  const rowsAfter = (days) => ledger.compact(START + days * DAY_MS) ?? state.all('SELECT calls FROM usage').length;
  expect([1, 3, 801].map(rowsAfter)).toEqual([60, 4, 0]);
});

test("a Pod's use is read in the units of the metrics API", async () => {
  const containers = [{ name: 'computer', usage: { cpu: '250000000n', memory: '2048Ki' } }];
  const api = {
    custom: { getNamespacedCustomObject: async () => ({ containers }) },
    core: { readNamespacedPodLog: async () => '4096\n' },
  };
  expect(await readCounters(api, 'pod')).toEqual({ cores: 0.25, memoryBytes: 2 ** 21, networkBytes: 4096 });
});
