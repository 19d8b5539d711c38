import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Fence } from '../../src/fence/fence.js';
import { Leases } from '../../src/fence/leases.js';
import { Operation } from '../../src/fence/operation.js';
import { State } from '../../src/state/state.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp() {
  const [state, fence, events] = [new State(':memory:'), new Fence(), []];
  const options = { state, computerId: 'c', fence, announce: (event) => events.push(event), tenantIds: () => [] };
  const leases = new Leases(options);
  const acquire = (botId, ttlMs) => leases.acquire({ botId, scope: 'bot', ownerId: 'o', holder: 'human', ttlMs }).lease;
  const stored = () => JSON.parse(state.one('SELECT ledger FROM control').ledger);
  return { leases, fence, events, acquire, stored };
}

/** Moves the clock without firing a timer. */
const skip = (milliseconds) => vi.setSystemTime(Date.now() + milliseconds);

test('a lease that has run out is not seen or honoured before the timer, and asking changes nothing', () => {
  const { leases, fence, events, acquire, stored } = setUp();
  const { id } = acquire('a', 1000);
  const operation = new Operation();
  fence.admit({ operation, botId: 'a', dependsOn: ['controlEpoch'] });
  const before = stored();
  skip(1000);

  expect([leases.find(id), leases.covering(), leases.epochOf('a')]).toEqual([undefined, [], 2]);
  expect(leases.permit('a', undefined)).toBeUndefined();
  expect(() => leases.permit('a', id)).toThrow('The lease has ended.');
  expect([stored(), events.length, operation.signal.aborted]).toEqual([before, 1, false]);

  vi.runOnlyPendingTimers();
  expect(stored()).toEqual({ leases: [], sharedEpoch: 0, epochs: [['a', 2]] });
  expect(events.at(-1)).toMatchObject({ type: 'lease.ended', how: 'expired' });
  expect(operation.signal.reason.reason).toBe('control_epoch_changed');
});

test('the epochs that were shown before an expiry was stored are the ones that are stored', () => {
  const { leases, acquire, stored } = setUp();
  acquire('late', 2000);
  acquire('early', 1000);
  skip(1000);
  const early = leases.epochOf('early');
  skip(1000);
  const shown = leases.current();
  leases.expire();
  expect([stored(), leases.epochOf('early')]).toEqual([shown, early]);
});

test.for([
  ['renew', ({ leases }, lease) => expect(() => leases.renew(lease.id)).toThrow('The lease has ended.')],
  ['end', ({ leases }, lease) => leases.end([lease], 'released')],
  ['acquire', ({ acquire }, lease) => expect(acquire('a', 1000).id).not.toBe(lease.id)],
])('%s first ends a lease that has run out', ([, change]) => {
  const parts = setUp();
  const lease = parts.acquire('a', 1000);
  skip(1000);
  change(parts, lease);
  expect(parts.events.filter(({ type }) => type === 'lease.ended')).toMatchObject([{ lease, how: 'expired' }]);
});
