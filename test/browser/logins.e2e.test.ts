import { expect } from 'vitest';
import { browserOf, browsersOf, serveSite } from '../support/browser.js';
import { key, type } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { s3Config } from '../support/s3.js';
import { withKeyOf } from '../support/workspace.js';

test("a login and a logout reach the User's other browsers, running or started later, and no other User's", async ({
  host,
}) => {
  const [first, running, later] = await browsersOf(host, 'first', 'running', 'later');
  await running.go('/app');
  await first.signIn('ada');
  await first.go('/app');
  await first.click('Get token');
  // The open page hears of it as it would from another tab.
  await expect.poll(() => running.text()).toContain('Token: secret-token');
  expect([await running.who(), await later.who(), await later.text('/app')]).toEqual([
    'ada',
    'ada',
    expect.stringContaining('secret-token'),
  ]);

  const stranger = await host.open('first', 'other');
  await serveSite(stranger);
  expect([await browserOf(stranger).who(), await browserOf(stranger).text('/app')]).toEqual([
    undefined,
    expect.stringContaining('Token: undefined'),
  ]);

  await later.click('Drop token');
  await later.go('/logout');
  for (const browser of [first, running]) {
    await expect.poll(browser.who).toBeUndefined();
    await expect.poll(() => browser.text('/app')).toContain('Token: undefined');
  }
  await first.click('Get token and leave');
  await expect.poll(() => running.text()).toContain('Token: then-left');
});

test("a human's login during a takeover is shared, as are partitioned and lasting cookies", async ({ host }) => {
  const [taken, other] = await browsersOf(host, 'taken', 'other');
  await taken.setCookies(
    'lasting=1; Max-Age=1000',
    'chips=1; Secure; Partitioned; SameSite=None',
    'scoped=1; Path=/elsewhere',
  );
  await taken.go('/');
  await taken.perform('click', { label: 'Name' });
  const { id: leaseId } = await taken.bot.control.acquire({ ownerId: 'person', holder: 'human' });
  await taken.bot.input.act({ leaseId, actions: [type('grace'), key('Enter')] });
  await expect.poll(() => other.text('/cookies')).toBe('chips=1 lasting=1 session=grace');
  await other.setCookies('chips=; Secure; Partitioned; SameSite=None; Max-Age=0');
  await taken.bot.control.release({ leaseId });
  await expect.poll(() => taken.text('/cookies')).toBe('lasting=1 session=grace');
});

test('logins survive a rebind at once, a destroy and a move to a new host', async ({ startHost }) => {
  const store = s3Config();
  const host = await startHost({ store });
  const [browser] = await browsersOf(host, 'bot');
  await browser.signIn('ada');
  await browser.bot.computer.rebind();
  await serveSite(browser.bot);
  expect(await browser.who()).toBe('ada');
  await browser.go('/app');
  await browser.click('Get token');
  await browser.bot.computer.destroy();
  await host.stop();

  const [moved] = await browsersOf(await startHost({ store }, withKeyOf(host)), 'another');
  expect([await moved.who(), await moved.text('/app')]).toEqual(['ada', expect.stringContaining('secret-token')]);
});
