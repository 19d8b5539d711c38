import { test } from '../support/fixtures.js';
import { race } from './race.js';

// Four rebinds give each kind of script one backend.
test('nothing of the Bot or its scripts arrives during a takeover, and they get no frame or key of it', ({
  startHost,
}) => race(startHost, 24, 4));
