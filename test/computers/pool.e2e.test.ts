// @module-tag own-daemon
import { cpSync, rmSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh, stored } from '../support/computer.js';
import { docker, minimalImage } from '../support/engine.js';
import { test } from '../support/fixtures.js';

const POOL = { computer: { pool: undefined } };
const NOTHING = { containers: [], volumes: [] };

const containerOf = async (bot) => (await bot.computer.get()).containerId;

/** Resolves to the id of the one container that is no User's. */
async function spareOf(host) {
  await expect.poll(async () => (await host.metrics())['pool{state="ready"}'], { timeout: 60_000 }).toBe(1);
  const used = (await host.client.computer.list()).computers.map(({ containerId }) => containerId);
  const spares = (await host.containers()).filter((id) => !used.includes(id));
  expect(spares).toHaveLength(1);
  return spares[0];
}

const pidsOf = async (id, name) =>
  (await docker.getContainer(id).top({ ps_args: '-o pid,comm' })).Processes.filter((row) => row[1] === name).map(
    ([pid]) => pid,
  );

test('by default a new User gets a container whose desktop is up, and nobody gets it after them', async ({
  startHost,
}) => {
  const host = await startHost(POOL);
  const spare = await spareOf(host);
  const servers = await pidsOf(spare, 'Xvfb');
  expect(servers).toHaveLength(1);
  const bot = await host.open();
  await bot.screen.capture();
  expect([await containerOf(bot), await pidsOf(spare, 'Xvfb')]).toEqual([spare, servers]);
  // What the panel starts belongs to the Bot, also once the panel has been started again.
  const directory = await sh(bot, 'pwd');
  const panelIsIn = () => sh(bot, 'readlink /proc/$(pgrep -x tint2)/cwd || true');
  expect(await panelIsIn()).toBe(directory);
  await sh(
    bot,
    'pkill -KILL -x tint2; while [ -e /proc/$(pgrep -x tint2 || echo none) ]; do sleep 0.01; done; echo mine >file',
  );
  await expect.poll(panelIsIn).toBe(directory);
  await expect.poll(() => stored(bot, 'file')).toBe('mine\n');
  expect((await host.client.usage.get()).users[0].cpuMs).toBeGreaterThan(0);
  // A spare has readied its system before it had a User.
  await sh(bot, 'echo kept | sudo tee /etc/mine /usr/local/mine');
  await bot.computer.rebind();
  expect(await sh(bot, 'cat /etc/mine /usr/local/mine')).toBe('kept\nkept');

  await bot.computer.destroy({ purge: true });
  const next = await spareOf(host);
  expect(next).not.toBe(spare);
  expect(await sh(await host.open('bot', 'other'), 'ls ~/bots/*/file 2>/dev/null || true')).toBe('');
});

test('a recipe gets a spare only if that is what it would get anyway', async ({ startHost }) => {
  const host = await startHost(POOL);
  const spare = await spareOf(host);
  const openWith = async (userId, configuration) => {
    await host.client.computer.assign({ userId, configuration });
    return host.open('bot', userId);
  };
  expect(await containerOf(await openWith('offline', { network: 'none' }))).not.toBe(spare);
  expect(await containerOf(await openWith('small', { resources: { memoryMiB: 1024 } }))).not.toBe(spare);
  expect(await containerOf(await openWith('set-up', { setup: 'true' }))).not.toBe(spare);
  const bot = await openWith('abroad', { timezone: 'Asia/Tokyo', display: { width: 800, height: 600 } });
  expect(await bot.screen.capture()).toMatchObject({ width: 800 });
  expect(await containerOf(bot)).toBe(spare);
  expect(await sh(bot, 'pgrep -cx Xvfb; grep -z ^TZ= /proc/$(pgrep -x tint2)/environ | tr -d "\\0"')).toBe(
    '1\nTZ=Asia/Tokyo',
  );
});

test('a spare that has died, or is of an older image, is replaced', async ({ startHost }) => {
  const tag = `pool-${process.pid}`;
  const image = `computerd-test:${tag}`;
  await docker.getImage(defaultImage()).tag({ repo: 'computerd-test', tag });
  onTestFinished(() => docker.getImage(image).remove({ force: true }));
  const host = await startHost({ computer: { pool: 1, image } });
  const dead = await spareOf(host);
  await docker.getContainer(dead).kill();
  await expect.poll(() => host.containers()).not.toContain(dead);
  const old = await spareOf(host);

  await docker.getImage(await minimalImage()).tag({ repo: 'computerd-test', tag });
  const bot = await host.open();
  expect(await sh(bot, 'command -v git || echo none')).toBe('none');
  expect(await host.containers()).not.toContain(old);
  await spareOf(host);
});

test('a spare gives way under the cap, and no Computer is hibernated for it', async ({ startHost }) => {
  const host = await startHost({ computer: { pool: 1, runningMax: 2 } });
  await spareOf(host);
  const first = await host.open('bot', 'first');
  await spareOf(host);
  await host.client.computer.assign({ userId: 'second', configuration: { network: 'none' } });
  const second = await host.open('bot', 'second');
  expect((await host.containers()).sort()).toEqual([await containerOf(first), await containerOf(second)].sort());
  expect((await host.client.daemon.status()).computers).toEqual({ running: 2 });
});

test("neither a crash nor a stop leaves a spare behind, and an old state does not take a User's volumes for one", async ({
  startHost,
}) => {
  const host = await startHost(POOL);
  const crashed = await spareOf(host);
  await host.crashAndRestart();
  expect(await spareOf(host)).not.toBe(crashed);
  await host.stop();
  expect(await host.leftovers()).toEqual(NOTHING);

  await host.start();
  await spareOf(host);
  const database = ['state.db', 'state.db-wal'].map((name) => [
    `${host.stateDir}/${name}`,
    `${host.directory}/${name}`,
  ]);
  for (const [live, old] of database) cpSync(live, old);
  const bot = await host.open();
  await sh(bot, 'echo only here >/workspace/file');
  await host.stop('SIGKILL');
  rmSync(`${host.stateDir}/state.db-shm`);
  for (const [live, old] of database) cpSync(old, live);
  await host.start();
  await expect.poll(async () => (await host.metrics())['pool{state="ready"}'], { timeout: 60_000 }).toBe(1);
  expect(await sh(await host.open(), 'cat /workspace/file')).toBe('only here');
});
