import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { filesWith } from './mentions.js';

const ids = { userId: 'gone-user', botId: 'gone-bot' };
const { userId } = ids;
const configuration = { environment: { API_KEY: 'hunter2' } };

test('a purge leaves nothing of the User but the generations and its own audit entry', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const { client } = host;
  await client.computer.assign({ userId, configuration });
  const { token } = await client.token.create(ids);
  const [bot, other] = [await host.connect({ token }).open(ids), await host.open('bot', 'other')];
  const large = 'echo ran >>count; head -c 100000 /dev/zero; cat count';
  await bot.exec.run({ command: large, effectId: 'once' });
  await sh(other, 'echo ran >>count', { effectId: 'once' });
  await bot.process.launch({ processId: 'server', command: 'sleep 300' });
  await bot.run.start({ mode: 'read' });
  await client.checkpoint.create({ userId });
  const link = new URL((await client.viewer.open(ids)).url).hash.slice(1);
  await client.control.acquire({ ...ids, ownerId: 'helper', holder: 'human' });
  const waiting = failure(client.control.request({ userId, botId: 'asker', reason: 'Help', timeoutMs: 60_000 }));
  await expect.poll(async () => (await client.computer.get({ userId })).helpRequests).toHaveLength(1);

  const purge = { userId, purge: true, effectId: 'purge' };
  expect(await client.computer.destroy(purge)).toEqual({ state: 'destroyed' });
  expect(await waiting).toMatchObject({ code: 'aborted' });
  for (const secret of [token, link])
    expect((await host.post('exec.run', { ...ids, command: 'echo $API_KEY' }, { token: secret })).status).toBe(401);
  expect(await failure(client.computer.get({ userId }))).toMatchObject({ code: 'not-found' });
  expect((await client.computer.list()).computers).toMatchObject([{ userId: 'other' }]);
  expect((await client.audit.list({ userId })).entries).toMatchObject([{ details: { purge: true }, outcome: 'ok' }]);
  expect(readdirSync(join(host.stateDir, 'results'))).toEqual([]);
  const mentions = (word) => filesWith(word, host.stateDir);
  expect([mentions(ids.botId), mentions(userId).filter((name) => !name.includes('state.db'))]).toEqual([[], []]);
  expect(execFileSync('find', [host.stateDir, '-path', '*gone-*']).toString()).toBe('');

  await host.crashAndRestart();
  const events = client.events.watch({ userId, cursor: 0 });
  await events.next();
  expect(await client.computer.assign({ userId })).toMatchObject({ generation: 2 });
  expect((await events.next()).value).toMatchObject({ type: 'computer.assigned', assignmentGeneration: 2 });
  const again = await client.open(ids);
  expect([again.opened.backendGeneration, await sh(again, 'echo "[$API_KEY]"; ls')]).toEqual([2, '[]']);
  expect(await sh(again, 'echo anew | tee file', { effectId: 'once' })).toBe('anew');
  await client.computer.destroy(purge);
  await sh(other, 'echo ran >>count', { effectId: 'once' });
  expect([await sh(again, 'cat file'), await sh(other, 'cat count')]).toEqual(['anew', 'ran']);
});

test("a User's own token gets its purge's answer, and a handle with a recipe goes stale", async ({ startHost }) => {
  const host = await startHost();
  await host.client.computer.assign({ userId, configuration: { network: 'none' } });
  const bot = await host.client.open(ids);
  const { token } = await host.client.token.create({ userId });
  const own = host.connect({ token });
  expect(await own.computer.destroy({ userId, purge: true })).toEqual({ state: 'destroyed' });
  expect((await host.post('computer.get', { userId }, { token })).status).toBe(401);
  expect(await failure(sh(bot, 'true'))).toMatchObject({ code: 'stale-assignment' });
  expect(await host.containers()).toEqual([]);

  await host.client.token.create({ userId: 'only a token' });
  await host.client.computer.destroy({ userId: 'only a token', purge: true });
  expect(await host.client.token.list()).toEqual({ tokens: [] });
  await host.stop();
  await host.start({ autoAssign: false });
  expect(await failure(host.client.open(ids))).toMatchObject({ code: 'not-assigned' });
});
