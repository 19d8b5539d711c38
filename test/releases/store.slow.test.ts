// `0.1.0-backup.tar.gz` is a backup that the release itself made, through `write-backup.mjs`.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListObjectVersionsCommand,
  PutBucketVersioningCommand,
  PutObjectCommand,
} from '@aws-sdk/client-s3';
import { expect, inject } from 'vitest';
import { local } from '../cli/local.js';
import { leftoversIn, releaseObjects } from '../migration/release.js';
import { browserOf, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { MAIN } from '../support/host.js';
import { s3Config } from '../support/s3.js';
import { s3Client } from '../support/seaweed.js';
import { filesOf } from '../support/workspace.js';
import { canariesIn, objectsAt } from './canaries.js';
import { BOT, LAYOUT, observe, TREE, USERS, writeProjectMemory } from './observe.js';

const BACKUP = join(import.meta.dirname, '0.1.0-backup');
const { forkId, trees, ...SEEN } = JSON.parse(readFileSync(`${BACKUP}.json`, 'utf8'));
const CONFIG = { workspace: { layout: LAYOUT } };

const storeOf = (host) => join(host.stateDir, 'store');

function restored({ stateDir }) {
  execFileSync(process.execPath, [MAIN, 'restore', `${BACKUP}.tar.gz`, '--state-dir', stateDir], { stdio: 'pipe' });
}

test("the release's backup restores and is converted whole, also the root that the layout lacks", async ({
  startHost,
}) => {
  const host = await startHost({}, restored);
  expect(host.log).toContain('converted a User');
  expect(canariesIn(objectsAt(storeOf(host)))).toEqual([]);
  await host.stop();
  await host.start(CONFIG);
  expect(await observe(host.client, forkId)).toMatchObject(SEEN);
  expect((await host.cli(['store', 'verify'])).code).toBe(0);

  const bot = await host.open(BOT, 'ada');
  expect(await sh(bot, 'cat open.txt link; wc -c <large')).toBe('store open.txtx\n2500000');
  await serveSite(bot);
  expect(await browserOf(bot).who()).toBe('ada');
  for (const { checkpointId, label } of SEEN.checkpoints.ada) {
    await host.client.checkpoint.restore({ userId: 'ada', checkpointId });
    expect(await sh(await host.open(BOT, 'ada'), TREE)).toBe(trees[label]);
  }
  await host.client.store.collect({ userId: 'ada' });
  expect((await host.cli(['store', 'verify'])).code).toBe(0);
});

test('two daemons start at once on a versioned bucket, and no old version stays', async ({ startHost }) => {
  const [s3, Bucket] = [s3Client(inject('s3')), `versioned-${randomUUID().slice(0, 8)}`];
  await s3.send(new CreateBucketCommand({ Bucket }));
  await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
  const store = { ...s3Config(), bucket: Bucket };
  for (const [key, Body] of releaseObjects())
    await s3.send(new PutObjectCommand({ Bucket, Key: store.prefix + key, Body }));
  const withKeyOnly = ({ stateDir }) => {
    mkdirSync(stateDir, { mode: 0o700 });
    execFileSync('tar', ['-xzf', `${BACKUP}.tar.gz`, '-C', stateDir, 'secret-key']);
  };
  const hosts = await Promise.all([1, 2].map(() => startHost({ ...CONFIG, store }, withKeyOnly)));
  expect(hosts.flatMap(({ log }) => log.match(/converted a User/g) ?? [])).toHaveLength(USERS.length);

  const { Versions, DeleteMarkers = [] } = await s3.send(new ListObjectVersionsCommand({ Bucket }));
  const objects = DeleteMarkers.map(({ Key }) => [Key, Buffer.alloc(0)]);
  for (const { Key, VersionId } of Versions) {
    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key, VersionId }));
    objects.push([Key, await Body.transformToByteArray()]);
  }
  expect(canariesIn(objects)).toEqual([]);
  expect(leftoversIn(new Map(objects))).toEqual([]);
  const [host] = hosts;
  expect((await host.cli(['store', 'verify'])).code).toBe(0);
  const args = ['store', 'export', 'out', 'ada', '--config', 'config.json'];
  expect(await host.cli(args, { cwd: host.directory, env: inject('s3').credentials })).toMatchObject({ code: 0 });
  expect(local(host.directory, 'cat out/ada/roots/bot-files.*/history.txt')).toBe('third of ada');
});

test('a file that was lost in format 1 is repaired as the manual says', async ({ startHost }) => {
  const host = await startHost({}, (prepared) => {
    restored(prepared);
    const [lost] = objectsAt(storeOf(prepared)).find(([, bytes]) => String(bytes) === 'third of bob');
    rmSync(join(storeOf(prepared), lost));
  });
  expect(await host.cli(['store', 'verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('history.txt'),
  });
  await filesOf(host.client, { userId: 'bob', botId: BOT }).put('history.txt', 'third of bob');
  expect((await host.cli(['store', 'verify'])).code).toBe(0);
});

test('new files and checkpoints show nowhere in the store', async ({ startHost }) => {
  const host = await startHost();
  const bot = await host.open(BOT);
  await writeProjectMemory(host, host.userId);
  await sh(
    bot,
    `printf canarytext >canaryname.txt; (yes canarylarge || :) | head -c 2500000 >large; echo canaryhome >~/.canaryrc
    cd /workspace; (yes canarytree || :) | head -c 1500000 >large; echo canaryinside >canaryfile`,
  );
  await bot.sync.reconcile();
  await bot.checkpoint.create({ label: 'canarylabel' });
  await bot.computer.hibernate();
  await host.stop();
  expect(canariesIn(objectsAt(storeOf(host)))).toEqual([]);
  expect((await host.cli(['store', 'export', join(host.directory, 'out')])).code).toBe(0);
  expect(local(host.directory, 'cd out/user; cat roots/*/canaryname.txt checkpoint/workspace/canaryfile')).toBe(
    'canarytextcanarytextcanaryinside\n',
  );
});
