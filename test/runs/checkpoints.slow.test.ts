import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { s3Config } from '../support/s3.js';
import { withKeyOf } from '../support/workspace.js';

const cwd = '/workspace';

test('a new host restores a checkpoint from S3, and no other User can', async ({ startHost }) => {
  const config = { store: s3Config() };
  const old = await startHost(config);
  const bot = await old.open();
  await sh(bot, 'echo carried >file', { cwd });
  const { checkpointId } = await bot.checkpoint.create();
  await old.stop();

  const host = await startHost(config, withKeyOf(old));
  expect(await failure(host.client.checkpoint.restore({ userId: 'other', checkpointId }))).toMatchObject({
    code: 'not-found',
  });
  await host.client.checkpoint.restore({ userId: 'user', checkpointId });
  expect(await sh(await host.open(), 'cat file', { cwd })).toBe('carried');
});
