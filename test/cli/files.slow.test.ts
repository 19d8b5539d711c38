import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { filesOf, storeFiles } from '../support/workspace.js';
import { local } from './local.js';

test("the manual's script recovers a file from the bare store", async ({ host, bot }) => {
  const [, script] = /```sh\n(cd .*?)```/s.exec(readFileSync('docs/store.md', 'utf8'));
  const files = filesOf(host.client);
  await sh(bot, 'mkdir notes; echo other >notes/a; echo old >notes/plan.txt');
  await bot.sync.reconcile();
  const recover = () =>
    local(host.stateDir, script, {
      STORE: 'store',
      USER_ID: host.userId,
      ROOT: `bot-files.${bot.tenant.directory.slice(5)}`,
      FILE: 'notes/plan.txt',
    });
  expect(recover()).toBe('old\n');
  for (let round = 0; round < 260; round++) await files.put('notes/plan.txt', `round ${round}`);
  await expect.poll(() => storeFiles(host, 'entries').length).toBeLessThan(20);
  expect([recover(), await files.text('notes/plan.txt')]).toEqual(['round 259', 'round 259']);
});
