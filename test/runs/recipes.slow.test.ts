import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { docker, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';

const assign = (host, configuration, userId = host.userId) => host.client.computer.assign({ userId, configuration });

test('packages are built into one image, whatever their order', { timeout: 300_000 }, async ({ host }) => {
  const image = await minimalImage();
  await assign(host, { image, packages: ['hello', 'bc'] });
  await assign(host, { image, packages: ['bc', 'hello'] }, 'other');
  const bots = await Promise.all([host.open(), host.open('bot', 'other')]);
  for (const bot of bots) expect(await sh(bot, 'hello; id -u')).toBe('Hello, world!\n1000');
  const built = await Promise.all(
    [host.userId, 'other'].map(async (userId) => (await (await host.container(userId)).inspect()).Config.Image),
  );
  expect(built[0]).toBe(built[1]);

  const refused = await failure(
    bots[0].computer.reprovision({ configuration: { image, packages: ['no-such-package'] } }),
  );
  expect(refused).toMatchObject({ reason: 'packages_failed', message: expect.stringContaining('no-such-package') });
  expect(await sh(bots[0], 'echo 6*7 | bc')).toBe('42');
  for (const bot of bots) await bot.computer.destroy();
  await docker.getImage(built[0]).remove();
});
