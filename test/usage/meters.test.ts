import { EventEmitter } from 'node:events';
import pino from 'pino';
import { afterEach, expect, test, vi } from 'vitest';
import { State } from '../../src/state/state.js';
import { Ledger } from '../../src/usage/ledger.js';
import { Meters } from '../../src/usage/meters.js';

const WEEK_MS = 7 * 86_400_000;

afterEach(() => vi.useRealTimers());

async function started(answers) {
  vi.useFakeTimers({ toFake: ['Date'] });
  const state = new State(':memory:');
  const ledger = new Ledger(state);
  const meters = new Meters({ state, ledger, ownerOf: () => 'ada', log: pino({ level: 'silent' }) });
  const provider = meters.attach({
    id: 'p',
    countersMs: 5000,
    start: async () => ({ containerId: 'c' }),
    remove: async () => {},
    ...answers,
  });
  await provider.start({ volumeSetId: 'v' });
  return { meters, provider, used: () => ledger.sum('ada', { from: 0, to: Number.MAX_SAFE_INTEGER }) };
}

const refuse = () => Promise.reject(new Error('The engine is busy.'));

test('a container whose end cannot be learnt is not billed for a whole outage', async () => {
  const { provider, used } = await started({ readCounters: refuse, inspect: refuse });
  vi.advanceTimersByTime(WEEK_MS);
  await provider.remove('v');
  expect(used().runningMs).toBe(10_000);
});

test('an empty reading makes nothing count twice', async () => {
  const readings = [{ cpuMs: 1000 }, { isMissing: true }, { cpuMs: 1200 }];
  const { meters, used } = await started({
    readCounters: async () => readings.shift(),
    inspect: async () => ({ state: 'running' }),
  });
  for (const _ of [...readings]) {
    vi.advanceTimersByTime(5000);
    await meters.readNow();
  }
  expect(used()).toMatchObject({ cpuMs: 1200, runningMs: 15_000, unmeasuredMs: 5000 });
});

test("a spare's start is counted, and its wait is not", async () => {
  let cpuMs = 60_500;
  const { meters, provider, used } = await started({
    readCounters: async (id) => ({ cpuMs: id === 'spare' ? cpuMs : 0 }),
    inspect: async () => ({ state: 'running' }),
  });
  provider.handOver('w', 'spare', { cpuMs: 500 });
  await meters.readNow();
  cpuMs += 100;
  await meters.readNow();
  expect(used().cpuMs).toBe(600);
});

test("the end of the link has the counters read, and that of a download's socket does not", async () => {
  let readings = 0;
  const { provider } = await started({
    connectDirectly: async () => new EventEmitter(),
    readCounters: async () => ({ cpuMs: ++readings }),
    inspect: async () => ({ state: 'running' }),
  });
  const [link, lane] = [await provider.connectDirectly('c'), await provider.connectDirectly('c')];
  lane.emit('close');
  expect(readings).toBe(0);
  link.emit('close');
  expect(readings).toBe(1);
});
