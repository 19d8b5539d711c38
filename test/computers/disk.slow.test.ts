import { expect } from 'vitest';
import { sh, stateOf, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { FULL, openSmall, refusalOf, write } from './small-disk.js';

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
