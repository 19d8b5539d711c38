import { expect, test } from 'vitest';
import { reference } from './reference.js';

test('the protocol reference matches the method table (`npm run docs` updates it)', async () => {
  await expect(reference()).toMatchFileSnapshot('../../docs/protocol.md');
});
