// A real S3 server on loopback.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { ensureProgram } from './tools.js';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const VERSION = '4.18';
const BUCKET = 'computerd';
const START_MS_MAX = 180_000;

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export const installSeaweed = () => ensureProgram('weed', `seaweedfs=${VERSION}`);

/** Without a way to install SeaweedFS, its own container image runs on the host's loopback. */
function launch(flags, directory, credentials) {
  const env = { ...process.env, ...credentials, TMPDIR: directory };
  const options = { env, stdio: ['ignore', 'ignore', 'pipe'], cwd: directory };
  const weed = installSeaweed();
  if (weed) return { child: spawn(weed, [...flags, `-dir=${directory}`], options), signal: 'SIGKILL' };
  const variables = Object.keys(credentials).flatMap((name) => ['--env', name]);
  const run = ['run', '--rm', '--network=host', ...variables, `chrislusf/seaweedfs:${VERSION}`];
  return { child: spawn('docker', [...run, ...flags], options), signal: 'SIGTERM' };
}

/** Resolves once its bucket takes writes. */
export async function startSeaweed() {
  const directory = mkdtempSync(join(tmpdir(), 'computerd-s3-'));
  const credentials = { AWS_ACCESS_KEY_ID: 'computerd', AWS_SECRET_ACCESS_KEY: randomUUID() };
  const names = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(names.length);
  const flags = [
    ...['server', '-s3', '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false', '-s3.port.iceberg=0'],
    ...['-volume.max=100', '-master.volumeSizeLimitMB=4096'],
    ...['s3', 'filer'].map((part) => `-${part}.localSocket=${join(directory, part)}.sock`),
    ...names.map((name, index) => `-${name}=${ports[index]}`),
  ];
  const { child, signal } = launch(flags, directory, credentials);
  let log = '';
  child.stderr.on('data', (data) => {
    log = (log + data).slice(-4000);
  });
  const exited = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
  const stop = async () => {
    child.kill(signal);
    await exited;
    rmSync(directory, { recursive: true, force: true });
    // No flag moves these.
    for (const [index, name] of names.entries())
      rmSync(`/tmp/seaweedfs-${name.replace('.port.', '-')}-${ports[index]}.sock`, { force: true });
  };

  const server = { endpoint: `http://127.0.0.1:${ports[0]}`, bucket: BUCKET, credentials };
  const client = s3Client(server);
  for (const deadline = Date.now() + START_MS_MAX; ; await sleep(100)) {
    try {
      await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch(() => {});
      await client.send(new PutObjectCommand({ Bucket: BUCKET, Key: 'ready', Body: 'yes' }));
      return { server, stop };
    } catch (cause) {
      if (child.pid && child.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Error(`SeaweedFS did not start. Install \`weed\`, micromamba or Docker.\n${log}`, { cause });
    }
  }
}

export function s3Client({ endpoint, credentials }) {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = credentials;
  return new S3Client({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { accessKeyId, secretAccessKey },
  });
}
