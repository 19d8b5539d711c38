import { expect } from 'vitest';
import { button } from '../support/person.js';
import { test } from './fixtures.js';

const linkOf = async (host) => JSON.parse((await host.cli(['dashboard', '--json'])).stdout);

test('whoever signs in next does not get the links of the person before', async ({ host, person }) => {
  await host.open();
  const page = await person.open((await linkOf(host)).url);
  const view = async () => {
    const [tab] = await Promise.all([page.waitForEvent('popup'), button(page, 'View bot').click()]);
    await tab.waitForURL(/view#/);
    return tab.url();
  };
  const links = [await view()];
  await page.goto((await linkOf(host)).url);
  await page.waitForURL(`${host.url}/`);
  links.push(await view());
  await button(page, 'Sign out').click();
  await page.getByLabel('token').waitFor();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  expect(links[1]).not.toBe(links[0]);
});
