import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { act, click, openPage, sh } from '../support/computer.js';
import { button, startPerson } from '../support/person.js';
import { scratchDirectory } from '../support/scratch.js';
import { openTab, test } from '../viewer/fixtures.js';
import { colourIn, GREEN, LAMP, RECORDING, RED, stepsOf } from './fixtures.js';

const HOSTILE = '</script><img src=x onerror=alert(1)>';

const lampOn = (page) =>
  page
    .locator('canvas')
    .evaluate((canvas) =>
      [...canvas.getContext('2d').getImageData(100, 100, 1, 1).data.slice(0, 3)]
        .map((value) => Math.round(value / 255))
        .join(''),
    );

async function expectPlayerOn(page) {
  const [steps, shown] = [
    page.getByRole('list', { name: 'Steps' }).getByRole('button'),
    page.getByRole('region', { name: 'This step' }),
  ];
  await page.getByLabel('Search the steps').fill('CLICK 100');
  await expect.poll(() => steps.count()).toBe(1);
  await steps.click();
  await expect.poll(() => lampOn(page)).toBe(GREEN);
  const [mark, canvas] = [await page.locator('.click').boundingBox(), await page.locator('canvas').boundingBox()];
  expect(Math.round(((mark.x + mark.width / 2 - canvas.x) * 128) / canvas.width)).toBe(10);
  await button(page, 'After').click();
  await expect.poll(() => lampOn(page)).toBe(RED);

  await page.getByLabel('Search the steps').fill('');
  await button(page, 'Next step').click();
  await page.getByText('ada is in control. Nothing of a takeover is recorded.').waitFor();
  expect(await page.locator('canvas').isVisible()).toBe(false);
  await page.getByRole('slider').fill('1');
  await expect.poll(() => shown.textContent()).toContain('exec.run');
  await button(page, 'Play').click();
  await shown.getByText(HOSTILE, { exact: true }).waitFor();
  await button(page, 'Play').waitFor();
  expect([await lampOn(page), await page.locator('img:not([alt])').count()]).toEqual([RED, 0]);
}

test('the dashboard plays a timeline, and so does its export, with no daemon', async ({ sharedHost, person }) => {
  const host = await sharedHost(RECORDING);
  const bot = await host.open();
  await openPage(bot, LAMP);
  const untilLamp = (colour) =>
    expect.poll(async () => colourIn(bot, (await stepsOf(bot)).at(-1).frameAfter, [100, 100])).toBe(colour);
  await untilLamp(GREEN);
  await act(bot, click(100, 100));
  await untilLamp(RED);
  await bot.control.release({ leaseId: (await bot.control.acquire({ ownerId: 'ada', holder: 'human' })).id });
  const page = await openTab(host, person, 'replay');
  await sh(bot, `echo '${HOSTILE}'`);
  await page.getByRole('button', { name: HOSTILE }).waitFor();
  await expectPlayerOn(page);

  const path = join(scratchDirectory(), 'replay.html');
  expect(await host.cli(['timeline', 'export', host.userId, '--from', '10m ago', '-o', path])).toMatchObject({
    code: 0,
  });
  expect((await host.cli(['timeline', 'ls', host.userId])).stdout).toMatch(/bot +ok +click 100,100/);
  await host.cli(['timeline', 'rm', host.userId]);
  expect((await host.cli(['timeline', 'export', host.userId, '-o', path])).stderr).toContain('No step was recorded');
  const reader = await startPerson();
  onTestFinished(reader.close);
  await expectPlayerOn(await reader.open(pathToFileURL(path).href, { offline: true }));
  expect([reader.problems, reader.requests.length]).toEqual([[], 1]);
});
