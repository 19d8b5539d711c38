import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { browsersOf, serveSite, untilPending } from '../support/browser.js';
import { key, sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { storeFiles } from '../support/workspace.js';

test('a rotated cookie never goes back, not for a browser that slept through it or lost its cookies', async ({
  host,
}) => {
  const [rotating, sleeping] = await browsersOf(host, 'rotating', 'sleeping');
  await sleeping.setCookies('id=0; Max-Age=1000', 'session=ada');
  await sleeping.bot.desktop.close();
  for (let round = 1; round <= 3; round++) await rotating.setCookies(`id=${round}; Max-Age=1000`);
  await expect.poll(() => sleeping.text('/cookies')).toBe('id=3 session=ada');
  for (let round = 4; round <= 12; round++) {
    await rotating.setCookies(`id=${round}; Max-Age=1000`);
    expect(await rotating.text('/cookies')).toBe(`id=${round} session=ada`);
  }
  await expect.poll(() => sleeping.text('/cookies')).toBe('id=12 session=ada');
  await sh(rotating.bot, `pkill -KILL -f 'utility-sub-type=[n]etwork'`);
  for (const browser of [rotating, sleeping])
    await expect.poll(() => browser.text('/cookies')).toBe('id=12 session=ada');
});

test('a late response that renews an old cookie, and closing the last window, undo nothing', async ({ host }) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.setCookies('id=old');
  await expect.poll(() => second.text('/cookies')).toBe('id=old');
  await second.go('/renewing');
  await untilPending(first.bot);
  await first.setCookies('id=new');
  await expect.poll(second.output).toBe('waiting id=new');
  await sh(first.bot, 'curl -s localhost:8000/finish');
  await expect.poll(second.output).toBe('renewed id=new');
  await expect.poll(() => second.text('/cookies')).toBe('id=new');
  expect(await first.text('/cookies')).toBe('id=new');

  await second.bot.input.act({ actions: [key('ctrl+w')] });
  await expect.poll(async () => (await second.bot.window.list()).windows).toEqual([]);
  // Whatever the closing has changed is shared no later than this cookie.
  await second.setCookies('later=1');
  await expect.poll(() => first.text('/cookies')).toContain('later=1');
  expect([await first.text('/cookies'), await second.text('/cookies')]).toEqual(Array(2).fill('id=new later=1'));
});

test('a Bot can keep its own logins, and each jar is cleared alone', async ({ host }) => {
  const [sharing, own] = await browsersOf(host, 'sharing', 'own');
  await sharing.signIn('ada');
  await sharing.go('/app');
  await sharing.click('Get token');
  await expect.poll(own.who).toBe('ada');
  expect(await own.bot.browser.configure({ sharedLogins: false })).toEqual({ sharedLogins: false });
  expect(await own.who()).toBeUndefined();
  await own.signIn('grace');
  await own.bot.computer.destroy();
  await serveSite(own.bot);
  expect([await own.who(), await sharing.who(), await own.bot.browser.configure()]).toEqual([
    'grace',
    'ada',
    { sharedLogins: false },
  ]);

  await host.client.browser.clearLogins({ userId: host.userId });
  expect(await sh(own.bot, 'grep -rl secret-token ~/.computerd || true')).toBe('');
  expect([await sharing.who(), await sharing.text('/app'), await own.who()]).toEqual([
    undefined,
    expect.stringContaining('Token: undefined'),
    'grace',
  ]);

  await own.bot.browser.configure({ sharedLogins: true });
  expect(await own.who()).toBeUndefined();
});

test('they are encrypted in the store, whose older copy does not replace newer ones, and a purge deletes them', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const [browser] = await browsersOf(host, 'bot');
  await browser.signIn('firstname');
  await expect.poll(() => storeFiles(host, 'logins')).toHaveLength(1);
  expect(readFileSync(storeFiles(host, 'logins')[0], 'latin1')).not.toMatch(/firstname|localhost|session/);
  const store = join(host.stateDir, 'store');
  renameSync(store, `${store}.away`);
  await browser.signIn('rotated');
  await browser.bot.computer.hibernate({ force: true });
  renameSync(`${store}.away`, store);
  await serveSite(browser.bot);
  expect(await browser.who()).toBe('rotated');
  await browser.bot.computer.destroy({ purge: true });
  expect(storeFiles(host, 'logins')).toEqual([]);
});
