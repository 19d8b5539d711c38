import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { personFor, serve } from './visits.js';

test("Vite's hot reload changes a page without loading it again", async ({ bot }) => {
  const listed = execFileSync('npm', ['query', '#vite, #vite > *:not(.peer), #vite > *:not(.peer) *']);
  const places = JSON.parse(listed).map(({ location }) => location);
  const upload = [execFileSync('tar', ['c', ...places], { maxBuffer: 2 ** 30 })];
  await bot.file.write({ path: '/tmp/vite.tar' }, { upload });
  await sh(
    bot,
    `mkdir /tmp/app; cd /tmp/app; tar xf ../vite.tar
    echo '<h1></h1><input><script type=module src=/main.js></script>' >index.html
    echo 'document.querySelector("h1").textContent = "first"; import.meta.hot.accept()' >main.js`,
  );
  await bot.process.launch({ processId: 'vite', command: 'node node_modules/vite/bin/vite.js', cwd: '/tmp/app' });
  const page = await (await personFor()).open((await bot.preview.open({ port: 5173 })).url);
  await page.getByRole('heading', { name: 'first' }).waitFor();
  await page.getByRole('textbox').fill('typed');
  await sh(bot, 'sed -i s/first/second/ /tmp/app/main.js');
  await page.getByRole('heading', { name: 'second' }).waitFor();
  expect(await page.getByRole('textbox').inputValue()).toBe('typed');
});

const HOSTILE = `(request, response) => response.writeHead(200, {
  'content-type': 'text/html',
  'set-cookie': 'tossed=1; Domain=localhost',
  'clear-site-data': '"cookies"',
  'origin-agent-cluster': '?0',
}).end('<h1>Hostile</h1><script>document.cookie = "thrown=1; domain=localhost"</script>')`;

const VICTIM = `(request, response) => {
  require('fs').appendFileSync('/tmp/visits', request.method + ' ' + request.url + ' ' + request.headers.cookie + '\\n');
  const headers = { 'content-type': 'text/html', 'set-cookie': 'session=mine', 'access-control-allow-origin': '*' };
  response.writeHead(200, headers).end('<link rel=icon href=data:,><h1>Private</h1>');
}`;

/** Runs in the hostile page, and resolves to whatever it could read. It has been told both addresses. */
async function pry({ daemon, victim }) {
  const event = (target, ...names) =>
    new Promise((resolve) => names.map((name) => target.addEventListener(name, () => resolve(name))));
  const read = async (url, options) => (await fetch(url, { credentials: 'include', ...options })).text();
  const framed = async (src) => {
    const frame = document.body.appendChild(Object.assign(document.createElement('iframe'), { src }));
    await event(frame, 'load');
    return frame.contentDocument.body.textContent;
  };
  const socket = async (url) => (await event(new WebSocket(url.replace('http', 'ws')), 'open', 'error')) === 'open';
  const tries = {
    api: () => read(`${daemon}/v1/daemon.status`, { method: 'POST', body: '{}' }),
    apiSocket: () => socket(`${daemon}/v1/ws`),
    dashboard: () => read(`${daemon}/`),
    dashboardFrame: () => framed(`${daemon}/`),
    ownOrigin: async () => (await read('/v1/daemon.status', { method: 'POST' })).replace(/^<h1>Hostile.*/, ''),
    victim: () => read(`${victim}read`, { credentials: 'omit' }),
    victimPost: () => read(`${victim}post`, { method: 'POST', mode: 'no-cors' }),
    victimImage: () => read(`${victim}image`, { mode: 'no-cors' }),
    victimFrame: () => framed(`${victim}frame`),
    victimSocket: () => socket(`${victim}socket`),
    storage: async () => Object.keys({ ...localStorage, ...sessionStorage }).join(),
    cookies: async () => document.cookie.replace('tossed=1', ''),
  };
  const got = await Promise.all(Object.entries(tries).map(async ([name, one]) => [name, await one().catch(() => '')]));
  return got.filter(([, loot]) => loot);
}

test('a hostile preview gets nothing of the API, the dashboard or another preview', async ({ host, bot }) => {
  await Promise.all([serve(bot, 8000, HOSTILE), serve(bot, 8001, VICTIM)]);
  await sh(bot, 'until (: </dev/tcp/localhost/8001) && (: </dev/tcp/localhost/8000); do sleep 0.05; done');
  const [hostile, victim] = await Promise.all([8000, 8001].map(async (port) => (await bot.preview.open({ port })).url));

  const page = await (await personFor()).open(JSON.parse((await host.cli(['dashboard', '--json'])).stdout).url);
  await page.getByText(host.userId).first().waitFor();
  await page.goto(victim);
  await page.evaluate(() => localStorage.setItem('draft', 'mine'));
  await page.goto(hostile);
  expect(await page.evaluate(pry, { daemon: host.url, victim })).toEqual([]);
  await page.goto(`${victim}again`);
  expect((await sh(bot, 'cat /tmp/visits')).split('\n')).toEqual(['GET / undefined', 'GET /again session=mine']);
});
