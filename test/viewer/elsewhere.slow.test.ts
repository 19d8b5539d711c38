// The main paths of both pages behind a proxy that ends TLS and adds a path, in Chromium and in Firefox.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import puppeteer from 'puppeteer-core';
import { expect, onTestFinished } from 'vitest';
import { act, click, openTerminal, sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { listen } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';
import { RECORDING } from '../timeline/fixtures.js';
import { dashboardLinkOf } from './fixtures.js';

async function startBehindTls(startHost) {
  const cwd = scratchDirectory();
  const wish =
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=proxy -addext basicConstraints=CA:FALSE';
  execFileSync('openssl', wish.split(' '), { cwd, stdio: 'ignore' });
  const server = createServer(
    { key: readFileSync(join(cwd, 'key')), cert: readFileSync(join(cwd, 'cert')) },
    (socket) => {
      const daemon = connect(new URL(host.url).port, '127.0.0.1').on('error', () => {});
      socket
        .on('error', () => {})
        .on('close', () => daemon.destroy())
        .pipe(daemon)
        .pipe(socket);
    },
  );
  await listen(server, 0, '127.0.0.1');
  const host = await startHost({ ...RECORDING, publicUrl: `https://127.0.0.1:${server.address().port}/under/here` });
  return host;
}

/** Neither reaches anything but loopback. Playwright drives only a Firefox of its own making, so Puppeteer is used here. */
const BROWSERS = {
  Chromium: {
    executablePath: '/usr/bin/chromium',
    args: ['--no-sandbox', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  },
  Firefox: {
    browser: 'firefox',
    executablePath: '/usr/bin/firefox-esr',
    extraPrefsFirefox: {
      ...{ 'network.proxy.type': 1, 'network.proxy.socks': '127.0.0.1', 'network.proxy.socks_port': 9 },
      ...{ 'network.proxy.failover_direct': false, 'network.proxy.allow_bypass': false },
      'network.dns.forceResolve': '127.0.0.1',
    },
  },
};

test.for(Object.keys(BROWSERS))(
  'in %s an operator looks at a Computer, replays it, and helps its Bot',
  async (name, { startHost }) => {
    const host = await startBehindTls(startHost);
    const bot = await host.open();
    await openTerminal(bot, 'cat >typed');
    await act(bot, click(200, 100));
    const { requestId } = await bot.control.request({ reason: 'A code, please', timeoutMs: 100_000, wait: false });
    const browser = await puppeteer.launch({
      ...BROWSERS[name],
      acceptInsecureCerts: true,
      defaultViewport: { width: 1100, height: 800 },
    });
    onTestFinished(() => browser.close());
    const [page, problems] = [await browser.newPage(), []];
    page.on('pageerror', (error) => problems.push(error.message));
    const see = (selector, words) =>
      page.waitForSelector(words ? `${selector} ::-p-text(${words}), ${selector}::-p-text(${words})` : selector, {
        visible: true,
      });
    const press = (selector, words) => page.locator(words ? `${selector}::-p-text(${words})` : selector).click();

    const { url } = await dashboardLinkOf(host);
    expect(url).toMatch(/^https:.*\/under\/here\/#/);
    await page.goto(url);
    await see('.thumbnail img');
    await press('a', 'Details');
    await press('a', 'Replay');
    await press('li:nth-child(2) button');
    await see('.click');
    await press('a', 'Terminal');
    await see('button', 'Open a terminal');
    // `reload` takes the address that the browser's own process knows, which may be behind the page's.
    await page.goto(await page.evaluate('location.href'));
    await press('button', 'Open a terminal');
    await see('.xterm-rows', 'computer');
    await page.keyboard.type('echo sum=$((6 * 7))\n');
    await see('.xterm-rows', 'sum=42');

    await page.goto((await bot.viewer.open({ control: true })).url);
    await see('.banner', 'asks for help');
    await press('button', 'Take over');
    await see('.pill', 'You are in control');
    await page.locator('canvas').click({ offset: { x: 200, y: 100 } });
    await page.keyboard.type('Pâté 17\n');
    await press('[aria-label=Clipboard]');
    await page.type('dialog textarea', 'pasted\n');
    await press('button', 'Paste it');
    await press('button[aria-disabled=false]', 'Hand back');
    expect(await bot.control.awaitRequest({ requestId, timeoutMs: 30_000 })).toEqual({ outcome: 'handed-back' });
    await expect.poll(() => sh(bot, 'cat typed')).toBe('Pâté 17\npasted');
    expect(problems).toEqual([]);
  },
);
