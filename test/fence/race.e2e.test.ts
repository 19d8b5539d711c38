import { test } from '../support/fixtures.js';
import { race } from './race.js';

// Four rebinds give each kind of script one backend.
test('nothing of the Bot or its scripts arrives during a takeover, and they get no frame or key of it', ({ host }) =>
  race(host, 24, 4));
