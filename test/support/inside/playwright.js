// The benchmark's baseline: Playwright inside the Computer, on a Chromium of its own. Times one action for each request.
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';

async function main() {
  const { chromium } = createRequire('/workspace/')('/workspace/playwright-core');
  const context = await chromium.launchPersistentContext('/tmp/baseline', {
    ...{ executablePath: '/usr/lib/chromium/chromium', headless: false, viewport: null, chromiumSandbox: true },
    args: ['--start-maximized', '--disable-gpu'],
  });
  const [page] = context.pages();
  const actions = {
    navigate: ({ url }) => page.goto(url, { waitUntil: 'domcontentloaded' }),
    click: ({ role, name }) => page.getByRole(role, { name }).click(),
    fill: ({ label, text }) => page.getByLabel(label).fill(text),
    snapshot() {},
  };
  createServer(async (request, response) => {
    const action = JSON.parse(await text(request));
    const start = performance.now();
    await actions[action.type](action);
    const [snapshot] = await Promise.all([page.ariaSnapshot({ mode: 'ai' }), page.title()]);
    response.end(JSON.stringify({ ms: performance.now() - start, snapshot }));
  }).listen(8001, '127.0.0.1', () => console.log('ready'));
}

main().catch((error) => console.log(error));
