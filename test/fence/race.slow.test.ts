import { test } from '../support/fixtures.js';
import { race } from './race.js';

test('nothing gets through in 200 takeovers and 20 rebinds', { timeout: 600_000 }, ({ startHost }) =>
  race(startHost, 200, 20),
);
