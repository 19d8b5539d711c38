import { expect, test } from 'vitest';
import { statusOf } from '../../src/viewer/viewer/status.js';

test('a person is told that they are in control only once their input is taken', () => {
  const state = { line: 'connected', presence: { state: 'running', lease: { isOwn: true } }, picture: {} };
  const labels = [true, false].map((isSwitching) => statusOf({ ...state, isSwitching }).label);
  expect(labels).toEqual(['Changing hands', 'You are in control']);
});
