import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { WebSocket } from 'ws';
import { methods } from '../../src/protocol/methods.js';
import { scopes } from '../../src/protocol/scopes.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { callByName } from '../support/params.js';

const FORBIDDEN = { code: 'forbidden' };

const clientWith = async (host, wish) => host.connect({ token: (await host.client.token.create(wish)).token });
const idsFor = (host, name) =>
  Object.fromEntries(Object.entries(host.ids).filter(([id]) => id in methods[name].params.shape));

test("every method refuses another User's token, another Bot's, and one without its scope", async ({ host }) => {
  const strangers = [
    await clientWith(host, { userId: 'other' }),
    await clientWith(host, { ...host.ids, botId: 'other' }),
  ];
  for (const [name, { scope }] of Object.entries(methods)) {
    // `memory` would bring `workspace` along.
    const others = Object.keys(scopes).filter((other) => other !== scope && other !== 'memory');
    const lacking = await clientWith(host, { scopes: others });
    for (const client of [...strangers, lacking])
      expect(await failure(callByName(client, name, idsFor(host, name))), name).toMatchObject(FORBIDDEN);
  }
  expect(await failure(callByName(strangers[0], 'events.watch'))).toMatchObject(FORBIDDEN);
  expect(await host.client.computer.list()).toEqual({ computers: [] });
});

test("a Bot's token does a Bot's work, and cannot pass for a human or an operator", async ({ host }) => {
  const bot = await (await clientWith(host, host.ids)).open(host.ids);
  const user = await (await clientWith(host, { userId: host.userId })).open(host.ids);
  expect(await sh(bot, 'echo works')).toBe('works');
  await bot.control.release({ leaseId: (await bot.control.acquire({ ownerId: 'me', holder: 'agent' })).id });

  const others = await host.client.control.acquire({ ...host.ids, botId: 'other', ownerId: 'x', holder: 'agent' });
  const { id: leaseId } = await user.control.acquire({ ownerId: 'ada', holder: 'human' });
  const blind = await clientWith(host, { ...host.ids, scopes: ['input'] });
  for (const call of [
    () => bot.control.acquire({ ownerId: 'ada', holder: 'human' }),
    () => bot.screen.capture({ leaseId }),
    () => bot.control.renew({ leaseId }),
    () => bot.control.release({ leaseId }),
    () => bot.control.release({ force: true }),
    () => bot.control.release({ leaseId: others.id }),
    () => bot.control.acquire({ ownerId: 'me', holder: 'agent', scope: 'desktop-gui' }),
    () => bot.computer.rebind(),
    () => bot.workspace.read({ root: { kind: 'bot-files', botId: 'other' }, path: 'file' }),
    () => user.control.release({ force: true }),
    () => user.computer.assign(),
    () => callByName(blind, 'input.act', { ...host.ids, capture: true }),
  ]) {
    expect(await failure(call()), String(call)).toMatchObject(FORBIDDEN);
  }
  expect(await failure(host.client.token.create({ ...host.ids, scopes: ['human'] }))).toMatchObject({
    code: 'invalid-request',
  });
  expect(await failure(host.client.token.create({ userId: host.userId, scopes: ['admin'] }))).toMatchObject({
    code: 'invalid-request',
  });
});

test('revoking a token closes its sockets and aborts its calls', async ({ host, bot }) => {
  const { id, token } = await host.client.token.create(host.ids);
  const idle = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${token}` } });
  await once(idle, 'open');
  const overSocket = failure(host.connect({ token }).exec.run({ ...host.ids, command: 'sleep 300' }));
  const overHttp = host.post('exec.run', { ...host.ids, command: 'sleep 300' }, { token });
  await sh(bot, 'until [ "$(pgrep -cfx "sleep 300")" = 2 ]; do sleep 0.02; done');

  const closed = once(idle, 'close');
  await host.client.token.revoke({ id });
  expect((await closed)[0]).toBe(4401);
  expect(await overSocket).toMatchObject({ code: 'unauthorized' });
  expect((await overHttp).status).toBe(401);
  expect(await sh(bot, 'pgrep -c sleep || true')).toBe('0');
  expect((await host.post('computer.get', host.ids, { token })).status).toBe(401);
  expect(await failure(host.client.token.revoke({ id }))).toMatchObject({ code: 'not-found' });
});

test('tokens are stored hashed, outlive the daemon, and expire', async ({ host }) => {
  const { token, ...lasting } = await host.client.token.create({ label: 'operator', ttlMs: 365 * 86_400_000 });
  await host.crashAndRestart();
  expect(await host.connect({ token }).token.list()).toEqual({ tokens: [lasting] });
  for (const name of readdirSync(host.stateDir).filter((file) => file.startsWith('state.db'))) {
    expect(readFileSync(join(host.stateDir, name)).includes(token)).toBe(false);
  }

  const events = (await clientWith(host, { ttlMs: 3000 })).events.watch();
  await events.next();
  expect(await failure(events.next())).toMatchObject({ code: 'unauthorized' });
  expect(await host.client.token.list()).toEqual({ tokens: [lasting] });
  expect(host.log).not.toContain(token);
});
