import { expect } from 'vitest';
import { browserOf, SITE, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';

test('a page that spins holds up nothing else, and can be closed', async ({ bot }) => {
  const browser = browserOf(bot);
  await serveSite(bot);
  await browser.go('/spin');
  const spinning = browser.click('Spin').catch((error) => error);
  expect(await sh(bot, 'echo alive')).toBe('alive');
  await spinning;
  expect(await browser.perform('snapshot')).toMatchObject({ busy: true, url: `${SITE}/spin` });
  await browser.perform('closeTab');
  expect((await browser.perform('navigate', { url: 'http://127.0.0.1:8000/form' })).busy).toBe(false);
});
