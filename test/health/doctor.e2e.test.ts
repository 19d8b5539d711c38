import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { checkInotify } from '../../dist/daemon/setup/host-checks.js';
import { browserOf, browserPids } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { scratchDirectory } from '../support/scratch.js';
import { filesOf, UNWATCHED } from '../support/workspace.js';
import { failedOf, failing } from './checks.js';

test('a sound Computer passes, during a takeover too, and nothing is started or woken', async ({ host, bot }) => {
  const report = await bot.computer.doctor();
  expect(report).toMatchObject({
    schemaVersion: 2,
    generation: 1,
    summary: expect.stringMatching(/^All \d+ checks passed/),
  });
  expect([report.browserIdentity, await browserPids(bot)]).toEqual([undefined, []]);
  await browserOf(bot).perform('snapshot');
  await bot.control.acquire({ ownerId: 'person', holder: 'human' });
  const { checks, browserIdentity } = await bot.computer.doctor();
  expect(
    checks
      .filter(({ status }) => status === 'pass')
      .map(({ name }) => name)
      .sort(),
  ).toEqual('browser:bot clock computer conflicts disk display:bot dns logins memory sandbox sync watcher'.split(' '));
  expect(browserIdentity).toMatchObject({ userAgent: expect.stringContaining(' Chrome/'), webdriver: false });
  expect(browserIdentity.brands.map(({ brand }) => brand)).toContain('Chromium');
  await bot.computer.hibernate();
  expect([(await bot.computer.doctor()).checks[0].detail, await host.containers()]).toEqual([
    expect.stringContaining('hibernated'),
    [],
  ]);
});

test('disk, memory, sync, conflicts and a lost Computer each fail on their fault', async ({ startHost }) => {
  const host = await startHost({ ...UNWATCHED, computer: { resources: { memoryMiB: 512, shmMiB: 64 } } });
  const bot = await host.open();
  await sh(bot, 'cat /dev/zero >/dev/shm/fill || true');
  expect(await failing(bot)).toEqual(['disk']);
  await sh(bot, 'rm /dev/shm/fill');

  const hog = `const used = () => fs.readFileSync(['memory.stat', 'memory/memory.stat'].map((name) => '/sys/fs/cgroup/' + name).find(fs.existsSync), 'utf8').match(/^(?:anon|rss) (\\d+)/m)[1];
    const held = []; while (used() < 468 * 2 ** 20) held.push(Buffer.alloc(2 ** 20, 1)); setInterval(() => held, 1000)`;
  await bot.process.launch({ processId: 'hog', command: 'exec node -e "$CODE"', env: { CODE: hog } });
  await expect.poll(() => failing(bot)).toEqual(['memory']);
  await bot.process.stop({ processId: 'hog' });

  await sh(bot, 'echo shell >file; mkdir -m 000 closed');
  expect(await failing(bot)).toEqual([]);
  await bot.sync.reconcile();
  expect(await failing(bot)).toEqual(['sync']);
  await sh(bot, 'rmdir closed; echo again >file');
  await filesOf(host.client).put('file', 'store');
  await bot.sync.reconcile();
  expect(await failing(bot)).toEqual(['conflicts']);
  await (await host.container()).kill();
  await expect.poll(() => failing(bot)).toEqual(['computer', 'sync', 'conflicts']);
});

test('the command checks the host and then each Computer, and each check of the host can fail', {
  tags: ['own-daemon'],
}, async ({ host, bot }) => {
  expect(await host.cli(['doctor'])).toMatchObject({
    code: checkInotify().status === 'pass' ? 0 : 1,
    stdout: expect.stringMatching(/^Host: .*pass +engine .*\n\nuser, generation 1: All .*pass +display:bot/s),
  });
  await bot.computer.hibernate();
  await host.stop();
  const failed = async (config) => {
    const file = join(host.directory, 'other.json');
    writeFileSync(file, JSON.stringify(config));
    const { code, stdout } = await host.cli(['doctor', '--json', '--config', file]);
    return [code, ...failedOf(JSON.parse(stdout).host).filter((name) => name !== 'inotify')];
  };
  expect(await failed({ computer: { image: 'absent' }, store: { path: 'absent' } })).toEqual([
    1,
    'image',
    'store',
    'daemon',
  ]);
  chmodSync(join(host.stateDir, 'secret-key'), 0o644);
  expect(await failed({ providers: [{ id: 'a', host: `unix://${host.directory}/absent.sock` }] })).toEqual([
    1,
    'engine',
    'image',
    'state directory',
    'daemon',
  ]);
  chmodSync(join(host.stateDir, 'secret-key'), 0o600);

  const limits = scratchDirectory();
  writeFileSync(join(limits, 'max_user_instances'), '128\n');
  writeFileSync(join(limits, 'max_user_watches'), '8192\n');
  expect(checkInotify(limits)).toMatchObject({
    status: 'fail',
    detail: expect.stringContaining('Raise fs.inotify.max_user_watches'),
  });
});
