// One User floods a daemon whose whole memory is capped, while another works.
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { inParallel } from '../../src/base/async.js';
import { sh } from '../support/computer.js';
import { test as base, failure } from '../support/fixtures.js';
import { cappedAt } from '../support/memory-cap.js';
import { filesOf } from '../support/workspace.js';

const MiB = 2 ** 20;
const CAP_MIB = 640;
const ids = { userId: 'user', botId: 'bot' };

const test = base.extend({
  host: async ({ startHost }, use) => use(await startHost({ logLevel: 'info' }, cappedAt(CAP_MIB))),
  token: async ({ host }, use) => use((await host.client.token.create(ids)).token),
  /** Has another User make small and large calls, on a daemon that has never been restarted. */
  async othersWork({ host }, use) {
    const { token } = await host.client.token.create({ userId: 'other' });
    await host.open('bot', 'other');
    await use(async () => {
      const other = await host.connect({ token }).open({ userId: 'other', botId: 'bot' });
      await other.file.write({ path: '/tmp/file', bytes: Buffer.alloc(8 * MiB, 1) });
      expect((await other.file.read({ path: '/tmp/file' })).bytes).toHaveLength(8 * MiB);
      await other.screen.capture();
      expect(await sh(other, 'echo up')).toBe('up');
    });
  },
});

function rawConnection(host) {
  const socket = connect(Number(new URL(host.url).port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => socket.destroy());
  return socket;
}

const head = (method, token, length) =>
  `POST /v1/${method} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\n${length}\r\n\r\n`;

async function webSocket(host, token) {
  const socket = new WebSocket(`${host.url}/v1/ws`, {
    headers: { authorization: `Bearer ${token}` },
    generateMask: (mask) => mask.fill(0),
  });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  return socket;
}

const ALMOST = Buffer.alloc(31 * MiB, ' ');

test.for([
  [
    'bodies',
    (host, token, done) => {
      const socket = rawConnection(host);
      socket.write(head('file.write', token, `Content-Length: ${ALMOST.length + 1}`));
      socket.write(ALMOST, done);
      return () => socket.destroy();
    },
  ],
  [
    'bodies of no stated length',
    (host, token, done) => {
      const socket = rawConnection(host);
      socket.write(`${head('file.write', token, 'Transfer-Encoding: chunked')}${ALMOST.length.toString(16)}\r\n`);
      socket.write(ALMOST, done);
      return () => socket.destroy();
    },
  ],
  [
    'WebSocket messages',
    async (host, token, done) => {
      const socket = await webSocket(host, token);
      socket.send(ALMOST, { fin: false }, done);
      return () => socket.terminate();
    },
  ],
])(
  'of 40 stalled %s of 31 MiB two are read, and their room is free again afterwards',
  async ([, stall], { host, token, othersWork }) => {
    const bot = await host.connect({ token }).open(ids);
    let read = 0;
    const ends = await Promise.all(Array.from({ length: 40 }, () => stall(host, token, (error) => error || read++)));
    await expect.poll(() => read).toBe(2);
    await othersWork();
    expect([await sh(bot, 'echo small'), read]).toEqual(['small', 2]);
    for (const end of ends) end();
    await bot.file.write({ path: '/tmp/file', bytes: ALMOST.subarray(0, 16 * MiB) });
  },
);

test('40 reads of 16 MiB at once all succeed, over either transport', async ({ host, token, othersWork }) => {
  const bot = await host.connect({ token }).open(ids);
  await sh(bot, 'head -c 16M /dev/urandom >large');
  await bot.sync.reconcile();
  const overHttp = async () => {
    const answer = await host.post('file.read', { ...ids, path: 'large' }, { token });
    const { bytes, error } = await answer.json();
    return error ?? Buffer.from(bytes, 'base64').length;
  };
  for (const read of [
    async () => (await bot.file.read({ path: 'large' })).bytes.length,
    async () => (await filesOf(host.client).read({ path: 'large' })).bytes.length,
    async () => (await bot.exec.run({ command: 'cat large', maxOutputBytes: 16 * MiB })).stdout.length,
    overHttp,
  ]) {
    const [sizes] = await Promise.all([Promise.all(Array.from({ length: 40 }, read)), othersWork()]);
    expect(sizes).toEqual(Array(40).fill(16 * MiB));
  }
});

test('answers that are never read hold up only their own User', async ({ host, token, bot, othersWork }) => {
  await bot.clipboard.write({ text: 'x'.repeat(4_000_000) });
  for (let count = 0; count < 20; count++) {
    const socket = await webSocket(host, token);
    socket.pause();
    for (let id = 0; id < 15; id++)
      socket.send(JSON.stringify({ jsonrpc: '2.0', id, method: 'clipboard.read', params: ids }));
  }
  const answered = async () => (await host.metrics())['call_duration_seconds_count{method="clipboard.read"}'];
  await expect.poll(answered).toBeGreaterThanOrEqual(16);
  await othersWork();
  await bot.control.acquire({ ownerId: 'helper', holder: 'human' });
});

test('nor do the unread repeats of one effect', async ({ host, token, bot, othersWork }) => {
  const params = { ...ids, command: 'head -c 3900000 /dev/zero', maxOutputBytes: 4 * MiB, effectId: 'once' };
  await host.client.exec.run(params);
  const socket = await webSocket(host, token);
  socket.pause();
  for (let id = 0; id < 400; id++) socket.send(JSON.stringify({ jsonrpc: '2.0', id, method: 'exec.run', params }));
  await expect.poll(async () => (await host.post('run.list', ids, { token })).status).toBe(429);
  await othersWork();
  expect(await sh(bot, 'echo up')).toBe('up');
});

test('commands that go on with a large input and output hold up no other call', async ({ host, token }) => {
  const bot = await host.connect({ token }).open(ids);
  const command = 'head -c 1M; echo >>/tmp/started; until [ -e /tmp/large ]; do sleep 0.05; done';
  const wish = { command, stdin: ALMOST.subarray(0, 11 * MiB), maxOutputBytes: 16 * MiB };
  const running = [false, true, true, false].map((stream) => bot.exec.run({ ...wish, stream }));
  await expect.poll(() => sh(bot, 'wc -l </tmp/started')).toBe('4');
  await bot.file.write({ path: '/tmp/other', bytes: ALMOST.subarray(0, 2 * MiB) });
  expect((await bot.file.read({ path: '/tmp/other' })).bytes).toHaveLength(2 * MiB);
  await sh(bot, 'mv /tmp/other /tmp/large');
  for (const { stdout } of await Promise.all(running)) expect(stdout).toHaveLength(MiB);
});

test('large results are dropped past 64 MiB, and their calls still never run twice', async ({
  host,
  bot,
  othersWork,
}) => {
  const command = 'echo >>count; head -c 3M /dev/zero';
  const run = (index) => bot.exec.run({ command, maxOutputBytes: 4 * MiB, effectId: `${index}` });
  for (let index = 0; index < 40; index++) await run(index);
  await othersWork();
  await host.stop();
  const files = ['.', 'results'].flatMap((folder) =>
    readdirSync(join(host.stateDir, folder)).map((name) => statSync(join(host.stateDir, folder, name))),
  );
  expect(files.reduce((sum, { size }) => sum + size, 0)).toBeLessThan(70 * MiB);
  await host.start();
  expect(await failure(run(0))).toMatchObject({ code: 'outcome-unknown', reason: 'result_not_kept' });
  expect((await run(39)).stdout).toHaveLength(3 * MiB);
  expect(await sh(bot, 'wc -l <count')).toBe('40');
});

test('connections without a token are bounded in number and time, and keep nobody out', async ({
  host,
  othersWork,
}) => {
  const open = new Set();
  await inParallel(Array(6000).keys(), 100, async (index) => {
    const socket = rawConnection(host).resume();
    open.add(socket.on('close', () => open.delete(socket)));
    await once(socket, 'connect');
    if (index % 2) socket.write(index % 4 === 1 ? 'GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /' : 'POST /');
  });
  const descriptors = () => readdirSync(`/proc/${host.process.pid}/fd`).length;
  expect(descriptors()).toBeLessThan(1024 + 100);
  await othersWork();
  await expect.poll(() => open.size).toBe(0);
});

test('wrong tokens are rate-limited, and a right one still gets in', async ({ host }) => {
  const reasons = [];
  for (let count = 0; count < 100; count++)
    reasons.push((await (await host.post('daemon.status', {}, { token: `guess${count}` })).json()).error.reason);
  expect([reasons[0], reasons.includes('failed_sign_ins')]).toEqual([undefined, true]);
  await host.connect().daemon.status();
});

test('Users who are only named do not stay in memory, and the list has pages', async ({ startHost }) => {
  const host = await startHost({ logLevel: 'info' }, (one) => {
    one.env = { ...one.env, NODE_OPTIONS: '--max-old-space-size=112' };
  });
  const bot = await host.open();
  const { id: leaseId } = await host.client.control.acquire({
    userId: 'held',
    botId: 'bot',
    ownerId: 'helper',
    holder: 'human',
  });
  await inParallel(Array(20_000).keys(), 50, async (index) => {
    const userId = `${index}`.padEnd(1000, 'x');
    expect((await filesOf(host.client, { userId }).stat({ path: 'file' })).status).toBe('not-found');
  });
  expect(await sh(bot, 'echo up', { expect: { backendGeneration: 1 } })).toBe('up');
  await host.client.control.renew({ userId: 'held', leaseId });

  const userIds = ['user', ...'abcd'];
  for (const userId of userIds.slice(1)) await host.client.computer.assign({ userId });
  const first = await host.client.computer.list({ limit: 3 });
  const second = await host.client.computer.list({ limit: 2, cursor: first.cursor });
  expect([...first.computers, ...second.computers].map(({ userId }) => userId).sort()).toEqual(userIds.sort());
  expect(second).not.toHaveProperty('cursor');
});
