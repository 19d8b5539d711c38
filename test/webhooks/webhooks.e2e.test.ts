// @module-tag own-daemon
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { failure, test } from '../support/fixtures.js';
import { pathsIn, startReceiver, store } from './receiver.js';

const listed = async (host) => (await host.client.webhook.list()).webhooks;

test('a request for help is delivered as the stream has it, signed, and only where it is wanted', async ({
  host,
  bot,
}) => {
  const [all, helps, others] = [await startReceiver(), await startReceiver(), await startReceiver()];
  const { secret } = await host.client.webhook.create({ url: all.url });
  const helping = await host.client.webhook.create({
    url: helps.url.replace('//', '//me:hidden@'),
    types: ['help.requested'],
  });
  const other = await host.client.webhook.create({ url: others.url, userId: 'other' });
  const stream = host.client.events.watch();
  await stream.next();
  await bot.control.request({ reason: 'Ein Code, bitte ✋', timeoutMs: 100_000, wait: false });
  const { value: event } = await stream.next();
  await store(host, 'other', 'file');

  await expect
    .poll(() =>
      all
        .events(secret)
        .map(({ type }) => type)
        .sort(),
    )
    .toEqual(['help.requested', 'workspace.stored']);
  await expect.poll(() => helps.events(helping.secret)).toEqual([event]);
  await expect.poll(() => others.events(other.secret)).toMatchObject([{ userId: 'other' }]);
  expect(() => helps.events(secret)).toThrow('signature');
  expect(helps.taken[0].headers.authorization).toBe(`Basic ${btoa('me:hidden')}`);
  const kept = ['state.db', 'state.db-wal'].map((name) => readFileSync(join(host.stateDir, name), 'latin1'));
  for (const where of [JSON.stringify(await listed(host)), host.log, ...kept])
    for (const hidden of ['me:hidden', secret]) expect(where.includes(hidden)).toBe(false);
});

test("a refused event holds up its User's later ones, and no other User's or webhook's", async ({ host }) => {
  const picky = await startReceiver(({ userId }) => (userId === 'ada' ? 302 : 200));
  const [silent, sound] = [await startReceiver(() => undefined), await startReceiver()];
  const secrets = [];
  for (const { url } of [picky, silent, sound]) secrets.push((await host.client.webhook.create({ url })).secret);
  for (const path of ['1', '2', '3']) for (const userId of ['ada', 'bob']) await store(host, userId, path);

  await expect.poll(() => sound.taken.length).toBe(6);
  await expect.poll(() => pathsIn(picky.events(secrets[0]), 'bob')).toEqual(['1', '2', '3']);
  await expect.poll(() => host.warnings()).toEqual(['webhook-failing']);
  expect((await host.health()).status).toBe(200);
  expect((await host.cli(['webhook', 'ls'])).stdout).toMatch(/all +3 +0 +since .*302\. Redirects are not followed/);
  const refused = () => picky.attempts.filter(({ event }) => event.userId === 'ada');
  await expect.poll(() => refused().length).toBeGreaterThan(1);
  expect(new Set(refused().map(({ headers, url }) => `${headers['webhook-id']} ${url}`)).size).toBe(1);

  picky.answer = () => 200;
  await expect.poll(() => pathsIn(picky.events(secrets[0]), 'ada')).toEqual(['1', '2', '3']);
  await host.client.webhook.delete({ id: (await listed(host))[1].id });
  await expect.poll(() => host.warnings()).toEqual([]);
  await expect.poll(() => listed(host)).toMatchObject([{ pending: 0 }, { pending: 0 }]);
});

test("a purge deletes the User's waiting events and own webhooks", async ({ host }) => {
  const { url } = await startReceiver(() => 500);
  for (const userId of [undefined, 'ada']) await host.client.webhook.create({ url, userId });
  for (const userId of ['ada', 'bob']) await store(host, userId, 'file');
  await host.client.computer.destroy({ userId: 'ada', purge: true });
  expect(await listed(host)).toMatchObject([{ pending: 1 }]);
});

test('only an admin manages webhooks, and bad ones are refused by name', async ({ host }) => {
  const { url } = await startReceiver();
  const user = host.connect({ token: (await host.client.token.create({ userId: 'ada' })).token });
  expect(await failure(user.webhook.create({ url, userId: 'ada' }))).toMatchObject({ code: 'forbidden' });
  for (const [params, words] of [
    [{ url: 'file:///etc/hostname' }, 'url: write a whole http'],
    [{ url: 'localhost:3000' }, 'url: write a whole http'],
    [{ url: url.replace('//', '//me:100%@') }, '%25'],
    [{ url, types: ['help'] }, 'help.requested'],
  ])
    expect((await failure(host.client.webhook.create(params))).message).toContain(words);
  const { stdout, stderr } = await host.cli(['webhook', 'create', url, '--types', 'run.started, run.finished']);
  expect(stdout).toMatch(/^whsec_\S+\n$/);
  const [id] = /webhook-\w+/.exec(stderr);
  expect(await listed(host)).toMatchObject([{ id, types: ['run.started', 'run.finished'] }]);
  expect((await host.cli(['webhook', 'delete', id])).code).toBe(0);
  expect(await failure(host.client.webhook.delete({ id }))).toMatchObject({ code: 'not-found' });
});
