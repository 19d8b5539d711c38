// Crashes, a store that fails, and a second daemon, all on a real S3 server.
import { rmSync } from 'node:fs';
import { expect, inject, vi } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { Host } from '../support/host.js';
import { s3Config, s3Proxy } from '../support/s3.js';
import { filesOf, LISTING, UNWATCHED, withKeyOf } from '../support/workspace.js';

test('a second daemon with only the bucket and the key brings every root back, and the generations rise', async ({
  startHost,
}) => {
  const store = s3Config();
  const first = await startHost({ store });
  const { token } = await first.client.token.create({ scopes: ['memory'] });
  const roots = [
    ...['bot-files', 'user-files', 'bot-instructions', 'user-instructions', 'bot-memory', 'user-memory'].map(
      (kind) => ({ kind }),
    ),
    { kind: 'project-memory', projectId: 'Project X' },
    { kind: 'package-declared', packageId: 'tools', rootId: 'data' },
    { kind: 'bot-files', botId: 'never opened' },
  ];
  const bot = await first.open();
  for (const root of roots) await filesOf(first.connect({ token }), { root }).put('d/file', JSON.stringify(root));
  await sh(bot, 'head -c 20M /dev/urandom >large; mkdir empty; ln -s large link; cp /bin/true ~/shared/tool');
  await bot.computer.rebind();
  const everything = `cd; for top in agent-data bots shared; do (cd $top; ${LISTING}); done`;
  const before = await sh(bot, everything);
  expect(before.match(/\/d\/file f /g)).toHaveLength(roots.length);
  expect(before).toContain('./projects/project-x/memory/d/file f 444');
  const history = await filesOf(first.client).history({ path: 'large' });
  await first.stop();

  const second = await startHost({ store }, withKeyOf(first));
  expect(await filesOf(second.client).history({ path: 'large' })).toEqual(history);
  const moved = await second.open();
  expect(moved.opened).toMatchObject({
    assignment: { generation: 1 },
    backendGeneration: 3,
    sync: { status: 'ok', pulled: 12 },
  });
  await moved.sync.reconcile();
  expect(await sh(moved, everything)).toBe(before);
  expect((await second.client.computer.assign({ userId: 'user' })).generation).toBe(2);
});

test('a second daemon refuses a User while their owner lives, and gets them once it has been silent', async ({
  startHost,
}) => {
  const proxy = await s3Proxy();
  const first = await startHost({ store: proxy.config, ownerSilenceMs: 4000 });
  const bot = await first.open();
  await sh(bot, 'echo kept >file');
  await bot.sync.reconcile();
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'helper', holder: 'human' });
  const second = await startHost(first.config, withKeyOf(first));
  const ids = { userId: 'user', botId: 'bot' };
  const refusals = () =>
    [
      second.client.screen.capture(ids),
      second.client.control.acquire({ ...ids, ownerId: 'other', holder: 'human' }),
      second.client.computer.destroy({ ...ids, purge: true }),
      filesOf(second.client).write({ path: 'file', text: 'late' }),
    ].map(failure);
  const elsewhere = { code: 'conflict', reason: 'owned_elsewhere', address: first.url };
  expect(await Promise.all(refusals())).toMatchObject(Array(4).fill(elsewhere));
  // The owner's heartbeat outlasts the silence, and a restart.
  await first.crashAndRestart();
  await sh(bot, 'true', { leaseId });
  // Four beats fit into the silence.
  const isBeat = ({ method, url }) => method === 'PUT' && url.includes('/daemons/');
  await proxy.inject(isBeat, (forward) => forward(), 6);
  expect(await Promise.all(refusals())).toMatchObject(Array(4).fill(elsewhere));
  expect([await second.containers(), await filesOf(second.client).text('file')]).toEqual([[], 'kept\n']);

  await first.stop('SIGKILL');
  expect(await sh(await vi.waitFor(() => second.open(), { timeout: 30_000, interval: 200 }), 'cat file')).toBe('kept');
});

test('a push whose reply never comes is adopted, and a write whose reply is dropped is stored once', async ({
  startHost,
}) => {
  const proxy = await s3Proxy();
  const host = await startHost({ ...UNWATCHED, store: proxy.config });
  const [bot, files] = [await host.open(), filesOf(host.client)];
  const isEntry = ({ method, url }) => method === 'PUT' && url.includes('/entries/');
  const dropped = proxy.inject(isEntry, (forward) => forward().then(() => null));
  await files.put('written', 'once', { expectedGenerationId: null });
  await dropped;

  await sh(bot, 'echo once >pushed');
  let isDown = false;
  proxy.intercept = async (seen, forward) => {
    const answer = isDown ? null : await forward();
    isDown ||= isEntry(seen);
    return isDown ? null : answer;
  };
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'unavailable', pushed: 0 });
  proxy.heal();
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', pushed: 0, adopted: 1 });
  for (const path of ['written', 'pushed']) expect((await files.history({ path })).entries).toHaveLength(1);
});

test.for([
  ['ignores conditions', 'ignores conditional writes'],
  ['refuses the keys', 'AWS_SECRET_ACCESS_KEY'],
])('a store that %s is refused at start-up', async ([fault, message], { onTestFinished }) => {
  const env = inject('s3').credentials;
  const proxy = await s3Proxy();
  // The condition is signed and so cannot be taken out, but an ignored one is answered just like this.
  const ignoring = async (forward) => ({ ...(await forward()), status: 200, body: Buffer.alloc(0) });
  if (fault === 'ignores conditions') proxy.inject(({ headers }) => headers['if-none-match'], ignoring, Infinity);
  const host = new Host(fault === 'refuses the keys' ? { ...env, AWS_SECRET_ACCESS_KEY: 'wrong' } : env);
  onTestFinished(() => rmSync(host.directory, { recursive: true }));
  await expect(host.start({ store: proxy.config })).rejects.toThrow(message);
});
