import { expect, test } from 'vitest';
import { Health } from '../../src/health/health.js';

test('a cause stands for the warnings that it brings about', async () => {
  const health = new Health();
  const raise = (name, source = {}) =>
    health.set(source, { name, message: name, blocking: name === 'engine-unreachable' });
  for (const name of ['sync-failing', 'sync-failing', 'crash-loop', 'displaced']) raise(name);
  raise('engine-unreachable', health);
  expect(await health.report()).toMatchObject({
    ready: false,
    warnings: [{ name: 'displaced' }, { name: 'engine-unreachable', effects: ['crash-loop', 'sync-failing'] }],
  });
  health.set(health, undefined);
  expect((await health.report()).warnings.map(({ name }) => name)).toEqual(['sync-failing', 'crash-loop', 'displaced']);
});
