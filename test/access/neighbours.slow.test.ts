// One User overloads the daemon or their Computer, while another works.
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { WebSocket } from 'ws';
import { sh, startInside, work } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

test('a flood of calls is refused, and then read slowly, while others work', async ({ startHost }) => {
  const host = await startHost({ limits: { callsPerSecond: 200 } });
  const [, other] = [await host.open(), await host.open('bot', 'other')];
  const { token } = await host.client.token.create(host.ids);
  const socket = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${token}` } });
  await once(socket, 'open');
  const outcomes = [];
  socket.on('message', (data) => outcomes.push(JSON.parse(data).error?.data.reason ?? 'ok'));
  const startedAt = Date.now();
  for (let id = 0; id < 50_000; id++)
    socket.send(JSON.stringify({ jsonrpc: '2.0', id, method: 'run.list', params: { userId: 'user' } }));
  await work(other);
  await expect.poll(() => outcomes).toContain('calls_per_second');
  socket.terminate();
  const seconds = (Date.now() - startedAt) / 1000;
  expect(outcomes.filter((outcome) => outcome === 'ok').length).toBeLessThanOrEqual(200 * (2 + seconds));
  expect(outcomes.length).toBeLessThan(400 * (2 + seconds) + 5000);
});

test('a fork bomb stays in its Computer, which a rebind mends', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { pids: 200, cpus: 0.5 } } });
  const [bot, other] = [await host.open(), await host.open('bot', 'other')];
  await bot.process.launch({
    processId: 'bomb',
    command: 'bomb() { [ $SECONDS -gt 60 ] || { bomb | bomb & sleep 60; }; }; bomb',
    strict: false,
  });
  await expect.poll(async () => (await bot.process.inspect({ processId: 'bomb' })).logTail).toContain('fork');
  await work(other);
  await bot.computer.rebind();
  await work(bot);
});

test('a guest that floods its link is read slowly, while others work', async ({ startHost }) => {
  const host = await startHost();
  const bot = await host.open();
  // Without its direct socket the guest is reached through a relay, whose way the flood can take over.
  rmSync(join(host.stateDir, 'sockets'), { recursive: true });
  await host.crashAndRestart();
  const other = await host.open('bot', 'other');
  await startInside(bot, 'flood');
  await failure(sh(bot, 'pkill socat; sleep 300'));
  const container = await host.container();
  const report = async () => {
    const exec = await container.exec({ Cmd: ['cat', '/tmp/flood'], AttachStdout: true, Tty: true });
    return JSON.parse((await (await exec.start({ Tty: true })).toArray()).join(''));
  };
  await expect.poll(async () => (await report()).seconds).toBeGreaterThan(4);
  await work(other);
  const { sent, seconds } = await vi.waitFor(report);
  // The buffers on the way hold some, too.
  expect(sent).toBeLessThan(30_000 * seconds + 500_000);
  await container.kill();
});
