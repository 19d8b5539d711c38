import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { test } from '../support/fixtures.js';
import { pathsIn, startReceiver, store } from './receiver.js';

const OUTAGE_SECONDS = 60;
const USERS = ['ada', 'bob', 'cy'];

test('a receiver that is down for a minute, across a crash and a restart, misses nothing', {
  timeout: 240_000,
}, async ({ startHost }) => {
  const [host, receiver] = [await startHost(), await startReceiver()];
  const { secret } = await host.client.webhook.create({ url: receiver.url });
  const paths = Array.from({ length: OUTAGE_SECONDS + 5 }, (_, second) => `${second}`);
  for (const [second, path] of paths.entries()) {
    if (second === 3) receiver.goDown();
    if (second === 20) await host.crashAndRestart();
    if (second === 40) await host.stop().then(() => host.start());
    if (second === 50) expect(await host.warnings()).toEqual(['webhook-failing']);
    if (second === 3 + OUTAGE_SECONDS) receiver.comeBack();
    await Promise.all([sleep(1000), ...USERS.map((userId) => store(host, userId, path))]);
  }
  const arrived = () => USERS.map((userId) => [...new Set(pathsIn(receiver.events(secret), userId))]);
  await expect.poll(arrived).toEqual(USERS.map(() => paths));
  await expect.poll(() => host.warnings()).toEqual([]);
});
