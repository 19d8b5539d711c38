import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { WebSocket } from 'ws';
import { sh, startInside, stored } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { decode } from '../support/pixels.js';

const UPGRADE = {
  connection: 'Upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'A'.repeat(22).concat('=='),
};

function statusOf(host, path, headers) {
  return new Promise((resolve, reject) => {
    const settle = (response) => resolve(response.destroy().statusCode);
    const method = headers.upgrade || !path.startsWith('/v1') ? 'GET' : 'POST';
    request(host.url + path, { method, headers }, settle)
      .on('upgrade', settle)
      .on('error', reject)
      .end();
  });
}

async function rawSocket(host) {
  const socket = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${host.token}` } });
  await once(
    socket.on('error', () => {}),
    'open',
  );
  socket.ask = async (message) => {
    socket.send(
      typeof message === 'string' || Buffer.isBuffer(message)
        ? message
        : JSON.stringify({ jsonrpc: '2.0', ...message }),
    );
    return JSON.parse((await once(socket, 'message'))[0]);
  };
  return socket;
}

test('a missing or wrong token, a foreign Host and a foreign Origin are refused', async ({ startHost }) => {
  const host = await startHost({
    publicUrl: 'https://computers.example',
    allowedHosts: ['Inside.example'],
    allowedOrigins: ['https://app.example'],
  });
  const authorization = `Bearer ${host.token}`;
  for (const [path, base, accepted] of [
    ['/v1/computer.list', {}, 200],
    ['/v1/ws', UPGRADE, 101],
  ]) {
    const status = (headers) => statusOf(host, path, { ...base, ...headers });
    expect(await status({})).toBe(401);
    expect(await status({ authorization: 'Bearer wrong' })).toBe(401);
    expect(await status({ authorization, host: 'evil.example' })).toBe(403);
    expect(await status({ authorization, host: 'inside.example:7420' })).toBe(accepted);
    expect(await status({ authorization, origin: 'https://evil.example' })).toBe(403);
    expect(await status({ authorization, origin: 'http://localhost:1' })).toBe(403);
    expect(await status({ authorization, origin: host.url })).toBe(accepted);
    expect(await status({ authorization, origin: 'https://app.example' })).toBe(accepted);
    expect(await status({ authorization, host: 'computers.example', origin: 'https://computers.example' })).toBe(
      accepted,
    );
  }
  expect(await statusOf(host, '/healthz', {})).toBe(200);
  expect(await statusOf(host, '/readyz', {})).toBe(200);
  expect(await statusOf(host, '/healthz', { host: 'evil.example' })).toBe(403);
});

test('HTTP has the same methods, with bytes in base64', async ({ host }) => {
  const stdin = Buffer.from([0, 255, 10]).toString('base64');
  expect(await (await host.post('exec.run', { ...host.ids, command: 'cat; exit 3', stdin })).json()).toMatchObject({
    exitCode: 3,
    stdout: stdin,
  });
  const { bytes } = await (await host.post('screen.capture', host.ids)).json();
  expect(await decode(Buffer.from(bytes, 'base64'))).toMatchObject({ width: 1280, height: 800 });
});

test('bad input is refused by name, and provisions nothing', async ({ host }) => {
  const cases = [
    ['computer.open', { botId: 'b' }, 'userId: is required'],
    ['computer.open', { ...host.ids, botId: ' \t' }, 'botId: must not be empty'],
    ['computer.open', { ...host.ids, userId: 7 }, 'userId: '],
    ['computer.open', { ...host.ids, userId: '\ud800' }, 'userId: must be well-formed Unicode'],
    ['screen.capture', { ...host.ids, format: 'gif' }, 'format: '],
    ['screen.capture', { ...host.ids, maxwidth: 5 }, 'maxwidth: is not known here'],
    ['exec.run', host.ids, 'command: give either command or executable'],
    ['exec.run', { ...host.ids, command: 'a\0b' }, 'command: must not contain a NUL'],
    ['exec.run', { ...host.ids, command: 'cat', stdin: 'two words' }, 'stdin: must be bytes'],
    ['exec.run', { ...host.ids, command: 'env', env: { 'A=B': 'c' } }, 'is not a valid variable name'],
    ['input.act', { ...host.ids, actions: [{ type: 'click', x: 1, y: 1, button: 'nope' }] }, 'actions[0].button: '],
    ['computer.assign', { ...host.ids, configuration: { image: '../x' } }, 'configuration.image: '],
  ];
  for (const [method, params, message] of cases) {
    const response = await host.post(method, params);
    expect([response.status, await response.json()]).toEqual([
      400,
      { error: { code: 'invalid-request', message: expect.stringContaining(message), retryable: false } },
    ]);
  }
  const status = async (method, body) => (await host.post(method, {}, { body })).status;
  expect(await status('computer.list', '{oops')).toBe(400);
  expect(await status('computer.list', '['.repeat(100) + ']'.repeat(100))).toBe(429);
  expect(await status('computer.list', ' '.repeat(33 * 2 ** 20))).toBe(429);
  expect(await status('constructor', '{}')).toBe(404);
  expect(await host.containers()).toEqual([]);
});

test('a malformed message is answered, and a malformed frame closes only its socket', async ({ host }) => {
  const socket = await rawSocket(host);
  expect(await socket.ask('{')).toMatchObject({ id: null, error: { code: -32700 } });
  expect(await socket.ask(Buffer.from([0, 0, 1, 0, 1]))).toMatchObject({ id: null, error: { code: -32700 } });
  expect(await socket.ask({ id: 1 })).toMatchObject({ id: 1, error: { code: -32600 } });
  expect(await socket.ask({ id: 2, method: 'nope' })).toMatchObject({ id: 2, error: { code: -32601 } });
  expect(await socket.ask({ id: 3, method: 'computer.get' })).toMatchObject({
    error: { code: -32602, data: { code: 'invalid-request' } },
  });
  expect(await socket.ask({ id: 'a', method: 'computer.list' })).toEqual({
    jsonrpc: '2.0',
    id: 'a',
    result: { computers: [] },
  });

  const other = await rawSocket(host);
  socket._socket.write(Buffer.from([0xff, 0xff, 0xff, 0xff]));
  await once(socket, 'close');
  expect(await other.ask({ id: 1, method: 'computer.list' })).toMatchObject({ result: { computers: [] } });
});

test('SIGTERM with a stalled viewer stores an unsynced file, exits 0, and leaves the Computer running', async ({
  host,
  bot,
}) => {
  await startInside(bot, 'x', ['animate', 0, 0, 600, 400, 1]);
  const viewer = await rawSocket(host);
  viewer.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'screen.watch', params: host.ids }));
  await once(viewer, 'message');
  viewer.pause();
  // A write through a hard link outside the root raises no event.
  await sh(bot, 'echo seen >~/link; ln ~/link file');
  await expect.poll(() => stored(bot, 'file')).toBe('seen\n');
  await sh(bot, 'echo unseen >~/link');
  const container = await host.container();

  expect(await host.stop()).toBe(0);
  expect((await container.inspect()).State.Running).toBe(true);
  await container.remove({ force: true });
  await host.start();
  expect(await stored(bot, 'file')).toBe('unseen\n');
});

test('the state directory holds private secrets, is locked, and must match its store', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  for (const name of ['admin-token', 'secret-key'])
    expect(statSync(join(host.stateDir, name)).mode & 0o777).toBe(0o600);
  const serve = () => runCli(['serve', '--state-dir', host.stateDir, '--listen', '127.0.0.1:0']);
  expect(await serve()).toMatchObject({ code: 1, stderr: expect.stringContaining('Another computerd is using') });

  await host.stop();
  const keyFile = join(host.stateDir, 'secret-key');
  const key = readFileSync(keyFile);
  writeFileSync(keyFile, 'f'.repeat(64));
  expect(await serve()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('secret key does not match the store'),
  });
  writeFileSync(keyFile, key);
});

test('a missing engine or image is named in health and in errors, with what to do', async ({ startHost }) => {
  const cases = [
    [{ providers: [{ id: 'gone', host: 'unix:///nonexistent/docker.sock' }] }, 'engine-unreachable'],
    [{ computer: { image: 'computerd-no-such-image' } }, 'image-missing'],
  ];
  for (const [config, name] of cases) {
    const host = await startHost(config);
    expect(await host.health()).toMatchObject({ status: 503, ready: false, warnings: [{ name }] });
    expect(await failure(host.open())).toMatchObject({
      code: 'provider-unavailable',
      retryable: true,
      hint: expect.stringContaining('computerd setup'),
    });
  }
});
