import { expect, test } from 'vitest';
import { methods } from '../../src/protocol/methods.js';

test.for(Object.entries(methods))('the `example` in the declaration of %s is valid', ([, { params, example }]) => {
  const ids = Object.entries({ userId: 'user', botId: 'bot' }).filter(([id]) => id in params.shape);
  expect(params.safeParse({ ...Object.fromEntries(ids), ...example }).error).toBeUndefined();
});
