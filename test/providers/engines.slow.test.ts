import { afterAll, beforeAll, expect } from 'vitest';
import { sh, stored } from '../support/computer.js';
import { engineHost, firewallImage, leftovers, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { SecondEngine } from '../support/second-engine.js';

const engine = new SecondEngine();
let second;
let config;

beforeAll(async () => {
  const image = await minimalImage();
  await engine.start();
  for (const one of [image, await firewallImage()]) await engine.load(one);
  second = engine.docker;
  config = {
    computer: { image },
    providers: [
      { id: 'first', host: engineHost },
      { id: 'second', host: engine.host },
    ],
  };
});

afterAll(() => engine.dispose());

test('computer.assign moves a User to another engine and back, with all their files', async ({ startHost }) => {
  const host = await startHost(config);
  const bot = await host.open();
  await sh(
    bot,
    'echo one >kept; echo two >removed; echo scratch >/workspace/file; mkdir .venv; echo ignored >.venv/file',
  );

  const configuration = { environment: { PLACE: 'second' } };
  expect(await bot.computer.assign({ providerId: 'second', configuration })).toEqual({
    providerId: 'second',
    generation: 2,
  });
  expect(await failure(sh(bot, 'true'))).toMatchObject({ code: 'stale-assignment' });
  const moved = await host.open();
  expect(moved.opened).toMatchObject({ assignment: { providerId: 'second', generation: 2 }, backendGeneration: 2 });
  expect(await sh(moved, 'cat kept removed; rm removed; echo three >>kept; echo $PLACE >>/workspace/file')).toBe(
    'one\ntwo',
  );
  expect(await host.leftovers()).toEqual({ containers: [], volumes: [] });
  expect((await leftovers(host.instanceId, second)).containers).toHaveLength(1);

  await moved.computer.hibernate();
  await host.client.computer.assign({ userId: 'user', providerId: 'first' });
  expect(await sh(await host.open(), 'ls; cat kept /workspace/file .venv/file')).toBe(
    'kept\none\nthree\nscratch\nsecond\nignored',
  );
  expect(await leftovers(host.instanceId, second)).toEqual({ containers: [], volumes: [] });
  const { lineage, checkpoints } = await host.client.computer.get({ userId: 'user' });
  expect([lineage[0].reason, checkpoints.map(({ reason }) => reason)]).toEqual(['reassigned', ['move', 'automatic']]);
});

test('a move that fails, or whose daemon dies, leaves the User where they were', async ({ startHost }) => {
  const host = await startHost(config);
  const bot = await host.open();
  await sh(bot, 'echo here >/tmp/file; head -c 100M /dev/urandom >/workspace/large');
  const elsewhere = { providerId: 'second', configuration: { image: 'computerd-no-such-image' }, force: true };
  for (const _ of [1, 2])
    expect(await failure(bot.computer.assign(elsewhere))).toMatchObject({ reason: 'image_missing' });
  expect((await bot.computer.get()).checkpoints).toHaveLength(1);
  expect(await sh(bot, 'cat /tmp/file')).toBe('here');

  const moving = host.post('computer.assign', { userId: 'user', providerId: 'second' }).catch(() => {});
  await expect.poll(async () => (await leftovers(host.instanceId, second)).volumes, { interval: 10 }).not.toEqual([]);
  await host.crashAndRestart();
  await moving;
  await expect.poll(() => leftovers(host.instanceId, second)).toEqual({ containers: [], volumes: [] });
  expect(await sh(bot, 'cat /tmp/file')).toBe('here');
});

test('a daemon that dies in the switch keeps the old provider, recipe and files', async ({ startHost }) => {
  const host = await startHost(config);
  const bot = await host.open();
  // This draws the switch out.
  await sh(bot, "echo work >/workspace/file; (trap '' TERM; sleep 300) >/dev/null 2>&1 &");
  const wish = { userId: 'user', providerId: 'second', configuration: { environment: { RECIPE: 'new' } } };
  const moving = host.post('computer.assign', wish).catch(() => {});
  await expect.poll(async () => (await bot.computer.get()).containerId, { interval: 10 }).toBeUndefined();
  await host.crashAndRestart();
  await moving;
  const again = await host.open();
  expect(again.opened.assignment).toEqual({ providerId: 'first', generation: 1 });
  expect(await sh(again, 'echo $RECIPE; cat /workspace/file')).toBe('work');
  await expect.poll(() => leftovers(host.instanceId, second)).toEqual({ containers: [], volumes: [] });
});

test('Computers share a bridge on which they cannot reach each other', async ({ startHost }) => {
  const host = await startHost({ ...config, defaultProvider: 'second', network: { internet: true } });
  const [ada, bob] = await Promise.all([host.open('bot', 'ada'), host.open('bot', 'bob')]);
  const { containerId } = await ada.computer.get();
  const { IPAddress } = (await second.getContainer(containerId).inspect()).NetworkSettings.Networks.computerd;
  const knock = `socat -u TCP:${IPAddress}:9000,connect-timeout=1 - 2>/dev/null || echo unreachable`;
  await sh(ada, 'socat TCP-LISTEN:9000,fork,reuseaddr SYSTEM:"echo reached" &');
  await expect.poll(() => sh(ada, knock)).toBe('reached');
  expect(await sh(bob, knock)).toBe('unreachable');
});

test('while its engine is away calls fail retryably, and afterwards the state is right', async ({ startHost }) => {
  const host = await startHost({ ...config, defaultProvider: 'second' });
  const bot = await host.open();
  await sh(bot, 'echo kept >file');
  await expect.poll(() => stored(bot, 'file')).toBe('kept\n');
  const events = host.client.events.watch();
  await events.next();

  await engine.stop();
  try {
    expect(await failure(bot.screen.capture())).toMatchObject({ code: 'provider-unavailable', retryable: true });
    expect(await failure(bot.computer.assign({ providerId: 'first' }))).toMatchObject({ code: 'provider-unavailable' });
    expect(await stored(bot, 'file')).toBe('kept\n');
    await expect.poll(async () => (await host.health()).status).toBe(503);
    expect(await host.warnings()).toEqual(['engine-unreachable']);
    expect((await host.cli(['status'])).code).toBe(1);
  } finally {
    await engine.start();
  }
  await expect.poll(async () => (await leftovers(host.instanceId, second)).containers).toEqual([]);
  expect(await bot.computer.get()).toMatchObject({ state: 'lost' });
  expect((await events.next()).value).toMatchObject({ type: 'computer.state', state: 'lost' });
  expect(await sh(bot, 'cat file')).toBe('kept');
  await expect.poll(async () => (await host.health()).status).toBe(200);
});

test('a User can be forced off a provider that is no longer configured', async ({ startHost }) => {
  const host = await startHost({ ...config, defaultProvider: 'second' });
  await sh(await host.open(), 'echo kept >file');
  await host.stop();
  await host.start({ ...config, providers: config.providers.slice(0, 1) });
  expect(await failure(host.open())).toMatchObject({ code: 'provider-unavailable', retryable: true });
  await host.client.computer.assign({ userId: 'user', providerId: 'first', force: true });
  expect(await sh(await host.open(), 'cat file')).toBe('kept');

  await host.stop();
  await host.start(config);
  await expect.poll(async () => (await leftovers(host.instanceId, second)).containers).toEqual([]);
});
