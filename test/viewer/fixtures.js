import { expect } from 'vitest';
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

export const ticketOf = ({ url }) => new URL(url).hash.slice(1);
