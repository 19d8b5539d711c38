import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { CreateBucketCommand, ListObjectVersionsCommand, PutBucketVersioningCommand } from '@aws-sdk/client-s3';
import { expect, inject } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { runCli } from '../support/host.js';
import { s3Config, s3Error, s3Proxy } from '../support/s3.js';
import { s3Client } from '../support/seaweed.js';
import { filesOf, withKeyOf } from '../support/workspace.js';
import { filesWith } from './mentions.js';

const ids = { userId: 'gone-user', botId: 'gone-bot' };
const { userId } = ids;
const configuration = { environment: { API_KEY: 'hunter2' } };
const MARKS = /users\/\w+\/(owners|computers\/\w+)\/\d+\.json$/;

test.for(['a call with an old token', 'an assignment', 'a purge'])(
  'a daemon that had the User before another purged them deletes its copy at %s',
  async (trigger, { startHost }) => {
    const earlier = await startHost({ store: s3Config() });
    await earlier.client.computer.assign({ userId, configuration });
    const { token } = await earlier.client.token.create(ids);
    await sh(await earlier.client.open(ids), 'echo secret | tee file >/workspace/file');
    await earlier.client.computer.hibernate({ userId });
    const later = await startHost(earlier.config, withKeyOf(earlier));
    await later.client.computer.assign({ userId });
    await later.client.computer.destroy({ userId, purge: true });

    const withOldToken = () => earlier.post('exec.run', { ...ids, command: 'true' }, { token });
    if (trigger === 'an assignment') await earlier.client.computer.assign({ userId });
    else if (trigger === 'a purge') await earlier.client.computer.destroy({ userId, purge: true });
    else expect((await withOldToken()).ok).toBe(false);
    await expect.poll(() => earlier.leftovers()).toEqual({ containers: [], volumes: [] });
    expect((await withOldToken()).status).toBe(401);
    expect(await sh(await earlier.client.open(ids), 'echo "[$API_KEY]"; ls; ls /workspace')).toBe('[]');
  },
);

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
