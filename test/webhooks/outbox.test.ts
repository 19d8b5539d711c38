import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import pino from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { State } from '../../src/state/state.js';
import { Outbox } from '../../src/webhooks/outbox.js';
import { Sender } from '../../src/webhooks/sender.js';

function outboxOf(waitingMax) {
  const state = new State(':memory:');
  state.run("INSERT INTO webhooks (id, sealed) VALUES ('hook', x'00')");
  return new Outbox(state, 'hook', waitingMax);
}

test("a flood pushes out only its own User's oldest of its own type, and those are counted", () => {
  const outbox = outboxOf(10);
  outbox.add('ada', { cursor: 1, type: 'help.requested' });
  outbox.add('bob', { cursor: 2, type: 'workspace.stored' });
  for (let cursor = 3; cursor <= 200; cursor++) outbox.add('ada', { cursor, type: 'workspace.stored' });
  expect(outbox.counts()).toEqual({ pending: 12, dropped: 188 });
  expect(['ada', 'bob'].map((userId) => outbox.oldestOf(userId).cursor)).toEqual([1, 2]);
  outbox.markDelivered('ada', { cursor: 1 });
  expect(outbox.oldestOf('ada').cursor).toBe(191);
});

test('an event of a week ago is given up only if it is refused', async () => {
  const outbox = outboxOf();
  const server = createServer(async (request, response) =>
    response.writeHead((await json(request)).cursor === 1 ? 400 : 200).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  for (const cursor of [1, 2]) outbox.add('ada', { cursor, type: 'run.started', at: '2020-01-01T00:00:00Z' });
  const endpoint = { url: `http://127.0.0.1:${server.address().port}`, signingKey: Buffer.alloc(32) };
  const sender = new Sender(endpoint, outbox, pino({ level: 'silent' }));
  onTestFinished(() => sender.stop() ?? void server.close());
  await expect.poll(() => outbox.counts(), { timeout: 20_000 }).toEqual({ pending: 0, dropped: 1 });
});
