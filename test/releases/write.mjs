// Has a release write a state directory, and packs it: `node test/releases/write.mjs <its main.js> <archive>`.
// The archive's secrets belong to nothing else.

import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh, stateOf } from '../support/computer.js';
import { docker, leftovers, removeAll } from '../support/engine.js';
import { Host } from '../support/host.js';

const [main, archive] = process.argv.slice(2).map((path) => resolve(path));
const host = await Object.assign(new Host(), { main }).start({
  computer: { image: defaultImage() },
  idle: { pauseAfterMs: 3000 },
});
const tokens = {};
for (const userId of ['kept', 'purged']) {
  await host.client.computer.assign({ userId, configuration: { environment: { API_KEY: `key of ${userId}` } } });
  tokens[userId] = (await host.client.token.create({ userId, botId: 'bot' })).token;
  const bot = await host.open('bot', userId);
  await sh(bot, 'echo once >>file; cat file', { effectId: 'append' });
  const { run } = await bot.run.start({ mode: 'read', label: 'first' });
  await bot.run.finish({ runId: run.runId, outcome: 'finished' });
  await bot.computer.destroy();
}
// One User for each state that a record can hold. The volumes' names and labels go into the archive.
const states = {
  hibernated: (bot) => bot.computer.hibernate(),
  reprovisioned: (bot) => bot.computer.reprovision().then(() => bot.computer.hibernate()),
  reassigned: () => host.client.computer.assign({ userId: 'reassigned' }),
  lost: (bot) => sh(bot, 'kill -KILL $PPID; sleep 300').catch(() => {}),
  async paused(bot) {
    while ((await stateOf(bot)) !== 'paused') await sleep(100);
  },
  running() {},
};
for (const [userId, bringAbout] of Object.entries(states)) await bringAbout(await host.open('bot', userId));
await host.stop();
const { volumes: names } = await leftovers(host.instanceId);
const volumes = await Promise.all(names.map((name) => docker.getVolume(name).inspect()));
writeFileSync(
  join(host.stateDir, 'volumes.json'),
  JSON.stringify(volumes.map(({ Name, Labels }) => ({ Name, Labels }))),
);
await removeAll(host.instanceId);
writeFileSync(join(host.stateDir, 'tokens.json'), JSON.stringify(tokens));
execFileSync('tar', [
  '-czf',
  archive,
  '--owner=0',
  '--group=0',
  '--exclude=./lock',
  '--exclude=./url',
  '-C',
  host.stateDir,
  '.',
]);
host.client.close();
rmSync(host.directory, { recursive: true });
