import { afterAll, beforeAll } from 'vitest';
import { browserOf, serveSite } from './browser.js';
import { dispose } from './fixtures.js';
import { Host } from './host.js';

/** A browser with the site, for all the tests of a file. */
export function sharedBrowser() {
  const shared = {};
  beforeAll(async () => {
    shared.host = await new Host().start();
    shared.bot = await shared.host.open();
    Object.assign(shared, browserOf(shared.bot));
    await serveSite(shared.bot);
  });
  afterAll(() => dispose(shared.host));
  return shared;
}
