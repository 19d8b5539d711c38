import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { act, sh, stored, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { spawnCli } from '../support/host.js';

test('/metrics counts calls, Computers, rebinds, invalidations, sync and streams, and names no User', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const bot = await host.open('secret-bot', 'secret-user');
  await host.client.computer.assign({ userId: 'other' });
  await sh(bot, 'echo x >file');
  await expect.poll(() => stored(bot, 'file')).toBe('x\n');
  const stream = bot.screen.watch();
  const [{ bytes }] = (await stream.next()).value.rectangles;
  await expect
    .poll(() => host.metrics())
    .toMatchObject({
      'call_duration_seconds_count{method="exec.run"}': 1,
      'call_duration_seconds_bucket{le="+Inf",method="exec.run"}': 1,
      'computers{state="running"}': 1,
      'computers{state="unprovisioned"}': 1,
      'computers{state="paused"}': 0,
      'streams_open{method="screen.watch"}': 1,
      'stream_items_total{method="screen.watch"}': 1,
      'stream_bytes_total{method="screen.watch"}': bytes.length,
      sync_lag_seconds_count: expect.toSatisfy((count) => count > 0),
    });
  await bot.computer.rebind();
  await failure(stream.next());
  const metrics = await host.metrics();
  expect(metrics).toMatchObject({
    'rebinds_total{reason="provisioned"}': 1,
    'rebinds_total{reason="rebound"}': 1,
    'invalidations_total{reason="backend_replaced"}': 1,
    'streams_open{method="screen.watch"}': 0,
  });
  expect(JSON.stringify(metrics)).not.toContain('secret');

  const statusWith = async (wish) => {
    const headers = wish && { authorization: `Bearer ${(await host.client.token.create(wish)).token}` };
    return (await fetch(`${host.url}/metrics`, { headers })).status;
  };
  expect(await Promise.all([undefined, { userId: 'user' }, { scopes: ['metrics'] }].map(statusWith))).toEqual([
    401, 403, 200,
  ]);
});

test('the audit log has who took over, rebound and destroyed what, and nothing that was typed', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  const operator = await host.client.token.create({ userId: 'user', label: 'Support desk' });
  const own = await host.client.token.create({ userId: 'user', botId: 'bot' });
  const human = await host.connect({ token: operator.token }).open({ userId: 'user', botId: 'bot' });
  const { id: leaseId } = await human.control.acquire({ ownerId: 'ada\n\x1b[31m', holder: 'human' });
  await human.input.act({ leaseId, actions: [type('typed-secret')] });
  await human.control.release({ leaseId });
  await act(bot, type('typed-secret'));
  await human.computer.rebind();
  await failure(host.connect({ token: own.token }).computer.destroy({ userId: 'user' }));
  await bot.computer.assign({ configuration: { setup: 'typed-secret' } });
  await host.client.computer.destroy({ userId: 'user', force: true });
  await host.crashAndRestart();

  const { entries } = await host.client.audit.list({ userId: 'user' });
  expect(entries.toReversed()).toMatchObject([
    ...[operator, own].map(({ id }) => ({ method: 'token.create', tokenId: 'admin', details: { id } })),
    {
      method: 'control.acquire',
      tokenId: operator.id,
      tokenLabel: 'Support desk',
      botId: 'bot',
      details: { id: leaseId, holder: 'human' },
    },
    { method: 'control.release', details: { leaseId } },
    { method: 'computer.rebind', tokenId: operator.id, outcome: 'ok' },
    { method: 'computer.destroy', tokenId: own.id, outcome: 'forbidden' },
    { method: 'computer.assign' },
    { method: 'computer.destroy', tokenId: 'admin', outcome: 'ok', details: { force: true } },
  ]);
  expect((await host.client.audit.list({ before: entries[1].sequence, limit: 1 })).entries).toEqual([entries[2]]);
  expect(await host.client.audit.list({ userId: 'other' })).toEqual({ entries: [] });
  const { stdout } = await host.cli(['audit', 'user']);
  expect(stdout).toMatch(/\(Support desk\) +control.acquire .*ownerId="ada\\n\\u001b\[31m"/);
  for (const secret of ['typed-secret', operator.token])
    expect(JSON.stringify(entries) + stdout + host.log).not.toContain(secret);
});

test('status, token, events and hibernate', async ({ host, bot }) => {
  const token = (
    await host.cli([
      'token',
      'create',
      '--user',
      host.userId,
      '--scopes',
      'events, lifecycle',
      '--ttl',
      '2h',
      '--label',
      'Cron',
    ])
  ).stdout.trim();
  const [listed] = JSON.parse((await host.cli(['token', 'ls', '--json'])).stdout).tokens;
  expect([listed.scopes, Date.parse(listed.expiresAt) - Date.parse(listed.createdAt)]).toEqual([
    ['events', 'lifecycle'],
    7_200_000,
  ]);
  expect((await host.cli(['token', 'create', '--ttl', '5'])).stderr).toContain('such as 90s');

  const env = { COMPUTERD_TOKEN: token, COMPUTERD_URL: host.url };
  const events = spawnCli(['events', bot.userId, '--after', '0'], { env });
  const lines = [];
  createInterface(events.stdout).on('line', (line) => lines.push(line));
  expect((await host.cli(['hibernate', host.userId], { env })).stdout).toContain('is hibernated');
  await expect
    .poll(() => lines.at(-1))
    .toMatch(new RegExp(`^\\d+ .* computer.state +userId=${host.userId} state=hibernated$`));
  events.kill('SIGINT');
  expect((await once(events, 'close'))[0]).toBe(0);

  expect(await host.cli(['status'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Computers +1 hibernated/m),
  });
  await host.cli(['token', 'revoke', listed.id]);
  expect((await host.cli(['hibernate', host.userId], { env })).stderr).toContain('revoked');
});
