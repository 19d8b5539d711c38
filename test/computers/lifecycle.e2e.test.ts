import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openPage, sh, stored } from '../support/computer.js';
import { leftovers } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';

test('racing opens make one Computer', async ({ host }) => {
  const opens = Array.from({ length: 24 }, (_, index) =>
    host.connect().computer.open({ userId: host.userId, botId: `bot${index % 3}` }),
  );
  const opened = await Promise.all(opens);
  expect(new Set(opened.map(({ backendGeneration }) => backendGeneration))).toEqual(new Set([1]));
  expect(new Set(opened.map(({ assignment }) => assignment.generation))).toEqual(new Set([1]));
  expect(new Set(opened.map(({ tenant }) => tenant.display)).size).toBe(3);
  expect(await host.containers()).toHaveLength(1);
});

test('any text is an id, and none reaches a shell or a path', { tags: ['own-daemon'] }, async ({ host }) => {
  const ids = ['../x', 'Ada Lovelace', 'ada lovelace', '机器人', '机器', '$(touch /tmp/pwned)', 'a\0b', 'a\0c'];
  const userId = '../../机器人 "x"\0';
  const bots = await Promise.all(ids.map((botId) => host.open(botId, userId)));
  for (const [index, bot] of bots.entries()) {
    expect(bot.tenant.directory).toMatch(/^bots\/[a-z0-9-]+$/);
    expect(await sh(bot, `echo ${index} >mine; pwd`)).toBe(`/home/box/${bot.tenant.directory}`);
  }
  await host.crashAndRestart();
  await bots[0].sync.reconcile();
  for (const [index, bot] of bots.entries()) expect(await stored(bot, 'mine')).toBe(`${index}\n`);

  const { computers } = await host.client.computer.list();
  expect(computers.map((computer) => computer.userId)).toEqual([userId]);
  expect(computers[0].tenants.map(({ botId }) => botId).sort()).toEqual(ids.toSorted());
  expect((await host.open('  ../x\n', userId)).tenant).toEqual(bots[0].tenant);
  expect(await sh(bots[0], 'ls /tmp')).not.toContain('pwned');
  expect(readdirSync(join(host.stateDir, 'store/users'))).toEqual([expect.stringMatching(/^[0-9a-f]{64}$/)]);
});

test('desktops are limited, and closing one makes room', async ({ startHost }) => {
  const host = await startHost({ computer: { desktopsMax: 2 } });
  const [first] = await Promise.all([host.open('a'), host.open('b')]);
  const third = await host.open('c');
  expect(await failure(third.screen.capture())).toMatchObject({
    code: 'limit-exceeded',
    hint: expect.stringContaining('desktop.close'),
  });
  await first.desktop.close();
  expect(await sh(third, 'pgrep -c Xvfb')).toBe('2');
});

test('hibernation ends processes in order, stores their last words, and keeps the volumes', async ({ host, bot }) => {
  await sh(
    bot,
    `echo kept >/workspace/scratch
    (trap 'echo goodbye >last; exit' TERM; touch /tmp/up; sleep 300 & wait) & until [ -e /tmp/up ]; do sleep 0.02; done`,
  );
  expect(await bot.computer.hibernate()).toEqual({ state: 'hibernated' });

  expect(await stored(bot, 'last')).toBe('goodbye\n');
  expect(await bot.sync.reconcile()).toMatchObject({ status: 'skipped' });
  expect(await bot.computer.get()).toMatchObject({ state: 'hibernated', backendGeneration: 1 });
  expect((await host.client.computer.list()).computers).toMatchObject([{ state: 'hibernated' }]);
  expect(await host.containers()).toEqual([]);

  expect(await sh(bot, 'cat /workspace/scratch')).toBe('kept');
  expect(await bot.computer.get()).toMatchObject({ state: 'running', backendGeneration: 2 });
});

test('destroy removes container and volumes, purge the files too, and generations still rise', async ({
  host,
  bot,
}) => {
  await sh(bot, 'echo durable >file; echo fleeting >/workspace/file');
  expect(await bot.computer.destroy()).toEqual({ state: 'destroyed', checkpointId: expect.any(String) });
  expect(await leftovers(host.instanceId)).toEqual({ containers: [], volumes: [] });
  expect(await sh(bot, 'cat file; ls /workspace')).toBe('durable');

  await bot.computer.destroy({ purge: true });
  expect(await stored(bot, 'file')).toBe('not-found');
  const files = readdirSync(join(host.stateDir, 'store/users'), { recursive: true, withFileTypes: true });
  expect(files.filter((entry) => entry.isFile() && !/\/(owners|computers)\b/.test(entry.parentPath))).toEqual([]);
  expect(await sh(bot, 'ls -A')).toBe('');
  expect(await bot.computer.get()).toMatchObject({ backendGeneration: 3 });
});

test('a User who never had a Computer gets none by being asked about', { tags: ['own-daemon'] }, async ({ host }) => {
  for (const verb of ['get', 'hibernate', 'destroy']) {
    expect(await failure(host.client.computer[verb]({ userId: 'nobody' }))).toMatchObject({ code: 'not-found' });
  }
  expect(await host.client.computer.list()).toEqual({ computers: [] });
  expect(existsSync(join(host.stateDir, 'store/users'))).toBe(false);
});

test('without automatic assignment a User needs one, and its recipe shapes the Computer', async ({ startHost }) => {
  const host = await startHost({ autoAssign: false });
  expect(await failure(host.open())).toMatchObject({ code: 'not-assigned' });
  const configuration = { display: { width: 801, height: 601 }, resources: { memoryMiB: 512 } };
  await host.client.computer.assign({ userId: 'user', configuration });
  expect(await (await host.open()).screen.capture()).toMatchObject({ width: 801, height: 601 });
  expect((await (await host.container()).inspect()).HostConfig.Memory).toBe(512 * 2 ** 20);
});

test("the container is hardened, and Chromium's sandbox works in it", async ({ host, bot }) => {
  const { HostConfig, NetworkSettings, Mounts } = await (await host.container()).inspect();
  expect(HostConfig).toMatchObject({ Privileged: false, Memory: 4 * 2 ** 30, PidsLimit: 4096, ShmSize: 2 ** 30 });
  expect(HostConfig.NanoCpus).toBeGreaterThan(0);
  expect(NetworkSettings.Ports ?? {}).toEqual({});
  expect(Mounts.map(({ Type, RW }) => `${Type} ${RW}`).sort()).toEqual(['bind false', 'volume true', 'volume true']);
  expect(await sh(bot, 'whoami; cat /proc/1/comm; locale charmap')).toBe('box\ntini\nUTF-8');
  expect(await sh(bot, 'grep -E "^(CapBnd|NoNewPrivs|Seccomp):" /proc/self/status | tr -d "\t"')).toBe(
    'CapBnd:0000000000000000\nNoNewPrivs:1\nSeccomp:2',
  );
  expect(await sh(bot, 'unshare -Un true && echo allowed; unshare -Um true 2>/dev/null || echo denied')).toBe(
    'allowed\ndenied',
  );
  expect(await sh(bot, 'command -v git xterm scrot xdotool || true')).toBe('/usr/bin/git\n/usr/bin/xterm');

  const page = await openPage(bot, '<p>sandboxed</p>');
  expect(await page('document.body.innerText')).toBe('sandboxed');
  const renderer = await sh(bot, 'grep -E "^(NSpid|Seccomp_filters):" /proc/$(pgrep -nf "[-]-type=renderer")/status');
  expect(renderer).toMatch(/NSpid:(\s+\d+){2,}\nSeccomp_filters:\s+[2-9]/);
});
