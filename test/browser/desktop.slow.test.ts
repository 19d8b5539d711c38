import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { confinement } from '../../dist/src/browser/worker-process.js';
import { browserOf, SITE, serveSite, untilPending } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';

test("the worker's death fails only its call, and it can touch no file of the host", { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  const browser = browserOf(bot);
  await serveSite(bot);
  const waiting = failure(browser.go('/renew'));
  await untilPending(bot);
  process.kill(Number(execFileSync('pgrep', ['-P', String(host.process.pid)])), 'SIGKILL');
  expect(await waiting).toMatchObject({ reason: 'browser_worker_ended' });
  // The answer has no content, so the tab stays where it was.
  await sh(bot, `curl -s ${SITE}/finish`);
  expect((await browser.perform('snapshot')).url).toBe('about:blank');

  const [secret, made] = [join(host.stateDir, 'admin-token'), join(host.directory, 'made')];
  const attempts = [
    `fs.readFileSync('${secret}')`,
    `fs.writeFileSync('${made}', '')`,
    `fs.rmSync('${secret}')`,
    `child_process.execSync('true')`,
  ];
  for (const code of attempts)
    expect(spawnSync(process.execPath, [...confinement(), '-e', code]).stderr.toString(), code).toContain(
      'ERR_ACCESS_DENIED',
    );
  expect([existsSync(secret), existsSync(made)]).toEqual([true, false]);
});

test('the worker starts where `node_modules` is a link', async ({ startHost, host }) => {
  const copy = join(host.directory, 'linked');
  for (const part of ['dist', 'images', 'package.json']) cpSync(part, join(copy, part), { recursive: true });
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  const linked = await startHost({}, (one) => Object.assign(one, { main: join(copy, 'dist/daemon/main.js') }));
  expect((await browserOf(await linked.open()).perform('snapshot')).url).toBe('about:blank');
});

test("a browser's first prompt is found, however the browser has started", async ({ bot }) => {
  const browser = browserOf(bot);
  await serveSite(bot);
  for (let start = 0; start < 6; start++) {
    await browser.perform('snapshot');
    await browser.show(
      '<button onclick="navigator.credentials.get({ publicKey: { challenge: new Uint8Array(9) } })">Ask</button>',
    );
    await browser.click('Ask');
    await expect.poll(async () => (await browser.perform('snapshot')).blockedBy?.title).toMatch(/key/);
    await bot.desktop.close();
  }
});
