import { expect } from 'vitest';
import { openPage } from '../support/computer.js';
import { test as base } from '../support/fixtures.js';
import { button, canvasOf, startPerson, statusOn } from '../support/person.js';
import { decode, digest } from '../support/pixels.js';

/** The pages must raise no error, and ask for nothing that is not the daemon's or that holds a secret. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  async person({}, use) {
    const person = await startPerson();
    await use(person);
    await person.close();
    expect(person.problems).toEqual([]);
    for (const request of person.requests) {
      expect(request.url()).toMatch(/^(blob:)?http:\/\/127\.0\.0\.1:/);
      expect(`${request.url().split('#')[0]} ${request.headers().referer}`).not.toMatch(/cp[vd]_/);
    }
  },
});

export const until = (page, status) => expect.poll(() => statusOn(page)).toBe(status);

export async function takeOver(page) {
  await button(page, 'Take over').click();
  await until(page, 'You are in control');
}

/** Waits until the canvas has exactly the desktop's pixels. */
export async function expectDesktopOn(page, bot) {
  const pixelsOf = async (bytes) => digest((await decode(bytes)).pixels);
  await expect
    .poll(async () => (await pixelsOf(await canvasOf(page))) === (await pixelsOf((await bot.screen.capture()).bytes)))
    .toBe(true);
}

export const dashboardLinkOf = async (host) => JSON.parse((await host.cli(['dashboard', '--json'])).stdout);

/** Opens the dashboard at a tab of this User's Computer. */
export async function openTab(host, person, tab, device) {
  const url = new URL((await dashboardLinkOf(host)).url);
  url.search = new URLSearchParams({ user: host.userId, tab });
  return person.open(url.href, device);
}

export const ticketOf = ({ url }) => new URL(url).hash.slice(1);

/** A field above a long page. It notes each press of a button, and tells the test so that no lease is in the way. */
const PLAYGROUND = `<body style="margin: 0; height: 9000px"><textarea id=field style="width: 600px; height: 300px"></textarea><script>
  const seen = [];
  for (const name of ['mousedown', 'mouseup', 'dblclick'])
    addEventListener(name, (e) => seen.push([name, e.button, Math.round(e.clientX / 10), Math.round(e.clientY / 10), e.ctrlKey].join()));
  addEventListener('contextmenu', (e) => e.preventDefault());
</script>`;

/** Opens the playground, takes it over, and resolves to the viewer and to a function that evaluates code in the playground. */
export async function play(bot, person, device, change = (url) => url) {
  const terms = {};
  const evaluate = await openPage({ exec: { run: (params) => bot.exec.run({ ...params, ...terms }) } }, PLAYGROUND);
  const page = await person.open(change((await bot.viewer.open({ control: true })).url), device);
  await takeOver(page);
  terms.leaseId = (await bot.computer.get()).leases[0].id;
  return { page, evaluate, terms, devtools: await page.context().newCDPSession(page) };
}
