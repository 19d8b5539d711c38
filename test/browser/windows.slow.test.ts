import { chromium } from 'playwright-core';
import { expect } from 'vitest';
import { browserOf, browserPids, SITE, serveSite } from '../support/browser.js';
import { act, click, key, sh } from '../support/computer.js';
import { minimalImage } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { decode } from '../support/pixels.js';

const HUMAN = { ownerId: 'person', holder: 'human' };

/** The colours in the part of the screen where a maximised browser shows its page, but for the corner of link addresses. */
async function pageColours(bot) {
  const { bytes } = await bot.screen.capture({ region: { x: 10, y: 130, width: 1260, height: 600 } });
  return [...new Set((await decode(bytes)).pixels.toString('hex').match(/.{6}/g))];
}

function connect(host, { token = host.token, ...query } = {}) {
  const url = `${host.url.replace('http', 'ws')}/v1/devtools?${new URLSearchParams({ ...host.ids, ...query })}`;
  return chromium.connectOverCDP(url, { headers: { authorization: `Bearer ${token}` } });
}

test('two Bots that open a red and a blue page at once each show only their own, with no bar or bubble', async ({
  host,
  bot,
}) => {
  const other = await host.open('other');
  await serveSite(bot);
  await Promise.all([browserOf(bot).go('/colour?is=red'), browserOf(other).go('/colour?is=blue')]);
  await expect.poll(() => Promise.all([bot, other].map(pageColours))).toEqual([['ff0000'], ['0000ff']]);

  const [profile] = (await sh(bot, 'ls -d ~/.computerd/profiles/*/$(basename $PWD)')).split('\n');
  await sh(
    bot,
    `pkill -KILL chromium; while pgrep chromium; do sleep 0.05; done; ln -sfn old-host-123 ${profile}/SingletonLock`,
  );
  expect((await browserOf(bot).go('/colour?is=lime')).tabs).toHaveLength(1);
  await expect.poll(() => pageColours(bot)).toEqual(['00ff00']);
  expect((await bot.window.list()).windows).toHaveLength(1);
});

test('the menu, a shell and an action all use one browser, which is closed in order before a stop', async ({ bot }) => {
  await serveSite(bot);
  await act(bot, click(600, 400, { button: 'right' }), { type: 'wait', milliseconds: 300 }, key('b'));
  await expect.poll(async () => (await bot.window.list()).windows).toHaveLength(1);
  await sh(
    bot,
    `xdg-open ${SITE}/form; /usr/bin/chromium ${SITE}/app; echo '<title>local</title>' >a.html; bash -lc 'xdg-open a.html'`,
  );
  const titles = async () => (await browserOf(bot).perform('snapshot')).tabs.map(({ title }) => title);
  await expect.poll(titles).toEqual([expect.any(String), '/form', '/app', 'local']);
  expect(await browserPids(bot)).toHaveLength(1);
  await expect(sh(bot, 'DISPLAY=:99 xdg-open a.html')).rejects.toThrow('names no');
  await bot.computer.rebind();
  expect(await sh(bot, 'cat ~/.computerd/profiles/*/*/Default/Preferences; ls ~/.computerd/profiles/*/*')).toMatch(
    /^(?!.*SingletonLock).*"exit_type":"Normal"/s,
  );
});

test("a shell's --no-sandbox does not take the sandbox from the desktop's browser", async ({ bot }) => {
  await sh(bot, 'chromium --no-sandbox about:blank');
  expect((await bot.computer.doctor()).checks).toContainEqual(
    expect.objectContaining({ name: 'sandbox', status: 'pass' }),
  );
});

test('a takeover ends an action that is under way, and its click never lands', async ({ bot }) => {
  const browser = browserOf(bot);
  await serveSite(bot);
  await browser.go('/');
  const waiting = failure(browser.perform('click', { role: 'button', name: 'Get token' }, { timeoutMs: 60_000 }));
  await bot.screen.capture();
  const { id: leaseId } = await bot.control.acquire(HUMAN);
  expect(await waiting).toMatchObject({ reason: 'control_epoch_changed', retryable: false });
  expect(await failure(browser.perform('snapshot'))).toMatchObject({ code: 'human-control-active' });
  expect(await failure(bot.browser.clearLogins())).toMatchObject({ code: 'human-control-active' });
  await browserOf(bot, { leaseId }).go('/app');
  await bot.control.release({ leaseId });
  await browser.perform('wait', { milliseconds: 500 });
  expect(await browser.text()).toContain('Token: undefined');
});

test('your own Playwright drives the same browser, until a takeover or a rebind', async ({ host, bot }) => {
  await serveSite(bot);
  await browserOf(bot).signIn('ada');
  const { token } = await host.client.token.create({ userId: host.userId, botId: 'other' });
  await expect(connect(host, { token })).rejects.toThrow('403');
  await expect(connect(host, { token: 'wrong' })).rejects.toThrow('401');

  const own = await connect(host);
  const [page] = own.contexts()[0].pages();
  expect(await page.textContent('h1')).toBe('Signed in as ada');
  await page.goto(`${SITE}/form`);
  await page.getByRole('link', { name: 'Report' }).click();
  expect((await page.screenshot()).length).toBeGreaterThan(1000);
  await expect
    .poll(async () => (await browserOf(bot).perform('snapshot')).downloads)
    .toMatchObject([{ state: 'completed' }]);

  const { id: leaseId } = await bot.control.acquire(HUMAN);
  await expect.poll(() => own.isConnected()).toBe(false);
  await expect(connect(host)).rejects.toThrow('423');
  await bot.control.release({ leaseId });
  const again = await connect(host);
  expect(again.contexts()[0].pages()[0].url()).toBe(`${SITE}/form`);
  await bot.computer.rebind();
  await expect.poll(() => again.isConnected()).toBe(false);
});

test('an image without Chromium says so', async ({ startHost }) => {
  const bot = await (await startHost({ computer: { image: await minimalImage() } })).open();
  expect(await failure(browserOf(bot).perform('snapshot'))).toMatchObject({ code: 'capability-unavailable' });
});
