// The real engine, behind a proxy that makes it answer as another would.
import { expect } from 'vitest';
import { Engine } from '../../dist/src/providers/docker/engine.js';
import { Images } from '../../dist/src/providers/docker/images.js';
import { sh } from '../support/computer.js';
import { engineHost, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { editedEngine } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';

const edited = (edits) => editedEngine(engineHost, `${scratchDirectory()}/engine.sock`, edits);

test.for([
  ['memory', 'MemoryLimit'],
  ['pids', 'PidsLimit'],
  ['cpu', 'CpuCfsQuota'],
])(
  'without the %s controller no Computer starts, until the operator accepts that',
  async ([controller, field], { startHost }) => {
    const provider = {
      id: 'edited',
      host: await edited({
        onJson: (info) => ({ ...info, [field]: false }),
        onCreate({ HostConfig }) {
          if (controller === 'cpu' && HostConfig.NanoCpus > 0)
            throw new Error(
              'NanoCPUs can not be set, as your kernel does not support CPU CFS scheduler or the cgroup is not mounted',
            );
        },
      }),
    };
    const host = await startHost({ providers: [provider] });
    const cause = {
      message: expect.stringContaining(`a Computer's ${controller},`),
      hint: expect.stringContaining(`["${controller}"]`),
    };
    expect(await failure(host.open())).toMatchObject({ reason: 'limits_unavailable', ...cause });
    expect(await host.health()).toMatchObject({ status: 503, warnings: [{ name: 'limits-unavailable', ...cause }] });
    expect(await host.cli(['doctor'])).toMatchObject({ code: 1, stdout: cause.message });
    expect(await host.containers()).toEqual([]);

    await host.stop();
    await host.start({ providers: [{ ...provider, unlimited: [controller] }] });
    const bot = await host.open();
    expect(await sh(bot, 'echo up')).toBe('up');
    await bot.computer.destroy();
  },
);

test('a build fails on an engine that no longer sends the deprecated fields', async () => {
  const host = await edited({ onJson: ({ error: _, progress: __, ...rest }) => rest });
  const body = Buffer.from(`FROM ${await minimalImage()}\nRUN exit 7\n`);
  const building = new Images(new Engine({ host })).build(
    'computerd-test-failing',
    [{ name: 'Dockerfile', mode: 0o644, body }],
    {},
  );
  expect((await failure(building)).message).toContain('non-zero code: 7');
});
