import { Readable } from 'node:stream';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { connected, eventsOf, said, test } from './fixtures.js';

const SITE = 'https://www.example.test';
const MiB = 2 ** 20;

test("a User's connections past the limit are refused, and another User's are not", async ({ startHost, internet }) => {
  const host = await startHost({ network: internet.network, limits: { gatewayConnectionsPerUser: 2 } }, internet.trust);
  const [bot, other] = [await host.open(), await host.open('bot', 'other')];
  const held = [];
  internet.routes.hold = (_, response) => held.push(response) && response.write('begun\n');
  const holding = [await connected(bot, `curl -sN ${SITE}/hold`), await connected(bot, `curl -sN ${SITE}/hold`)];
  expect(await said(bot, 'curl -sS http://www.example.test/echo')).toContain('too many connections');
  await sh(other, `curl -fsS ${SITE}/echo`);
  for (const response of held) response.end();
  await Promise.all(holding.map(({ ended }) => ended));
  await sh(
    bot,
    `for count in $(seq 20); do curl -fsS ${SITE}/echo ${SITE.replace('https', 'http')}/echo || exit; done`,
  );
});

test.for(['passed through', 'searched for secrets'])(
  'a program that does not read holds back a download that is %s',
  async (kind, { host, bot, internet }) => {
    if (kind !== 'passed through')
      await bot.secret.set({ name: 'KEY', value: 'some value', hosts: ['www.example.test'] });
    let sentBytes = 0;
    internet.routes.endless = (_, response) =>
      new Readable({
        read() {
          sentBytes += MiB / 16;
          this.push(Buffer.alloc(MiB / 16));
        },
      }).pipe(response);
    await sh(bot, `(curl -s ${SITE}/endless | sleep 300) >/dev/null 2>&1 &`);
    let before;
    const hasStalled = () => {
      const was = before;
      before = sentBytes;
      return sentBytes > 0 && sentBytes === was;
    };
    await expect.poll(hasStalled, { interval: 1000 }).toBe(true);
    // Most of this is in the kernel's buffers.
    expect(sentBytes).toBeLessThan(64 * MiB);
    await sh(await host.open('other'), `curl -fsS ${SITE}/echo`);
  },
);

test('a flood of refusals neither fills the log nor hides what was reached', async ({ host, bot }) => {
  await bot.network.configure({ allow: ['www.example.test'] });
  await sh(bot, `curl -fsS ${SITE}/echo; curl -s 'http://name-[1-550].example.test' >/dev/null`);
  const { entries } = await bot.network.log();
  expect([entries.length, entries[0].host, entries.at(-1).host]).toEqual([
    501,
    'name-550.example.test',
    'www.example.test',
  ]);
  const events = await eventsOf(host);
  expect(events.filter(({ type }) => type === 'network.refused').length).toBeLessThan(100);
});

test("what passes counts toward the User's usage", async ({ host, bot, internet }) => {
  internet.routes.large = (_, response) => response.end(Buffer.alloc(40 * MiB));
  await sh(bot, `curl -fsS ${SITE}/large >/dev/null`);
  const [{ networkBytes }] = (await host.client.usage.get()).users;
  expect(networkBytes / (40 * MiB)).toBeCloseTo(1, 1);
});
