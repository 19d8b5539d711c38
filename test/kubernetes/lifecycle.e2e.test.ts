// @module-tag own-daemon
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { browserOf, serveSite } from '../support/browser.js';
import { sh, stateOf, stored } from '../support/computer.js';
import { engineHost } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { s3Config } from '../support/s3.js';
import { withKeyOf } from '../support/workspace.js';
import { cluster, kubectl, leftInCluster, onNode, podOf, read } from './cluster.js';

const REPLACED = { code: 'revision-invalidated', reason: 'backend_replaced' };

/** Starts a command that does not end. Resolves, once it runs, to the promise of its failure. */
async function midCall(bot) {
  const failed = failure(bot.exec.run({ command: 'touch /tmp/begun; sleep 600', timeoutMs: 600_000 }));
  await sh(bot, 'until [ -e /tmp/begun ]; do sleep 0.02; done');
  return { failed };
}

test.for([
  { how: 'deleted', end: (name) => kubectl(['delete', '--namespace=computers', 'pod', name]) },
  {
    how: 'evicted',
    end: (name) =>
      kubectl(['create', '--raw', `/api/v1/namespaces/computers/pods/${name}/eviction`, '--filename=-'], {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name },
      }),
  },
])(
  'a Pod that is $how in mid-call gives backend_replaced, and then a Computer with its files',
  async ({ how, end }, { bot }) => {
    await sh(bot, 'echo durable >file; echo scratch >/workspace/file; chmod 600 /workspace/file');
    const { metadata } = await podOf(bot);
    const { failed } = await midCall(bot);
    await end(metadata.name);
    expect(await failed).toMatchObject({ ...REPLACED, message: expect.stringContaining(`Its Pod was ${how}.`) });
    expect(await sh(bot, 'cat file /workspace/file; stat -c %a /workspace/file')).toBe('durable\nscratch\n600');
    expect((await bot.screen.capture()).revision.backendGeneration).toBe(2);
    expect((await podOf(bot)).metadata.uid).not.toBe(metadata.uid);
  },
);

test('a guest that dies is not restarted by the cluster, and one that lives outlasts the daemon', async ({
  host,
  bot,
}) => {
  const { uid } = (await podOf(bot)).metadata;
  await host.crashAndRestart();
  expect([(await bot.screen.capture()).revision.backendGeneration, (await podOf(bot)).metadata.uid]).toEqual([1, uid]);
  expect(await failure(sh(bot, 'kill -KILL $PPID; sleep 300'))).toMatchObject(REPLACED);
  expect((await bot.computer.get()).lastLoss).toMatchObject({
    cause: 'exited',
    detail: expect.stringContaining('137'),
  });
  await expect.poll(() => host.containers()).toEqual([]);
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(2);
});

test('an idle Computer is never paused, and goes straight to hibernation', async ({ startHost }) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000, hibernateAfterMs: 6000 } });
  const bot = await host.open();
  expect(bot.opened.capabilities).not.toContain('pause');
  await sh(bot, 'echo kept >/workspace/file');
  const states = new Set();
  await expect.poll(async () => states.add(await stateOf(bot))).toContain('hibernated');
  expect([states.has('paused'), host.log.includes('idle step failed'), await host.containers()]).toEqual([
    false,
    false,
    [],
  ]);
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
});

test('a User moves from Docker and back, with files, logins and /workspace', async ({ startHost }) => {
  const host = await startHost({ providers: [{ id: 'docker', host: engineHost }, cluster.provider] });
  let bot = await host.open();
  await serveSite(bot);
  await browserOf(bot).signIn('ada');
  await sh(bot, 'for f in file ~/.profile /workspace/file; do echo docker >$f; done; ln -s file /workspace/link');

  for (const [providerId, seen] of [
    ['kubernetes', 'docker'],
    ['docker', 'docker kubernetes'],
  ]) {
    await host.client.computer.assign({ userId: 'user', providerId });
    expect(await failure(bot.screen.capture())).toMatchObject({ code: 'stale-assignment' });
    bot = await host.open();
    const files = await sh(
      bot,
      `for f in file ~/.profile /workspace/link; do xargs <$f; echo ${providerId} >>$f; done`,
    );
    expect(files.split('\n')).toEqual([seen, seen, seen]);
    await serveSite(bot);
    expect(await browserOf(bot).who()).toBe('ada');
    const [all, there] = [await host.leftovers(), await leftInCluster(host.instanceId)];
    expect(there).toEqual(providerId === 'kubernetes' ? all : { containers: [], volumes: [] });
  }
});

test('a move to a cluster that has no room leaves the User where they were', async ({ startHost }) => {
  const full = { ...cluster.provider, nodeSelector: { pool: 'none' }, scheduleTimeoutMs: 2000 };
  const host = await startHost({ providers: [{ id: 'docker', host: engineHost }, full] });
  const bot = await host.open();
  await sh(bot, 'touch /tmp/same');
  expect(await failure(bot.computer.assign({ providerId: 'kubernetes', force: true }))).toMatchObject({
    reason: 'unschedulable',
  });
  expect(await sh(bot, 'ls /tmp/same')).toBe('/tmp/same');
  expect(await leftInCluster(host.instanceId)).toEqual({ containers: [], volumes: [] });
});

test('two daemons share a bucket and a namespace, and one hands a User over to the other', async ({ startHost }) => {
  const config = { store: s3Config(), autoAssign: false };
  const first = await startHost(config);
  const second = await startHost(config, withKeyOf(first));
  await first.client.computer.assign({ userId: 'ada' });
  await second.client.computer.assign({ userId: 'bob' });
  const [ada, bob] = await Promise.all([first.open('bot', 'ada'), second.open('bot', 'bob')]);
  await sh(ada, 'echo durable >file; echo scratch >/workspace/file');

  const { checkpointId } = await ada.checkpoint.create();
  await ada.computer.destroy();
  await second.client.computer.assign({ userId: 'ada' });
  await second.client.checkpoint.restore({ userId: 'ada', checkpointId });
  expect(await sh(await second.open('bot', 'ada'), 'cat file /workspace/file')).toBe('durable\nscratch');
  expect(await first.leftovers()).toEqual({ containers: [], volumes: [] });
  expect((await bob.screen.capture()).revision.backendGeneration).toBe(1);
});

test('a Pod on a node that was cut off never writes to the store again', async ({ bot }) => {
  await sh(bot, 'echo before >file');
  await expect.poll(() => stored(bot, 'file')).toBe('before\n');
  const { metadata } = await podOf(bot);
  const volume = await read('pv', (await read('pvc', metadata.name)).spec.volumeName);
  const onVolume = join(volume.spec.local.path, 'home', bot.tenant.directory, 'file');
  await sh(bot, '(until [ -e /workspace/go ]; do sleep 0.05; done; echo after >file) >/dev/null 2>&1 &');
  const { failed } = await midCall(bot);

  const kubelet = (signal) =>
    onNode('bash', ['-c', `kill -${signal} $(<"$0")`, join(cluster.directory, 'kubelet.pid')]);
  await kubelet('STOP');
  try {
    await onNode('touch', [join(volume.spec.local.path, 'workspace/go')]);
    await expect.poll(() => readFileSync(onVolume, 'utf8')).toBe('after\n');
    expect(await failed).toMatchObject({ ...REPLACED, message: expect.stringContaining('Its node node was cut off.') });
    // No second Pod may get the claim while the first may be writing to it.
    expect(await failure(bot.screen.capture())).toMatchObject({ reason: 'node_unreachable', retryable: true });
    expect(await stored(bot, 'file')).toBe('before\n');
    const path = { root: { kind: 'bot-files' }, path: 'file' };
    const { generation } = await bot.workspace.stat(path);
    await bot.workspace.write({
      ...path,
      bytes: Buffer.from('newer\n'),
      expectedGenerationId: generation.generationId,
    });
  } finally {
    await kubelet('CONT');
    await kubectl(['wait', '--for=condition=Ready', 'node/node', '--timeout=60s']);
  }
  await expect.poll(() => sh(bot, 'cat file')).toBe('newer');
  expect(await stored(bot, 'file')).toBe('newer\n');
  expect((await podOf(bot)).metadata.uid).not.toBe(metadata.uid);
});
