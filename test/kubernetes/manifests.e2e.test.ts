import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { createClient } from '../../dist/src/client/index.js';
import { browserOf, serveSite } from '../support/browser.js';
import { sh, stored } from '../support/computer.js';
import { listen } from '../support/proxies.js';
import { s3Config } from '../support/s3.js';
import { cluster, kubectl, read } from './cluster.js';

const NODE_IP = '10.88.0.1';
const inDaemonSpace = (...args) => kubectl(['--namespace=computerd', ...args]);

/** The S3 server listens on the node's loopback, which Pods do not share. */
async function s3ForPods() {
  const { port } = new URL(inject('s3').endpoint);
  const server = createServer((socket) => {
    const upstream = connect(port, '127.0.0.1');
    socket.pipe(upstream).pipe(socket);
    socket.on('error', () => upstream.destroy());
    upstream.on('error', () => socket.destroy());
  });
  await listen(server, 0, NODE_IP);
  return s3Config(`http://${NODE_IP}:${server.address().port}`);
}

async function connectToDaemon() {
  await inDaemonSpace('rollout', 'status', 'statefulset/computerd', '--timeout=120s');
  const address = await inDaemonSpace('get', 'pod/computerd-0', '--output=jsonpath={.status.podIP}');
  const token = await inDaemonSpace('exec', 'computerd-0', '--', 'cat', '/var/lib/computerd/state/admin-token');
  const client = createClient({ url: `http://${address}:7420`, token });
  onTestFinished(() => client.close());
  return client;
}

test('from the shipped manifests a Bot gets a desktop, a stream and a browser, which outlast the daemon', async () => {
  // The changes that the manual asks for.
  const file = join(cluster.directory, 'shipped/config.json');
  const config = JSON.parse(readFileSync(file, 'utf8'));
  Object.assign(config.providers[0], { image: cluster.images.computer, unenforcedNetwork: true });
  config.store = await s3ForPods();
  const overlay = join(cluster.directory, 'overlay/kustomization.yaml');
  writeFileSync(overlay, JSON.stringify({ ...JSON.parse(readFileSync(overlay, 'utf8')), replicas: undefined }));
  const apply = (more) => {
    writeFileSync(file, JSON.stringify({ ...config, ...more }));
    return kubectl(['apply', '--kustomize', dirname(overlay)]);
  };
  const literals = Object.entries(inject('s3').credentials).map(([name, value]) => `--from-literal=${name}=${value}`);
  await inDaemonSpace('create', 'secret', 'generic', 'computerd-s3', ...literals);
  await apply({ misspelt: true });
  onTestFinished(
    () =>
      inDaemonSpace(
        'delete',
        'statefulset/computerd',
        'secret/computerd-s3',
        'secret/computerd-key',
        '--ignore-not-found',
        'pvc/state-computerd-0',
        '--cascade=foreground',
      ),
    120_000,
  );

  onTestFinished(async ({ task }) => {
    if (task.result.state !== 'fail') return;
    console.error(await kubectl(['get', 'pods,pvc,pv,nodes,events', '--all-namespaces']));
    console.error(await inDaemonSpace('logs', 'computerd-0'));
  });

  await expect.poll(() => inDaemonSpace('logs', 'computerd-0')).toContain('misspelt');
  const key = 'k'.repeat(64);
  await inDaemonSpace('create', 'secret', 'generic', 'computerd-key', `--from-literal=secret-key=${key}`);
  await apply();

  const tenant = { userId: 'ada', botId: 'writer' };
  let bot = await (await connectToDaemon()).open(tenant);
  expect(await bot.screen.capture()).toMatchObject({ width: 1280, height: 800 });
  const frames = bot.screen.watch({});
  expect((await frames.next()).value).toMatchObject({ key: true, width: 1280 });
  await serveSite(bot);
  await browserOf(bot).signIn('ada');
  expect((await frames.next()).value.rectangles.length).toBeGreaterThan(0);
  await frames.return();
  await sh(bot, 'echo kept >file');
  await expect.poll(() => stored(bot, 'file')).toBe('kept\n');

  expect(await inDaemonSpace('exec', 'computerd-0', '--', 'cat', '/var/lib/computerd/state/secret-key')).toBe(key);
  // The test cluster routes no Services, so this goes to the Service's endpoint, under its name.
  const endpoint = await inDaemonSpace('get', 'endpointslices', '--output=jsonpath={..addresses[0]}');
  const headers = { host: 'computerd.computerd.svc.cluster.local:7420' };
  const [answer] = await once(
    request(`http://${endpoint}:7420/v1/computer.list`, { method: 'POST', headers }).end(),
    'response',
  );
  expect(answer.resume().statusCode).toBe(401);

  // kubectl's own wait can miss the deletion of a Pod that comes back under the same name.
  const uidOf = () => inDaemonSpace('get', 'pod/computerd-0', '--output=jsonpath={.metadata.uid}');
  const oldUid = await uidOf();
  await inDaemonSpace('delete', 'pod/computerd-0', '--wait=false');
  await expect.poll(uidOf).not.toBe(oldUid);
  await expect
    .poll(() => inDaemonSpace('wait', '--for=condition=Ready', 'pod/computerd-0', '--timeout=1s'))
    .toContain('met');
  bot = await (await connectToDaemon()).open(tenant);
  expect([bot.opened.backendGeneration, await browserOf(bot).who()]).toEqual([1, 'ada']);
  expect(await inDaemonSpace('exec', 'computerd-0', '--', 'computerd', 'ls')).toMatch(/ada +running/);
  await bot.computer.destroy({ purge: true });
  expect((await read('pods')).items).toEqual([]);
});
