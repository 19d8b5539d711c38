import { randomUUID } from 'node:crypto';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { PROTOCOL_LEVEL } from '../../src/wire/guest.js';
import { sh, startInside, stateOf, stored } from '../support/computer.js';
import { docker, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { UNWATCHED } from '../support/workspace.js';

/** A copy of this build whose guest speaks `level`, and whose daemon also adopts guests down to `levelMin`. */
function otherBuild(host, level, levelMin) {
  const copy = join(host.directory, 'other-build');
  for (const name of ['dist', 'images', 'package.json']) cpSync(name, join(copy, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  for (const [name, pattern, value] of [
    ['dist/guest.cjs', /(PROTOCOL_LEVEL ?= ?|\{level:)\d+/, level],
    ['dist/src/wire/guest.js', /(PROTOCOL_LEVEL = )\d+/, level],
    ['dist/src/wire/guest.js', /(PROTOCOL_LEVEL_MIN = )\d+/, levelMin],
  ]) {
    const code = readFileSync(join(copy, name), 'utf8');
    expect(pattern.test(code), `${pattern} in ${name}`).toBe(true);
    writeFileSync(join(copy, name), code.replace(new RegExp(pattern, 'g'), `$1${value}`));
  }
  return join(copy, 'dist/daemon/main.js');
}

/** Restarts the daemon from that script, or else from this build's. */
async function upgrade(host, main) {
  expect(await host.stop()).toBe(0);
  host.main = main;
  await host.start();
}

const outdatedOn = async (host) => (await host.client.daemon.status()).outdated;

test('SIGTERM with a stalled viewer and an unsynced file stores the file, and leaves the Computer running', async ({
  startHost,
}) => {
  const host = await startHost(UNWATCHED);
  const bot = await host.open();
  await startInside(bot, 'x', ['animate', 0, 0, 800, 600, 1]);
  await host.post('screen.watch', { userId: 'user', botId: 'bot' });
  await sh(bot, 'echo unsynced >file');
  const container = await host.container();
  expect(await host.stop()).toBe(0);
  expect((await container.inspect()).State.Status).toBe('running');
  await container.remove({ force: true });
  await host.start();
  expect(await stored(bot, 'file')).toBe('unsynced\n');
});

test('an older guest that is compatible stays, and is listed as outdated until its next start', async ({
  startHost,
}) => {
  const host = await startHost();
  const bot = await host.open();
  await upgrade(host, otherBuild(host, PROTOCOL_LEVEL + 1, PROTOCOL_LEVEL));
  await sh(bot, 'true', { expect: { backendGeneration: 1 } });
  expect(await outdatedOn(host)).toEqual([{ userId: 'user', parts: ['guest'] }]);
  await bot.computer.rebind();
  expect(await outdatedOn(host)).toEqual([]);
});

test('an incompatible guest is replaced under `updating`, once no lease is held', async ({ startHost }) => {
  const host = await startHost({}, (one) => Object.assign(one, { main: otherBuild(one, 1, 1) }));
  const [bot, unleased] = [await host.open(), await host.open('bot', 'unleased')];
  await sh(bot, 'echo kept >/workspace/file');
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human', scope: 'bot' });
  const old = await host.container();
  await upgrade(host);
  await expect.poll(() => unleased.computer.get()).toMatchObject({ state: 'running', backendGeneration: 2 });
  expect(await failure(host.open('other'))).toMatchObject({ code: 'updating', retryable: true });
  expect([await stateOf(bot), (await old.inspect()).State.Status]).toEqual(['updating', 'running']);

  await bot.control.release({ leaseId });
  await expect.poll(() => stateOf(bot)).toBe('running');
  expect((await bot.computer.get()).lineage[0]).toMatchObject({ backendGeneration: 2, reason: 'updated' });
  expect(await sh(bot, 'cat /workspace/file')).toBe('kept');
});

test('status lists a Computer whose image has been built anew', async ({ startHost }) => {
  const image = `computerd-test-moving:${randomUUID()}`;
  const pointAt = (other) => docker.getImage(other).tag({ repo: image.split(':')[0], tag: image.split(':')[1] });
  await pointAt(await minimalImage());
  onTestFinished(() => docker.getImage(image).remove({ force: true }));
  const host = await startHost({ computer: { image } });
  const bot = await host.open();
  expect(await outdatedOn(host)).toEqual([]);
  await pointAt(defaultImage());
  expect((await host.cli(['status'])).stdout).toMatch(/^Outdated +user: image$/m);
  await bot.computer.rebind();
  expect(await outdatedOn(host)).toEqual([]);
  await sh(bot, 'git --version');
});
