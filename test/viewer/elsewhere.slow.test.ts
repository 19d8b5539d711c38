// The main paths of both pages behind a proxy that ends TLS and adds a path, in Chromium and in Firefox.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { expect, onTestFinished } from 'vitest';
import { act, click, openTerminal, sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { button, startFirefoxPerson, startPerson } from '../support/person.js';
import { listen } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';
import { RECORDING } from '../timeline/fixtures.js';
import { dashboardLinkOf, takeOver, until } from './fixtures.js';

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

test.for([
  ['Chromium', startPerson],
  ['Firefox', startFirefoxPerson],
])('in %s an operator looks at a Computer, replays it, and helps its Bot', async ([, start], { startHost }) => {
  const host = await startBehindTls(startHost);
  const bot = await host.open();
  await openTerminal(bot, 'cat >typed');
  await act(bot, click(200, 100));
  const { requestId } = await bot.control.request({ reason: 'A code, please', timeoutMs: 100_000, wait: false });
  const person = await start();
  onTestFinished(person.close);
  const { url } = await dashboardLinkOf(host);
  expect(url).toMatch(/^https:.*\/under\/here\/#/);
  const page = await person.open(url, { viewport: { width: 1100, height: 800 }, ignoreHTTPSErrors: true });
  await until(page, 'Ready');
  await page.getByRole('img', { name: 'The desktop of bot' }).waitFor();
  const open = (name) => page.getByRole('link', { name, exact: true }).click();
  await open('Details');
  await open('Replay');
  await page.getByRole('button', { name: 'click 200,100' }).click();
  await page.locator('.click').waitFor();
  await open('Terminal');
  await page.reload();
  await button(page, 'Open a terminal').click();
  await page.locator('.xterm').getByText('$').first().waitFor();
  await page.keyboard.type('echo $((6 * 7))\n');
  await page.locator('.xterm').getByText('42').waitFor();

  await page.goto((await bot.viewer.open({ control: true })).url);
  await page.getByText('A code, please').waitFor();
  await takeOver(page);
  await page.locator('canvas').click({ position: { x: 200, y: 100 } });
  await page.keyboard.type('Pâté 17\n');
  await button(page, 'Clipboard').click();
  await page.getByRole('dialog').getByRole('textbox').fill('pasted\n');
  await button(page, 'Paste it').click();
  await button(page, 'Hand back').click();
  expect(await bot.control.awaitRequest({ requestId })).toEqual({ outcome: 'handed-back' });
  await expect.poll(() => sh(bot, 'cat typed')).toBe('Pâté 17\npasted');
  expect(person.problems).toEqual([]);
});
