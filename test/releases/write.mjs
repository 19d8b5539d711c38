// Has a release write a state directory, and packs it: `node test/releases/write.mjs <its main.js> <archive>`.
// The archive's secrets belong to nothing else.

import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';

const [main, archive] = process.argv.slice(2).map((path) => resolve(path));
const host = await Object.assign(new Host(), { main }).start();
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
await host.stop();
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
