import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateBucketCommand, ListObjectVersionsCommand, PutBucketVersioningCommand } from '@aws-sdk/client-s3';
import { expect, inject } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { s3Config, s3Error, s3Proxy } from '../support/s3.js';
import { s3Client } from '../support/seaweed.js';
import { filesOf, withKeyOf } from '../support/workspace.js';

const ids = { userId: 'gone-user', botId: 'gone-bot' };
const { userId } = ids;
const configuration = { environment: { API_KEY: 'hunter2' } };
const MARKS = /users\/\w+\/(owners|computers\/\w+)\/\d+\.json$/;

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

/** The files below `directory` that hold the word. */
function filesWith(word, directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== 'lock')
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => readFileSync(path).includes(word));
}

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

test('in a versioned bucket no version stays', async ({ startHost }) => {
  const [s3, Bucket] = [s3Client(inject('s3')), `versioned-${randomUUID().slice(0, 8)}`];
  await s3.send(new CreateBucketCommand({ Bucket }));
  await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
  const proxy = await s3Proxy();
  const host = await startHost({ store: { ...proxy.config, bucket: Bucket } });
  await host.client.computer.assign({ userId, configuration });
  for (const text of ['one', 'two']) await filesOf(host.client, ids).put('file', text);
  await host.client.open(ids);

  const isListing = ({ url }) => /[?&]versions/.test(url);
  proxy.inject(isListing, () => s3Error(403, 'AccessDenied'));
  expect(await failure(host.client.computer.destroy({ userId, purge: true }))).toMatchObject({
    reason: 'versions_remain',
    hint: expect.stringContaining('s3:ListBucketVersions'),
  });
  const isVersionDeletion = ({ method, url }) =>
    /versionId=/.test(url) || (method === 'POST' && /[?&]delete/.test(url));
  proxy.inject(isVersionDeletion, () => s3Error(403, 'AccessDenied'));
  expect(await failure(host.client.computer.destroy({ userId, purge: true }))).toMatchObject({
    reason: 'versions_remain',
  });
  await host.client.computer.destroy({ userId, purge: true });
  const Prefix = `${proxy.config.prefix}users/`;
  const { Versions, DeleteMarkers = [] } = await s3.send(new ListObjectVersionsCommand({ Bucket, Prefix }));
  expect(DeleteMarkers).toEqual([]);
  expect(Versions.filter(({ Key, IsLatest, Size }) => !(MARKS.test(Key) && IsLatest && Size < 80))).toEqual([]);
  expect(Versions.length).toBeGreaterThan(0);
});

test('other daemons delete their copy and tokens unasked: one that runs, and one as it starts', async ({
  startHost,
}) => {
  const earlier = await startHost({ store: s3Config() });
  await earlier.client.computer.assign({ userId, configuration });
  await sh(await earlier.client.open(ids), 'echo secret >/workspace/file');
  await earlier.client.computer.hibernate({ userId });
  const [stopped, later] = await Promise.all([1, 2].map(() => startHost(earlier.config, withKeyOf(earlier))));
  for (const host of [earlier, stopped]) await host.client.token.create(ids);
  const { id } = await stopped.client.token.create({ userId: 'other' });
  await stopped.stop();
  await later.client.computer.assign({ userId });
  await later.client.computer.destroy({ userId, purge: true });

  await stopped.start();
  expect((await stopped.client.token.list()).tokens).toMatchObject([{ id }]);
  await expect.poll(() => earlier.leftovers()).toEqual({ containers: [], volumes: [] });
  for (const { stateDir } of [earlier, stopped]) await expect.poll(() => filesWith(userId, stateDir)).toEqual([]);

  await later.client.computer.destroy({ userId, purge: true });
  const { token } = await earlier.client.token.create(ids);
  await earlier.crashAndRestart();
  expect(await sh(await earlier.connect({ token }).open(ids), 'echo "[$API_KEY]"; ls /workspace')).toBe('[]');
});

test('a restored backup does not bring back a User who was purged since', async ({ startHost }) => {
  const original = await startHost({ store: s3Config() });
  await original.client.computer.assign({ userId, configuration });
  const backup = join(original.directory, 'backup.tar.gz');
  expect(await original.cli(['backup', backup, '--config', join(original.directory, 'config.json')])).toMatchObject({
    code: 0,
  });
  await original.client.computer.destroy({ userId, purge: true });

  const stateDir = join(original.directory, 'restored');
  expect(await runCli(['restore', backup, '--state-dir', stateDir])).toMatchObject({ code: 0 });
  const restored = await startHost(original.config, (host) => Object.assign(host, { stateDir }));
  expect(await restored.client.computer.list()).toEqual({ computers: [] });
});
