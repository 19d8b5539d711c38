import { expect } from 'vitest';
import { openTerminal, sh, stateOf } from '../support/computer.js';
import { button, PHONE } from '../support/person.js';
import { dashboardLinkOf, takeOver, test, until } from './fixtures.js';

const USER = '<img src=x onerror=alert(1)>';

test('it asks for a token that may see all, and a link signs in until that is revoked', {
  tags: ['own-daemon'],
}, async ({ host, person }) => {
  const page = await person.open(host.url);
  const signIn = async (token) => {
    await page.getByLabel('token').fill(token);
    await page.keyboard.press('Enter');
  };
  await signIn('wrong');
  await page.getByText(/The token is wrong.* needs a token with the scope admin/).waitFor();
  await signIn((await host.client.token.create({ userId: 'user' })).token);
  await page.getByText(/This token (lacks|is only)/).waitFor();
  const narrow = await host.client.token.create({ scopes: ['admin'] });
  for (const given of [host.token, ` ${(await dashboardLinkOf(host)).url} `, narrow.token]) {
    await signIn(given);
    await page.getByText('No Computers yet').waitFor();
    await button(page, 'Sign out').click();
    await page.getByLabel('token').waitFor();
  }

  const { id, url } = await dashboardLinkOf(host);
  const linked = await person.open(url, { ...PHONE, colorScheme: 'dark' });
  await until(linked, 'Ready');
  expect(linked.url()).toBe(`${host.url}/`);
  const backgroundOf = (one) => one.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  expect(await backgroundOf(linked)).not.toBe(await backgroundOf(page));
  await host.client.daemon.drain();
  await linked.reload();
  await until(linked, 'Not ready');
  await linked.getByText('is being drained').waitFor();
  await host.client.token.revoke({ id });
  await linked.getByLabel('token').waitFor();
});

test('it shows each Computer live, wakes none, and views, rebinds and hibernates one', async ({ host, person }) => {
  const [bot, sleeper] = [await host.open('<b>bot</b>', USER), await host.open('bot', 'sleeper')];
  await sleeper.computer.hibernate();
  const page = await person.open((await dashboardLinkOf(host)).url);
  const card = page.getByRole('article', { name: USER });
  const thumbnail = () => card.locator('.thumbnail').screenshot();
  await card.getByRole('img').waitFor();
  const empty = await thumbnail();
  await openTerminal(bot, 'cat');
  await expect.poll(async () => (await thumbnail()).equals(empty)).toBe(false);

  await bot.run.start({ mode: 'read', label: '<i>label</i>' });
  await sh(bot, 'touch closed; chmod 0 closed');
  await bot.sync.reconcile();
  const help = bot.control.request({ reason: '<u>code</u>', timeoutMs: 100_000 });
  await expect
    .poll(() => card.textContent())
    .toMatch(/running.*Generation 1.*Sync is failing.*1 active run.*<b>bot<\/b> asks for help: <u>code<\/u>/);
  await page.getByText('sync-failing').waitFor();
  expect(await page.title()).toBe('(1) Help wanted · computerd');
  await card.getByRole('link', { name: 'Details' }).press('Enter');
  await expect
    .poll(() => page.getByRole('region', { name: 'Doctor' }).textContent())
    .toMatch(/display:<b>bot<\/b>.*pass.*sync.*closed.*fail/);
  await page.getByRole('link', { name: 'History' }).click();
  await page.reload();
  await page.getByRole('region', { name: 'Active runs' }).getByText('<i>label</i>').waitFor();
  await page.getByRole('link', { name: 'Computers' }).click();
  await sh(bot, 'rm -f closed');

  const view = async () =>
    (await Promise.all([page.waitForEvent('popup'), button(card, 'View <b>bot</b>').click()]))[0];
  const viewer = await view();
  await takeOver(viewer);
  expect(await viewer.evaluate(() => sessionStorage.length)).toBe(0);
  await card.getByText('Taken over').waitFor();
  expect(await card.textContent()).toMatch(/Operator .* \(human\) holds the desktop of <b>bot<\/b>/);
  expect(await card.getByRole('img').count()).toBe(0);
  await viewer.close();
  const resumed = await view();
  await until(resumed, 'You are in control');
  await resumed.close();
  await button(card, 'Release').click();
  await button(page.getByRole('dialog'), 'Release').click();
  expect(await help).toMatchObject({ outcome: 'expired' });
  await card.getByRole('img').waitFor();

  for (const [action, shown] of [
    ['Rebind', 'Generation 2'],
    ['Hibernate', 'All stored'],
  ]) {
    await button(card, action).click();
    await button(page.getByRole('dialog'), action).click();
    await card.getByText(shown, { exact: true }).waitFor();
  }
  await page.getByLabel('Filter').fill('sleep');
  await expect
    .poll(() => page.getByRole('article').allTextContents())
    .toEqual([expect.stringContaining('sleeperhibernated')]);
  expect([await stateOf(bot), await stateOf(sleeper), await page.locator('img:not([alt]), b, i, u').count()]).toEqual([
    'hibernated',
    'hibernated',
    0,
  ]);
});
