// The real engine behind a TCP port, so that the daemon does not read its disk directly.
import { expect } from 'vitest';
import { defaultImage, guestBundle } from '../../dist/daemon/setup/assets.js';
import { DockerProvider } from '../../dist/src/providers/docker/docker-provider.js';
import { freeBytesAt } from '../../dist/src/state/free-space.js';
import { sh } from '../support/computer.js';
import { docker, engineHost } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { engineOnPort } from '../support/proxies.js';

const MiB = 2 ** 20;
const gaugesOf = (instanceId) => () =>
  docker.listContainers({ all: true, filters: { name: [`${instanceId}-far-gauge`] } });

test("a remote engine's free space follows its disk, also after a cut connection", async ({ host, bot }) => {
  const engine = await engineOnPort(engineHost);
  const provider = new DockerProvider({
    id: 'far',
    host: engine.host,
    instanceId: host.instanceId,
    guestBundle: guestBundle(),
  });
  const { DockerRootDir } = await docker.info();
  const read = () => provider.freeBytes(defaultImage()).catch(() => undefined);
  const errorBytes = async () => Math.abs((await read()) - (await freeBytesAt(DockerRootDir)));
  await expect.poll(errorBytes).toBeLessThan(32 * MiB);
  await sh(bot, 'fallocate -l 512M /tmp/large');
  await expect.poll(errorBytes).toBeLessThan(32 * MiB);

  engine.cut();
  await expect.poll(gaugesOf(host.instanceId)).toEqual([]);
  await sh(bot, 'rm /tmp/large');
  await expect.poll(errorBytes).toBeLessThan(32 * MiB);
});

test("the daemon watches a remote engine's disk while a Computer runs there, and leaves nothing", async ({
  startHost,
}) => {
  const host = await startHost({ providers: [{ id: 'far', host: (await engineOnPort(engineHost)).host }] });
  const gauges = gaugesOf(host.instanceId);
  const bot = await host.open();
  await expect.poll(gauges).toMatchObject([{ State: 'running' }]);
  const [{ Mounts }] = await gauges();
  await bot.computer.destroy();
  await expect.poll(gauges).toEqual([]);
  await expect(docker.getVolume(Mounts[0].Name).inspect()).rejects.toThrow('no such volume');
});
