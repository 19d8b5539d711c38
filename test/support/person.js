// A person at a real Chromium on this machine, which can reach nothing but loopback.
import { chromium } from 'playwright-core';

export const PHONE = { viewport: { width: 390, height: 760 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };

/** `open` resolves to a page. `problems` gathers uncaught errors and what the pages' policy has blocked. */
export async function startPerson() {
  const browser = await chromium.launch({
    executablePath: '/usr/bin/chromium',
    chromiumSandbox: process.getuid() !== 0,
    args: [
      '--disable-quic',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost',
    ],
  });
  const [problems, requests] = [[], []];
  const open = async (url, device = { viewport: { width: 1100, height: 800 } }) => {
    const context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'], ...device });
    context.on('weberror', (error) => problems.push(error.error().stack));
    context.on(
      'console',
      (message) => /Content Security Policy|Trusted/.test(message.text()) && problems.push(message.text()),
    );
    context.on('request', (request) => requests.push(request));
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };
  return { open, problems, requests, close: () => browser.close() };
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const statusOn = (page) => page.getByRole('status').textContent();

/** The canvas as a PNG. */
export async function canvasOf(page) {
  return Buffer.from((await page.locator('canvas').evaluate((canvas) => canvas.toDataURL())).split(',')[1], 'base64');
}

/** Where a point of the desktop is in the page. */
export async function placeOf(page, x, y) {
  const box = await page.locator('canvas').boundingBox();
  const scale = box.width / (await page.locator('canvas').evaluate(({ width }) => width));
  return [box.x + (x + 0.5) * scale, box.y + (y + 0.5) * scale];
}
