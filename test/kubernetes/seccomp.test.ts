import { expect, test } from 'vitest';
import { seccompProfile } from '../../src/providers/seccomp.js';

test('the profile for nodes is the one that Docker gets (`npm run docs` updates it)', async () => {
  await expect(`${JSON.stringify(seccompProfile, null, 2)}\n`).toMatchFileSnapshot('../../kubernetes/seccomp.json');
});
