// What a caller without an SDK meets.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { expect } from 'vitest';
import { WebSocket } from 'ws';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { digest } from '../support/pixels.js';
import { root } from '../support/workspace.js';

const MiB = 2 ** 20;

const headersFor = (host, params) => ({
  authorization: `Bearer ${host.token}`,
  'computerd-params': Buffer.from(JSON.stringify({ ...host.ids, ...params })).toString('latin1'),
});
const upload = async (host, name, params, body, method = 'POST') =>
  (await fetch(`${host.url}/v1/${name}`, { method, headers: headersFor(host, params), body })).json();

test('text has fields of its own, and a refusal of bytes says so', async ({ host }) => {
  const run = async (params) => (await host.post('exec.run', { ...host.ids, command: 'cat', ...params })).json();
  expect(Buffer.from((await run({ stdinText: 'test é' })).stdout, 'base64').toString()).toBe('test é');
  expect((await run({ stdin: 'two words' })).error.message).toContain('Text has a field of its own');
  expect((await run({ stdin: 'test', stdinText: 'test' })).error.message).toContain('only one of');
});

test('`stream` answers in lines even if nothing is printed', async ({ host }) => {
  const response = await host.post('exec.run', { ...host.ids, command: 'true', stream: true });
  expect(response.headers.get('content-type')).toBe('application/x-ndjson');
  expect(await response.json()).toMatchObject({ result: { exitCode: 0 } });
  const refused = await host.post('file.read', { ...host.ids, path: 'none', stream: true });
  expect([refused.status, (await refused.json()).error.code]).toEqual([404, 'not-found']);
});

test('a large file is sent as the body, and half of one is never stored', async ({ host, bot }) => {
  const bytes = randomBytes(40 * MiB);
  const stored = await upload(host, 'workspace.write', { root, path: 'größe.bin' }, bytes);
  expect(stored.generation).toMatchObject({ path: 'größe.bin', contentHash: digest(bytes) });
  await upload(host, 'file.write', { path: '/tmp/live' }, bytes, 'PUT');
  expect(await sh(bot, 'sha256sum </tmp/live')).toContain(digest(bytes));
  expect(await upload(host, 'workspace.write', { root, path: '../out' }, bytes)).toMatchObject({ status: 'refused' });
  expect((await upload(host, 'exec.run', { command: 'cat' }, 'x')).error.message).toContain('upload: is not known');
  const inJson = await host.post('workspace.write', { ...host.ids, root, path: 'a', bytes: bytes.toString('base64') });
  expect((await inJson.json()).error.hint).toContain('Computerd-Params');

  for (const [name, params] of [
    ['workspace.write', { root, path: 'größe.bin' }],
    ['file.write', { path: '/tmp/live' }],
  ]) {
    const failures = async () => (await host.metrics())[`call_failures_total{method="${name}",code="aborted"}`] ?? 0;
    const before = await failures();
    const cut = request(`${host.url}/v1/${name}`, { method: 'POST', headers: headersFor(host, params) });
    cut.on('error', () => {}).write(bytes.subarray(0, 20 * MiB), () => cut.destroy());
    await expect.poll(failures).toBe(before + 1);
  }
  expect((await bot.workspace.stat({ root, path: 'größe.bin' })).generation).toEqual(stored.generation);
  expect(await sh(bot, 'sha256sum </tmp/live')).toContain(digest(bytes));
});

test("a quiet stream of events has heartbeats that move its cursor, also among other Users' events", async ({
  host,
}) => {
  const params = { userId: host.userId, heartbeatMs: 100 };
  const hidden = host.client.events.watch(params);
  await hidden.next();
  const body = Readable.fromWeb((await host.post('events.watch', params)).body);
  const lines = createInterface(body)[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value).item;
  const { cursor } = await next();
  const write = (userId) => host.client.workspace.write({ userId, root: { kind: 'user-files' }, path: 'a', text: '' });
  await write(`${host.userId}-other`);
  await expect.poll(next, { interval: 1 }).toMatchObject({ type: 'heartbeat', cursor: cursor + 1 });
  await write(host.userId);
  expect((await hidden.next()).value).toMatchObject({ type: 'workspace.stored' });
  body.destroy();
  await host.client.computer.destroy({ userId: `${host.userId}-other`, purge: true });
});

test.for([
  ['whole', '{"jsonrpc": "2.0", "id": "large", ', 'large', 1],
  ['in fragments', '{"id":7,', 7, 3],
  ['with its id last', '{', null, 1],
])('an oversized message, %s, gets limit-exceeded before the socket closes', async ([, start, id, parts], { host }) => {
  const socket = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${host.token}` } });
  await once(
    socket.on('error', () => {}),
    'open',
  );
  const [answered, closed] = [once(socket, 'message'), once(socket, 'close')];
  for (let part = 1; part <= parts; part++)
    socket.send((part === 1 ? start : '') + ' '.repeat((33 * MiB) / parts), { fin: part === parts });
  expect(JSON.parse((await answered)[0])).toMatchObject({ id, error: { data: { code: 'limit-exceeded' } } });
  expect((await closed)[0]).toBe(1009);
});
