// The direct socket between the daemon and a guest on a local engine.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { engineHost } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { editedEngine } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';

const relays = (bot) => expect.poll(() => sh(bot, 'pgrep -c socat || true'));

test('a local guest needs no relay, and its directory is empty, read-only and gone with it', async ({ startHost }) => {
  const host = await startHost();
  const bot = await host.open();
  const sockets = join(host.stateDir, 'sockets');
  await relays(bot).toBe('0');
  expect(await sh(bot, 'cd /.computerd/daemon; test ! -e socket; touch file 2>&1 || true')).toContain('Read-only');
  expect(readdirSync(sockets, { recursive: true })).toHaveLength(1);

  await host.crashAndRestart();
  await relays(bot).toBe('0');
  expect((await bot.screen.capture()).revision.backendGeneration).toBe(1);

  // The container keeps the deleted directory, so the guest cannot see a socket in the new one.
  rmSync(sockets, { recursive: true });
  await host.crashAndRestart();
  await relays(bot).toBe('1');
  await bot.computer.rebind();
  await relays(bot).toBe('0');
  await bot.computer.hibernate();
  expect(readdirSync(sockets)).toEqual([]);
});

test("an engine that cannot mount the daemon's directories is asked once, and relays", async ({ startHost }) => {
  let refusals = 0;
  const onCreate = ({ HostConfig }) => {
    const bind = HostConfig.Mounts?.find(({ Type }) => Type === 'bind');
    if (bind && ++refusals)
      throw new Error(`invalid mount config for type "bind": bind source path does not exist: ${bind.Source}`);
  };
  const engine = await editedEngine(engineHost, join(scratchDirectory(), 'engine.sock'), { onCreate });
  const host = await startHost({ providers: [{ id: 'docker', host: engine }] });
  const bot = await host.open();
  await relays(bot).toBe('1');
  await bot.computer.rebind();
  await relays(bot).toBe('1');
  expect(refusals).toBe(1);
});
