import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { FULL, openSmall, refusalOf } from './small-disk.js';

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
  ['in a system directory', 'head -c 100M /dev/zero >/usr/lib/large', 'rm /usr/lib/large'],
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

test('space that is taken faster than it could be written is found at once', async ({ host }) => {
  await host.client.computer.assign({ userId: host.userId, configuration: { resources: { diskMiB: 6 * 1024 } } });
  const bot = await host.open();
  await sh(bot, 'mkdir -m 300 /workspace/hidden; fallocate -l 7G /workspace/hidden/file');
  await expect.poll(refusalOf(bot)).toMatchObject(FULL);
});
