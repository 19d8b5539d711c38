// Times the Workspace beside `rclone sync` with its default flags, on the same files and the same S3 server.
// rclone runs on the host, straight on the disk. Our side is in a Computer, and includes the way through the engine.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { sh } from '../support/computer.js';
import { withoutAws } from '../support/environment.js';
import { Host } from '../support/host.js';
import { startSeaweed } from '../support/seaweed.js';
import { ensureProgram } from '../support/tools.js';
import { median, timed } from './timing.mjs';
import { DIGEST, MAKE } from './trees.mjs';

const CHANGES = { ours: 15, rclone: 3 };

/** Longer than a file rests between two versions. */
const REST_MS = 500;

const ROOTS = [
  { name: '2,000 files of 2 kB', count: 2000, bytes: 2000 },
  { name: '20,000 files of 2 kB', count: 20_000, bytes: 2000 },
  { name: 'one file of 1 GiB', count: 1, bytes: 2 ** 30 },
];

const run = promisify(execFile);
const memoryOf = (host, field) =>
  1024 * new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${host.process.pid}/status`))[1];

async function withRclone({ count, bytes }, server, directory) {
  const rclone = ensureProgram('rclone', 'rclone');
  assert(rclone, 'Install rclone or micromamba.');
  const remote = `:s3,provider=SeaweedFS,env_auth,endpoint='${server.endpoint}':${server.bucket}/rclone-${count}`;
  const env = { ...withoutAws(), ...server.credentials, RCLONE_CONFIG: '/dev/null' };
  const sync = (from, to) => timed(() => run(rclone, ['sync', from, to], { env }));
  const [source, copy] = ['source', 'copy'].map((name) => join(directory, name));
  const inSource = (command) => run('sh', ['-c', command], { cwd: source });
  mkdirSync(source);
  await run(process.execPath, ['-e', MAKE, count, bytes], { cwd: source });
  const digest = (await inSource(DIGEST)).stdout.trim();

  const push = await sync(source, remote);
  const restore = await sync(remote, copy);
  assert.equal((await run('sh', ['-c', DIGEST], { cwd: copy })).stdout.trim(), digest, "rclone's copy differs");
  const changes = [];
  for (let round = 0; count > 1 && round < CHANGES.rclone; round++) {
    await inSource(`echo ${round} >files/0/0`);
    changes.push(await sync(source, remote));
  }
  for (const path of [source, copy]) rmSync(path, { recursive: true });
  return { push, restore, change: median(changes), digest };
}

/** The floor under a large file: `cat` on an exec stream of its own, with no hash, no store and no flush. */
async function throughBareStream(host) {
  const container = await host.container();
  const exec = async (command) =>
    (await container.exec({ Cmd: ['sh', '-c', command], AttachStdin: true, AttachStdout: true })).start({
      hijack: true,
      stdin: true,
    });
  const out = await timed(async () => once((await exec('cat ~/old/files/0/0')).resume(), 'end'));
  const into = await timed(async () => {
    const socket = (await exec('head -c 1G >~/bare')).resume();
    const [ended, chunk] = [once(socket, 'end'), Buffer.alloc(2 ** 20)];
    for (let sent = 0; sent < 1024; sent++) if (!socket.write(chunk)) await once(socket, 'drain');
    await ended;
  });
  return { out, into };
}

async function withComputerd({ count, bytes }, server, digest) {
  const store = { type: 's3', endpoint: server.endpoint, bucket: server.bucket, prefix: `computerd-${count}` };
  const host = await new Host(server.credentials).start({ logLevel: 'info', store });
  try {
    const bot = await host.open();
    const inside = (command, env) => sh(bot, command, { env, timeoutMs: 600_000 });
    await inside(`cd; node -e "$MAKE" ${count} ${bytes}`, { MAKE });
    const before = memoryOf(host, 'VmRSS');
    const push = await timed(async () => {
      await inside('mv ~/files .');
      assert.equal((await bot.sync.reconcile()).status, 'ok');
    });
    const stored = await bot.workspace.roots();
    assert.deepEqual([stored.roots[0].files, stored.usedBytes], [count, count * bytes]);
    const restore = await timed(async () => {
      await inside('root=$PWD; cd; mv $root old; mkdir -p $root');
      assert.equal((await bot.sync.reconcile()).pulled, count);
    });
    const grownBytes = memoryOf(host, 'VmHWM') - before;
    assert.equal(await inside(DIGEST), digest, 'our copy differs');

    const stream = count === 1 ? await throughBareStream(host) : undefined;

    const changes = [];
    const events = host.client.events.watch({ userId: bot.userId });
    await events.next();
    for (let round = 0; count > 1 && round < CHANGES.ours; round++) {
      await sleep(REST_MS);
      changes.push(
        await timed(async () => {
          await inside(`echo ${round} >files/0/0`);
          assert.equal((await events.next()).value.entries[0].path, 'files/0/0');
        }),
      );
      const read = await bot.workspace.read({ root: { kind: 'bot-files' }, path: 'files/0/0' });
      assert.equal(Buffer.from(read.bytes).toString(), `${round}\n`);
    }
    await events.return();
    return { push, restore, change: median(changes), grownBytes, stream };
  } finally {
    await host.dispose();
  }
}

export async function measureSync(_, { only = '' }) {
  const { server, stop } = await startSeaweed();
  const directory = mkdtempSync(join(tmpdir(), 'computerd-bench-'));

  try {
    const rows = [];
    for (const root of ROOTS.filter(({ name }) => new RegExp(only, 'i').test(name))) {
      const { digest, ...rclone } = await withRclone(root, server, directory);
      const { grownBytes, stream, ...ours } = await withComputerd(root, server, digest);
      rows.push({ name: root.name, ours, rclone, grownBytes, stream });
    }
    return rows;
  } finally {
    rmSync(directory, { recursive: true, force: true });
    await stop();
  }
}

export function printSync(rows) {
  const steps = { push: 'first push', restore: 'restore', change: 'one changed file' };
  const table = rows.flatMap(({ name, ours, rclone }) =>
    Object.entries(steps)
      .filter(([step]) => ours[step])
      .map(([step, label]) => [
        `${name}: ${label}`,
        {
          computerd: Math.round(ours[step]),
          rclone: Math.round(rclone[step]),
          'times faster': +(rclone[step] / ours[step]).toFixed(2),
        },
      ]),
  );
  console.log('Sync with one S3 server, in ms');
  console.table(Object.fromEntries(table));
  const [few, many] = rows.map(({ ours }) => ours.change).filter(Boolean);
  if (many) console.log(`One changed file costs ${(many / few).toFixed(2)} times as much among ten times the files.`);
  const { grownBytes, stream } = rows.at(-1);
  console.log(`The daemon grew by ${Math.round(grownBytes / 1e6)} MB for the large file.`);
  console.log(
    `A bare exec stream takes ${Math.round(stream.out)} ms to carry it out, and ${Math.round(stream.into)} ms to bring it back.`,
  );
}
