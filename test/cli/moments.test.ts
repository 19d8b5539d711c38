import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { moment } from '../../daemon/cli/moments.js';

/** 00:30 on the 1st of March in Berlin. */
const NOW = new Date('2026-02-28T23:30:00Z');

beforeAll(() => void vi.stubEnv('TZ', 'Europe/Berlin'));
afterAll(() => void vi.unstubAllEnvs());

test.for([
  ['now', '2026-02-28T23:30:00.000Z'],
  ['10m ago', '2026-02-28T23:20:00.000Z'],
  ['10m', '2026-02-28T23:20:00.000Z'],
  [' 1 Hour 30 minutes  ago', '2026-02-28T22:00:00.000Z'],
  ['1.5h', '2026-02-28T22:00:00.000Z'],
  ['2 days ago', '2026-02-26T23:30:00.000Z'],
  ['0:15', '2026-02-28T23:15:00.000Z'],
  ['yesterday 9:00', '2026-02-28T08:00:00.000Z'],
  ['2026-02-01', '2026-01-31T23:00:00.000Z'],
  ['2025-07-01 14:30', '2025-07-01T12:30:00.000Z'],
  ['2026-02-01T14:30:05', '2026-02-01T13:30:05.000Z'],
  ['2026-02-01T14:30:05.123Z', '2026-02-01T14:30:05.123Z'],
  ['2026-02-01 14:30 UTC', '2026-02-01T14:30:00.000Z'],
  ['2026-02-01 14:30:05.123456789 -0530', '2026-02-01T20:00:05.123Z'],
  ['2026-02-01T14:30:05,5+02', '2026-02-01T12:30:05.500Z'],
])('%j is %s', ([typed, time]) => {
  expect(moment(typed, NOW)).toBe(time);
});

test.for([
  '',
  '10',
  'ago',
  '9am',
  '3 months ago',
  'in 5m',
  '999999w',
  'yesterday',
  '1/2/2026',
  '2026-02-30',
  '2026-13-01',
  '25:00',
  '14:30Z',
])('%j is refused', (typed) => {
  expect(() => moment(typed, NOW)).toThrow('Write a time such as');
});
