import { expect, test } from 'vitest';
import { stayMsOf } from '../../src/viewer/replay/pace.js';

test('an idle minute is played in full only if idle time is not skipped', () => {
  const [step, next] = [{ at: '2026-03-01T14:30:00Z' }, { at: '2026-03-01T14:31:00Z' }];
  const lengthMs = (skips) => stayMsOf(step, next, 'before', skips) + stayMsOf(step, next, 'after', skips);
  expect([lengthMs(false), lengthMs(true)]).toEqual([60_000, 1800]);
});
