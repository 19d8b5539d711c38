import { expect } from 'vitest';
import { browserOf, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { docker, minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { APP, LIBRARY, openWith } from '../support/repositories.js';
import { ticketOf } from '../viewer/fixtures.js';

const assign = (host, configuration, userId = host.userId) => host.client.computer.assign({ userId, configuration });

test('packages are built into one image, whatever their order', { timeout: 300_000 }, async ({ host }) => {
  const image = await minimalImage();
  await assign(host, { image, packages: ['hello', 'bc'] });
  await assign(host, { image, packages: ['bc', 'hello'] }, 'other');
  const bots = await Promise.all([host.open(), host.open('bot', 'other')]);
  for (const bot of bots) expect(await sh(bot, 'hello; id -u')).toBe('Hello, world!\n1000');
  const built = await Promise.all(
    [host.userId, 'other'].map(async (userId) => (await (await host.container(userId)).inspect()).Config.Image),
  );
  expect(built[0]).toBe(built[1]);

  const refused = await failure(
    bots[0].computer.reprovision({ configuration: { image, packages: ['no-such-package'] } }),
  );
  expect(refused).toMatchObject({ reason: 'packages_failed', message: expect.stringContaining('no-such-package') });
  expect(await sh(bots[0], 'echo 6*7 | bc')).toBe('42');
  for (const bot of bots) await bot.computer.destroy();
  await docker.getImage(built[0]).remove();
});

test('the time zone and the locale reach commands, the desktop and pages', async ({ host }) => {
  const bot = await openWith(host, { timezone: 'Asia/Kolkata', locale: 'de-DE' });
  expect(await sh(bot, "date -d @0 '+%A %H:%M'; printf '%.1f' 1 2>&1")).toBe('Donnerstag 05:30\n1,0');
  await sh(bot, 'mousepad >/dev/null 2>&1 &');
  await expect.poll(async () => (await bot.window.list()).windows[0]?.title).toContain('Unbenannt');
  expect(await sh(bot, "grep -zE '^(TZ|LANG)=' /proc/$(pgrep -x tint2)/environ | sort -z | xargs -0")).toBe(
    'LANG=de_DE.UTF-8 TZ=Asia/Kolkata',
  );
  await serveSite(bot);
  expect(
    await browserOf(bot).run('[new Date(0).getTimezoneOffset(), navigator.language, (1234.5).toLocaleString()]'),
  ).toEqual([-330, 'de-DE', '1.234,5']);
  for (const recipe of [
    { timezone: 'Mars/Olympus' },
    { timezone: 'europe/berlin' },
    { timezone: '+02:00' },
    { locale: 'de_DE' },
  ])
    expect((await failure(openWith(host, recipe))).message).toContain(Object.keys(recipe)[0]);
});

test('submodules are checked out, and a run gets them with their changes', async ({ host }) => {
  const environment = { GIT_ALLOW_PROTOCOL: 'file' };
  const first = await openWith(host, { environment });
  await sh(
    first,
    `cd $(mktemp -dp ~); git clone -q ${LIBRARY} middle; git -C middle submodule -q add ${LIBRARY} 'in ner'; git -C middle commit -qm Add
    git clone -q --bare middle ~/middle.git; git init -q top; git -C top submodule -q add ~/middle.git; git -C top commit -qm Add
    git clone -q --bare top ~/top.git`,
  );
  const bot = await openWith(host, { environment, repositories: [{ url: '/home/box/top.git' }] });
  expect(await sh(bot, "cat 'middle/in ner/version'; echo edited >middle/version")).toBe('library');
  const { runId } = (await bot.run.start({ mode: 'write' })).run;
  expect(await sh(bot, "cd top; cat middle/version 'middle/in ner/version'; git -C middle status -s", { runId })).toBe(
    'edited\nlibrary\n M version',
  );
});

test.for([
  [
    'checkout_failed',
    { repositories: [{ url: '/workspace/late.git' }] },
    `git clone -q --bare ${APP} /workspace/late.git`,
  ],
  ['setup_failed', { setup: 'echo try >>~/tries; test -e ~/mended' }, 'touch ~/mended'],
])('after %s a person can open the viewer and a shell, and mend it', async ([reason, recipe, mend], { host }) => {
  expect(await failure(openWith(host, recipe))).toMatchObject({ reason });
  const viewer = host.connect({ token: ticketOf(await host.client.viewer.open({ ...host.ids, control: true })) });
  const frames = viewer.screen.watch(host.ids);
  expect((await frames.next()).value).toMatchObject({ width: 1280 });
  await frames.return();
  const { id: leaseId } = await viewer.control.acquire({ ...host.ids, ownerId: 'ada' });
  await viewer.input.act({ ...host.ids, leaseId, actions: [{ type: 'click', x: 9, y: 9 }] });
  await viewer.control.release({ ...host.ids, leaseId });
  expect(await host.cli(['shell', host.userId], { input: `${mend}\nexit\n` })).toMatchObject({ code: 0 });
  const bot = await host.open();
  expect((await bot.computer.get()).recipe.matches).toBe(true);
  if (recipe.setup) expect(await sh(bot, 'wc -l <~/tries')).toBe('2');
});

test('a process with `restart` waits for a failed setup, and does not run it again', async ({ host }) => {
  const bot = await openWith(host);
  await bot.process.launch({ processId: 'dev', command: 'echo up; sleep 300', restart: true });
  await failure(openWith(host, { setup: 'echo try >>/tmp/tries; test -e /tmp/mended' }));
  const inspect = () => host.client.process.inspect({ ...host.ids, processId: 'dev' });
  await expect.poll(async () => (await inspect()).hint).toContain('checkouts or setup have failed');
  expect(await host.besideGuest(['bash', '-c', 'touch /tmp/mended; wc -l </tmp/tries'])).toMatch(/^1\s/);
  await host.open();
  await expect.poll(inspect).toMatchObject({ alive: true });
});
