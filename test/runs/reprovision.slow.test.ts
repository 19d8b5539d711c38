import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { APP, LIBRARY, openWith, originsImage } from '../support/repositories.js';
import { holdReprovision } from '../support/reprovision.js';

const ONE_BACKEND = { containers: { length: 1 }, volumes: { length: 2 } };

test('neither a forced stop nor a daemon that is stopping waits for a reprovision', async ({ host, bot }) => {
  await sh(bot, 'echo kept >/workspace/file');
  const { outcome } = await holdReprovision(host, bot, 'forced');
  await bot.computer.hibernate({ force: true });
  expect(await outcome).toMatchObject({ code: 'aborted' });

  await sh(bot, 'true');
  await holdReprovision(host, bot, 'stopped');
  expect(await host.stop()).toBe(0);
  expect(await leftovers(host.instanceId)).toMatchObject(ONE_BACKEND);
  await host.start();
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
});

test("a checkout is not left on another repository's branch of the same name", async ({ host }) => {
  const bot = await openWith(host, { repositories: [{ url: APP, ref: 'first' }] });
  const move = async (repository) =>
    bot.computer.reprovision({ configuration: { image: await originsImage(), repositories: [repository] } });
  expect(await failure(move({ url: LIBRARY, name: 'app', ref: 'main' }))).toMatchObject({ reason: 'checkout_failed' });
  await move({ url: APP });
  expect(await sh(bot, 'cat version')).toBe('main');
});
