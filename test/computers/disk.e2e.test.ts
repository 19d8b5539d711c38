import { expect } from 'vitest';
import { sh, stateOf, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

const FULL = { code: 'limit-exceeded', reason: 'disk_full' };

async function openSmall(host) {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 64 } } });
  return host.open();
}

const write = (bot) => bot.file.write({ path: '/tmp/file', text: 'x' });
const refusalOf = (bot) => () =>
  write(bot).then(
    () => 'written',
    (error) => error,
  );

test('a Computer that has overshot its disk does not do so anew with each command', async ({ host }) => {
  const bot = await openSmall(host);
  await bot.exec.run({ command: 'head -c 100M /dev/zero >/workspace/first' });
  for (let count = 0; count < 5; count++)
    expect(await bot.exec.run({ command: `head -c 10M /dev/zero >/workspace/${count}` })).toMatchObject({
      killedFor: 'disk',
    });
  expect(await sh(bot, 'cat /workspace/[0-4] | wc -c')).toBe('0');
  await sh(bot, 'rm /workspace/*');
  expect(await sh(bot, 'echo room >/workspace/file; cat /workspace/file')).toBe('room');
});

test.for([
  [
    'in a directory that cannot be read',
    'mkdir -m 300 /workspace/hidden; head -c 100M /dev/zero >/workspace/hidden/file',
    'rm /workspace/hidden/file',
  ],
  [
    'deleted but still open',
    'exec 3>/tmp/hidden; rm /tmp/hidden; head -c 100M /dev/zero >&3; sleep 300 &',
    'pkill -x sleep || true',
  ],
])('files that are %s are found from outside', async ([, hide, free], { host }) => {
  const bot = await openSmall(host);
  await bot.exec.run({ command: hide });
  await expect.poll(refusalOf(bot)).toMatchObject(FULL);
  await sh(bot, free);
  await expect.poll(refusalOf(bot)).toBe('written');
});

test('a Computer that gets round its guest is stopped, and the second time stays so until it has room', async ({
  host,
}) => {
  const bot = await openSmall(host);
  const grow = (name) => `mkdir -p -m 300 /workspace/hidden; head -c 100M /dev/zero >/workspace/hidden/${name}`;
  // No limit of the guest's holds for what the engine starts.
  await host.besideGuest(['bash', '-c', grow(0)]);
  await expect.poll(refusalOf(bot)).toMatchObject(FULL);
  for (const round of [1, 2]) {
    expect(text((await bot.exec.run({ command: 'echo up' })).stdout)).toBe('up\n');
    await host.besideGuest(['bash', '-c', grow(round)]);
    await expect.poll(() => bot.computer.get()).toMatchObject({ state: 'lost', lastLoss: { cause: 'disk-full' } });
    await expect.poll(() => host.containers()).toEqual([]);
  }
  expect(await failure(sh(bot, 'true'))).toMatchObject({ ...FULL, hint: expect.stringContaining('diskMiB') });
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 1024 } } });
  await write(await host.open());
});

test('a sparse file counts as what it takes', async ({ host }) => {
  const bot = await openSmall(host);
  await sh(bot, 'truncate -s 1G /tmp/sparse /workspace/sparse');
  await host.besideGuest(['bash', '-c', 'mkdir -m 300 /tmp/hidden; head -c 100M /dev/zero >/tmp/hidden/file']);
  await expect.poll(refusalOf(bot)).toMatchObject(FULL);
  await sh(bot, 'rm /tmp/hidden/file');
  await expect.poll(refusalOf(bot)).toBe('written');
});

test('on a host that is low on disk, a Bot that tries again after a stop can still delete', async ({ startHost }) => {
  const host = await startHost({ limits: { diskReserveMiB: 2 ** 30 }, computer: { resources: { diskMiB: 1024 } } });
  const bot = await host.open();
  const grow = (name) => `head -c 70M /dev/zero >/workspace/${name}`;
  let count = 0;
  const growAndLook = async () => {
    if ((await stateOf(bot)) === 'running') await host.besideGuest(['bash', '-c', grow(count++)]).catch(() => {});
    return stateOf(bot);
  };
  await expect.poll(growAndLook, { interval: 2000 }).not.toBe('running');
  expect(await bot.exec.run({ command: grow('again') })).toMatchObject({ killedFor: 'disk' });
  expect(await sh(bot, 'rm /workspace/*; echo deleted')).toBe('deleted');
});

test('space that is taken faster than it could be written is found at once', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 6 * 1024 } } });
  const bot = await host.open();
  await sh(bot, 'mkdir -m 300 /workspace/hidden; fallocate -l 7G /workspace/hidden/file');
  await expect.poll(refusalOf(bot)).toMatchObject(FULL);
});
