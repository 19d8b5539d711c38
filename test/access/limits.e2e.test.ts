import { expect } from 'vitest';
import { sh, stored, work } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { filesOf } from '../support/workspace.js';

const ids = { userId: 'user', botId: 'bot' };
const exceeded = (reason) => ({ code: 'limit-exceeded', reason });
const tokenFor = async (host, wish = host.ids) => (await host.client.token.create(wish)).token;

test("a User's calls, streams and connections are bounded, and leave room for others and for a human", async ({
  startHost,
}) => {
  const host = await startHost({
    limits: { callsPerUser: 2, streamsPerUser: 1, connectionsPerUser: 1, connections: 4 },
  });
  const token = await tokenFor(host);
  const bot = await host.connect({ token }).open(ids);
  const stream = bot.screen.watch();
  await stream.next();
  expect(await failure(bot.screen.watch().next())).toMatchObject(exceeded('streams_per_user'));
  const sleepers = [1, 2].map(() => failure(sh(bot, 'sleep 300')));
  expect(await failure(bot.computer.get())).toMatchObject({ ...exceeded('calls_per_user'), retryable: true });
  expect(await failure(host.connect({ token }).computer.get(ids))).toMatchObject(exceeded('connections_per_user'));
  expect((await host.post('computer.get', ids, { token })).status).toBe(429);

  await work(await host.open('bot', 'other'));
  const { id: leaseId } = await host.client.control.acquire({ ...ids, ownerId: 'ada', holder: 'human' });
  await Promise.all(sleepers);
  await host.client.control.release({ ...ids, leaseId });
  await bot.screen.watch().next();
  await work(bot);

  for (const client of [host.connect(), host.connect()]) await client.daemon.status();
  expect(await failure(host.connect().daemon.status())).toMatchObject(exceeded('connections'));
  expect((await host.health()).status).toBe(200);
});

test('a message that is too deep or has too many values fails its own call', async ({ host, bot }) => {
  const deep = `{"userId":${'['.repeat(40)}${']'.repeat(40)}}`;
  const rich = `{"userId":[${'0,'.repeat(300_000)}0]}`;
  for (const body of [deep, rich]) expect((await host.post('computer.get', {}, { body })).status).toBe(429);
  expect(await failure(bot.exec.run({ executable: 'true', args: Array(300_000).fill('') }))).toMatchObject({
    code: 'limit-exceeded',
  });
  const text = '\\",[{'.repeat(200_000);
  await bot.file.write({ path: 'file', text });
  expect(await sh(bot, 'wc -c <file')).toBe(`${text.length}`);
});

test('a Computer past its disk takes no more files, and is stopped from growing until some are deleted', async ({
  host,
}) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 64 } } });
  const bot = await host.open();
  const command = 'for n in $(seq 300); do head -c 4M /dev/zero >/workspace/$n; sleep 0.1; done';
  expect(await bot.exec.run({ command })).toMatchObject({ signal: 'SIGKILL', killedFor: 'disk' });
  for (const call of [
    bot.file.write({ path: 'file', text: 'x' }),
    bot.process.launch({ processId: 'p', command: 'true' }),
  ].map(failure))
    expect(await call).toMatchObject({ ...exceeded('disk_full'), message: expect.stringContaining('64 MiB') });
  await bot.computer.hibernate();
  expect(await failure(bot.file.write({ path: 'file', text: 'x' }))).toMatchObject(exceeded('disk_full'));
  await sh(bot, 'rm /workspace/*');
  await bot.file.write({ path: 'file', text: 'x' });
});

test('space that is allocated at once counts at the next write', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 4096 } } });
  const bot = await host.open();
  await bot.file.write({ path: 'file', text: 'x' });
  await sh(bot, 'fallocate --length 5G /workspace/large');
  expect(await failure(bot.file.write({ path: 'file', text: 'y' }))).toMatchObject(exceeded('disk_full'));
});

test('with only the reserve free, files are refused and writers stopped, but files can still be deleted', async ({
  startHost,
}) => {
  const host = await startHost();
  const [bot, files] = [await host.open(), filesOf(host.client)];
  await files.put('old', 'text');
  await host.stop();
  await host.start({ limits: { diskReserveMiB: 2 ** 30 } });
  expect([(await host.health()).status, await host.warnings()]).toEqual([503, ['disk-low']]);
  expect(await failure(files.write({ path: 'new', text: 'x' }))).toMatchObject(exceeded('disk_full'));
  const command = 'for n in $(seq 300); do head -c 4M /dev/zero >/tmp/$n; sleep 0.1; done';
  expect(await bot.exec.run({ command })).toMatchObject({ killedFor: 'disk' });
  await files.delete({ path: 'old' });
  expect([await stored(bot, 'old'), await stored(bot, 'new')]).toEqual(['not-found', 'not-found']);
  await bot.computer.hibernate();
});
