import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { browserOf, browserPids, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { failedOf, failing } from './checks.js';

/** A guest that runs this code first, for faults that would otherwise be the whole host's. */
const guestWith = (code, more = '') =>
  imageWith(
    'computerd-test-fault',
    defaultImage(),
    '',
    `RUN echo '${code}' >/fault.cjs ${more}\nENV NODE_OPTIONS="--require /fault.cjs"`,
  );

test("a tenant's display and browser, and the logins, each fail on their fault", { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  await host.open('other');
  await serveSite(bot);
  const during = async (pid) => {
    await sh(bot, `kill -STOP ${pid}`);
    return bot.computer.doctor().finally(() => sh(bot, `kill -CONT ${pid}`));
  };
  for (const program of ['Xvfb', 'openbox'])
    expect(failedOf((await during(await sh(bot, `pgrep -n ${program}`))).checks)).toEqual(['display:other']);
  await browserOf(bot).go('/');
  const stopped = await during((await browserPids(bot))[0]);
  expect([failedOf(stopped.checks), stopped.browserIdentity]).toEqual([['browser:bot'], undefined]);

  const store = join(host.stateDir, 'store');
  renameSync(store, `${store}.away`);
  await browserOf(bot).signIn('ada');
  await expect.poll(() => failing(bot)).toContain('logins');
  renameSync(`${store}.away`, store);
  await expect.poll(() => failing(bot)).toEqual([]);
});

test('clock, DNS, watcher and sandbox fail on theirs, and the browser runs without the sandbox', async ({
  startHost,
}) => {
  const image = await guestWith(
    'const { now } = Date; Date.now = () => now() + 60000; require("fs").watch = () => { throw Object.assign(new Error(), { code: "ENOSPC" }) }',
    `&& echo 'CHROMIUM_FLAGS="$CHROMIUM_FLAGS --disable-namespace-sandbox"' >/etc/chromium.d/no-namespaces`,
  );
  // No query for this name leaves the Computer: a label of a host name has at most 63 characters.
  const bot = await (await startHost({ computer: { image }, doctor: { dnsName: `${'x'.repeat(64)}.invalid` } })).open();
  expect(
    (await browserOf(bot).perform('navigate', { url: 'data:text/html,<h1>Hello</h1>' })).accessibilitySnapshot,
  ).toContain('Hello');
  expect(await failing(bot)).toEqual(['clock', 'dns', 'watcher', 'sandbox']);
});

test("an answer of the guest's that does not fit the schema fails the call", async ({ startHost }) => {
  const image = await guestWith(
    'const { stringify } = JSON; JSON.stringify = (...all) => stringify(...all)?.replace(/schemaVersion":2/, (was) => was.slice(0, -1) + 1)',
  );
  const bot = await (await startHost({ computer: { image } })).open();
  expect(await failure(bot.computer.doctor())).toMatchObject({
    code: 'provider-failure',
    message: expect.stringContaining('not valid'),
  });
});
