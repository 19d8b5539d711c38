import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { pick, SUITE, startForks } from '../support/forks.js';
import { openWith } from '../support/repositories.js';
import { said, test } from './fixtures.js';

const VISIT = (page) => `for name in good evil; do curl -s https://$name.example.test/${page}; done; true`;

test("a fork and its runner have the User's list, as it is now", async ({ host, internet }) => {
  const bot = await openWith(host);
  await bot.network.configure({ allow: ['good.example.test'] });
  const suite = { ...SUITE, command: VISIT('runner'), network: 'default' };
  const { only } = await startForks(host, ['only'], { suite });
  await sh(only, VISIT('fork'));
  await bot.fork.check(pick(only));
  const visits = new Set(internet.requests.map(({ host, url }) => host + url));
  expect([...visits]).toEqual(['good.example.test/fork', 'good.example.test/runner']);

  await bot.network.configure({ allow: [] });
  expect(await said(only, 'curl -sS https://good.example.test')).toContain('not on');
});
