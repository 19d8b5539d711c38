import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { WebSocket } from 'ws';
import { methods } from '../../src/protocol/methods.js';
import { act, click, openPage, openTerminal, sh, startInside, stateOf, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { callByName } from '../support/params.js';
import { Canvas, decode, digest } from '../support/pixels.js';
import { holdReprovision } from '../support/reprovision.js';
import { ticketOf } from './fixtures.js';

const FORBIDDEN = { code: 'forbidden' };
const clientFor = (host, link) => host.connect({ token: ticketOf(link), reconnectMs: 0 });

/** Resolves to a function that sends hand-made messages with a link's ticket. */
async function byHand(host, link) {
  const socket = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${ticketOf(link)}` } });
  await once(socket, 'open');
  const call = async (method, params) => {
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }));
    const { result, error } = JSON.parse((await once(socket, 'message'))[0]);
    return result ?? error.data;
  };
  return Object.assign(call, { socket });
}

test('a view-only link injects nothing, even with hand-made messages and a real lease', async ({ host, bot }) => {
  await openTerminal(bot, 'cat >typed');
  const link = await bot.viewer.open();
  const { id: leaseId } = await bot.control.acquire({
    ownerId: `Viewer (link ${link.id.slice(0, 8)})`,
    holder: 'agent',
  });
  const send = await byHand(host, link);
  for (const terms of [{}, { leaseId }, { leaseId, userId: host.userId, botId: 'bot' }]) {
    const params = { ...terms, actions: [type('injected\n')] };
    expect(await send('input.act', params)).toMatchObject(FORBIDDEN);
    expect((await host.post('input.act', params, { token: ticketOf(link) })).status).toBe(403);
  }
  expect(await send('screen.watch', { leaseId })).toMatchObject(FORBIDDEN);
  await bot.control.release({ leaseId });
  await act(bot, type('own\n'));
  await expect.poll(() => sh(bot, 'cat typed')).toBe('own');
});

test('a link reaches only its few methods, its desktop and its own lease', async ({ host, bot }) => {
  const watching = ['presence.watch', 'screen.watch', 'screen.pointer'];
  const controlling = /^(control\.(acquire|renew|release))$/;
  for (const control of [false, true]) {
    const client = clientFor(host, await bot.viewer.open({ control }));
    for (const name of Object.keys(methods).filter(
      (one) => !watching.includes(one) && !(control && controlling.test(one)),
    ))
      expect(await failure(callByName(client, name)), name).toMatchObject(FORBIDDEN);
    for (const name of watching) {
      await callByName(client, name);
      for (const ids of [{ botId: 'other' }, { userId: 'other' }])
        expect(await failure(callByName(client, name, ids))).toMatchObject(FORBIDDEN);
    }
  }

  const [first, second] = await Promise.all(
    [{ scope: 'bot', name: 'Ada' }, {}].map(async (wish) =>
      clientFor(host, await bot.viewer.open({ control: true, ...wish })),
    ),
  );
  const lease = await first.control.acquire({ scope: 'desktop-gui', holder: 'agent', ownerId: 'x', ttlMs: 3_600_000 });
  expect(lease).toMatchObject({
    scope: 'bot',
    holder: 'human',
    ttlMs: 600_000,
    ownerId: expect.stringMatching(/^Ada /),
  });
  expect(await failure(second.control.acquire())).toMatchObject({ code: 'human-control-active' });
  for (const name of ['input.act', 'screen.watch', 'control.release', 'control.renew', 'clipboard.read'])
    expect(await failure(callByName(second, name, { leaseId: lease.id })), name).toMatchObject(FORBIDDEN);
  expect(await failure(first.control.release({ force: true }))).toMatchObject(FORBIDDEN);
  await first.control.release({ leaseId: lease.id });
  expect(await failure(callByName(first, 'input.act', { leaseId: lease.id }))).toMatchObject({
    reason: 'control_epoch_changed',
  });
  expect(await second.control.acquire()).toMatchObject({ scope: 'desktop-gui' });
});

test('a link is renewed, outlives the daemon, expires, and is written nowhere', async ({ host, bot }) => {
  const link = await bot.viewer.open({ ttlMs: 2000 });
  const renewed = await bot.viewer.renew({ id: link.id, ttlMs: 60_000 });
  expect([renewed.url, renewed.expiresAt > link.expiresAt]).toEqual([link.url, true]);
  expect(link.url).toBe(`${host.url}/view#${ticketOf(link)}`);
  await host.crashAndRestart();
  const stream = clientFor(host, link).screen.watch();
  await stream.next();
  await bot.viewer.renew({ id: link.id, ttlMs: 1000 });
  expect(await failure(stream.next())).toMatchObject({ code: 'unauthorized' });
  expect(await failure(bot.viewer.renew({ id: link.id }))).toMatchObject({ code: 'not-found' });
  const state = readdirSync(host.stateDir)
    .filter((name) => name.startsWith('state.db'))
    .map((name) => readFileSync(join(host.stateDir, name), 'latin1'));
  expect([host.log, ...state].some((text) => text.includes(ticketOf(link)))).toBe(false);
});

test("revoking a link cuts its stream and ends its lease; a token's links end with it", async ({ host, bot }) => {
  const link = await bot.viewer.open({ control: true });
  const client = clientFor(host, link);
  const stream = client.screen.watch({ leaseId: (await client.control.acquire()).id });
  await stream.next();
  const { id, token } = await host.client.token.create(host.ids);
  const own = await host.connect({ token }).open(host.ids);
  for (const call of [
    () => own.viewer.open({ control: true }),
    () => own.viewer.renew({ id: link.id }),
    () => own.viewer.revoke({ id: link.id }),
  ])
    expect(await failure(call()), String(call)).toMatchObject(FORBIDDEN);
  expect(await failure(host.client.viewer.revoke({ userId: 'other', id: link.id }))).toMatchObject({
    code: 'not-found',
  });

  await bot.viewer.revoke({ id: link.id });
  expect(await failure(stream.next())).toMatchObject({ code: 'unauthorized' });
  await sh(bot, 'true');
  const issued = clientFor(host, await own.viewer.open()).screen.watch();
  await issued.next();
  await host.client.token.revoke({ id });
  expect(await failure(issued.next())).toMatchObject({ code: 'unauthorized' });

  const users = await host.client.token.create({ userId: host.userId });
  await clientFor(
    host,
    await host.connect({ token: users.token }).viewer.open({ ...host.ids, control: true }),
  ).control.acquire();
  await host.client.token.revoke({ id: users.id });
  expect((await bot.computer.get()).leases).toEqual([]);
});

test('presence.connect gives a working link from any state, and reports its progress', async ({ host }) => {
  const connect = async (wish, onState) => {
    const states = [];
    const link = await host.client.presence.connect(
      { ...host.ids, progress: true, ...wish },
      { onItem: ({ state }) => states.push(state) && onState?.(state) },
    );
    if (!link.message) await callByName(clientFor(host, link), 'screen.watch');
    return { states, message: link.message };
  };
  expect(await connect()).toEqual({ states: ['unprovisioned', 'starting', 'running'] });
  const bot = await host.open();
  await bot.computer.hibernate();
  expect((await connect()).states).toEqual(['hibernated', 'starting', 'running']);
  await (await host.container()).kill();
  await expect.poll(() => stateOf(bot)).toBe('lost');
  expect((await connect()).states[0]).toBe('lost');
  await bot.computer.destroy();
  expect((await connect()).states[0]).toBe('destroyed');

  const { outcome, proceed } = await holdReprovision(host, bot);
  expect(await stateOf(bot)).toBe('updating');
  expect((await connect({ waitMs: 0 })).message).toContain('rebuilt');
  expect(await connect({}, (state) => state === 'updating' && proceed())).toEqual({ states: ['updating', 'running'] });
  expect(await outcome).toMatchObject({ status: 'succeeded' });
  await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  expect((await connect()).message).toContain('"ada" holds');
  expect((await host.cli(['view', host.userId, '--bot', 'bot', '--ttl', '5m'])).stdout).toMatch(
    /^http:.*\/view#cpv_\S+\n$/,
  );
});

test('a viewer that drops while it holds Ctrl and a button leaves nothing down, and keeps its lease', async ({
  host,
  bot,
}) => {
  const evaluate = await openPage(
    bot,
    '<textarea id=field style="width: 100vw; height: 100vh" onmouseup="window.up = true"></textarea>',
  );
  const link = await bot.viewer.open({ control: true });
  const send = await byHand(host, link);
  const { id: leaseId } = await send('control.acquire');
  await send('input.act', {
    leaseId,
    actions: [click(200, 200), { type: 'keyDown', key: 'ctrl' }, { type: 'mouseDown' }],
  });
  send.socket.terminate();

  expect(await failure(act(bot, type('no')))).toMatchObject({ code: 'human-control-active' });
  const again = await byHand(host, link);
  expect(await again('control.acquire')).toMatchObject({ id: leaseId });
  await again('input.act', {
    leaseId,
    actions: [type('abc'), { type: 'keyDown', key: 'shift' }, type('d'), { type: 'keyUp', key: 'shift' }, type('e')],
  });
  await again('control.release', { leaseId });
  await expect.poll(() => evaluate('field.value')).toBe('abcDe');
});

test('motion is sent as JPEG and made exact at rest, after which nothing is sent', async ({ bot }) => {
  await startInside(bot, 'x', ['animate', 0, 0, 800, 600, 1]);
  const viewers = [new Canvas().follow(bot.screen.watch({ motionQuality: 30 }))];
  await expect.poll(() => viewers[0].frames.at(-1)?.mediaType).toBe('image/jpeg');
  viewers.push(new Canvas().follow(bot.screen.watch({ motionQuality: 30 })));
  await expect.poll(() => viewers[1].frames.length).toBeGreaterThan(2);
  await sh(bot, 'pkill -STOP -f "[x].cjs"');
  for (const viewer of viewers)
    await expect
      .poll(async () => digest(viewer.pixels) === digest((await decode((await bot.screen.capture()).bytes)).pixels))
      .toBe(true);
  const { length } = viewers[0].frames;
  const atRest = { actions: [{ type: 'wait', milliseconds: 0 }], settle: { quietMs: 1000, timeoutMs: 30_000 } };
  expect(await bot.input.act(atRest)).toMatchObject({ settled: true });
  expect(viewers[0].frames.slice(length - 1)).toMatchObject([{ mediaType: 'image/png' }]);
});

test('a thumbnail wakes nothing, keeps nothing awake, moves no revision, and is refused in a takeover', async ({
  startHost,
}) => {
  const host = await startHost({ idle: { pauseAfterMs: 3000 } });
  const bot = await host.open();
  const { revision } = await bot.screen.capture();
  expect(await decode((await bot.screen.thumbnail({ maxWidth: 160 })).bytes)).toMatchObject({
    width: 160,
    height: 100,
  });
  await sh(bot, 'true', { expect: revision });
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  expect(await failure(bot.screen.thumbnail())).toMatchObject({ code: 'human-control-active' });
  await bot.control.release({ leaseId });
  await expect.poll(() => bot.screen.thumbnail()).toEqual({});
  expect([await host.client.screen.thumbnail({ userId: 'user', botId: 'new' }), await stateOf(bot)]).toEqual([
    {},
    'paused',
  ]);
});

test('a link that expires during a takeover is resumed by a new one for that desktop, and by no other', async ({
  host,
  bot,
}) => {
  const other = await host.open('other');
  const expiring = await bot.viewer.open({ control: true });
  const acquire = (link) => clientFor(host, link).control.acquire({});
  const [next, elsewhere] = [await bot.viewer.open({ control: true }), await other.viewer.open({ control: true })];
  const help = bot.control.request({ reason: 'A code, please.', timeoutMs: 60_000 });
  await acquire(expiring);
  expect(await failure(acquire(next))).toMatchObject({ code: 'human-control-active' });

  await bot.viewer.renew({ id: expiring.id, ttlMs: 1000 });
  await expect.poll(async () => (await bot.viewer.open({ control: true })).message).toBeUndefined();
  for (const call of [
    bot.screen.capture(),
    acquire(elsewhere),
    bot.control.acquire({ ownerId: 'eve', holder: 'human' }),
  ].map(failure))
    expect(await call).toMatchObject({ code: 'human-control-active' });
  const { id: leaseId } = await acquire(next);
  expect((await bot.computer.get()).leases).toMatchObject([{ id: leaseId }]);
  await clientFor(host, next).control.release({ leaseId });
  expect(await help).toMatchObject({ outcome: 'handed-back' });
});
