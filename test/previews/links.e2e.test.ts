import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:http';
import { createConnection } from 'node:net';
import { finished } from 'node:stream/promises';
import { expect } from 'vitest';
import { sh, stateOf } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { connect, overHttp } from '../support/mcp.js';
import { digest } from '../support/pixels.js';
import { lookup, personFor, serve, visit } from './visits.js';

const ECHO = `(request, response) => {
  if (request.url === '/endless') return response.write('begun');
  if (request.url === '/away') return response.writeHead(302, { location: 'http://localhost:8000/there', 'set-cookie': 'a=b; Domain=example.test; Path=/' }).end();
  response.setHeader('content-type', 'text/html').write(request.method + ' ' + request.url + ' ' + request.headers.host);
  request.pipe(response);
}`;

test("a link leads to its port, whatever the path, until it's revoked or expires", async ({ host, bot }) => {
  await serve(bot, 8000, ECHO);
  const { id, url } = await bot.preview.open({ port: 8000 });
  for (const path of ['', 'v1/daemon.status', 'readyz', 'a%20b?c=d'])
    expect((await visit(url + path)).text).toBe(`GET /${path} localhost:8000`);
  const body = randomBytes(20_000_000);
  expect(digest((await visit(url, { method: 'PUT', body })).bytes.subarray(-body.length))).toBe(digest(body));
  expect((await visit(`${url}away`)).headers).toMatchObject({ location: '/there', 'set-cookie': ['a=b; Path=/'] });
  const many = await Promise.all(Array.from({ length: 200 }, () => visit(url)));
  expect([...new Set(many.map(({ status }) => status))]).toEqual([200]);

  await host.crashAndRestart();
  expect((await bot.preview.list()).previews).toMatchObject([{ id, url, port: 8000 }]);
  const [endless] = await once(get(`${url}endless`, { lookup }), 'response');
  const cut = failure(finished(endless.resume()));
  await bot.preview.revoke({ id });
  expect(await cut).toMatchObject({ code: 'ECONNRESET' });
  expect(await visit(url)).toMatchObject({ status: 404, text: expect.stringContaining('This link has ended') });

  const brief = await bot.preview.open({ port: 8000, ttlMs: 3000 });
  expect((await visit(brief.url)).status).toBe(200);
  await expect.poll(async () => (await visit(brief.url)).status).toBe(404);
  expect(host.log).not.toContain(new URL(url).hostname.split('.')[0]);
});

test('neither event streams nor the requests of a visitor who has left keep a page from loading', async ({ bot }) => {
  await serve(bot, 8000, ECHO);
  const url = new URL((await bot.preview.open({ port: 8000 })).url);
  const streaming = () => once(get(`${url}endless`, { lookup, headers: { accept: 'text/event-stream' } }), 'response');
  const streams = await Promise.all(Array.from({ length: 64 }, streaming));
  const socket = createConnection(url.port, '127.0.0.1');
  socket.write(`GET /endless HTTP/1.1\r\nHost: ${url.host}\r\n\r\n`.repeat(70));
  await once(socket, 'data');
  socket.destroy();
  const many = await Promise.all(Array.from({ length: 64 }, () => once(get(`${url}endless`, { lookup }), 'response')));
  expect([...new Set(many.map(([{ statusCode }]) => statusCode))]).toEqual([200]);
  for (const [answer] of [...streams, ...many]) answer.destroy();
});

test('a link wakes the Computer, and a person waits on a page until the server is up', async ({ bot }) => {
  await serve(bot, 8000, ECHO, 'until [ -e /tmp/go ]; do sleep 0.1; done');
  const { url } = await bot.preview.open({ port: 8000 });
  await bot.computer.hibernate();
  const page = await (await personFor()).open(url);
  await page.getByRole('heading', { name: 'Waiting for the server to start' }).waitFor();
  const asked = visit(url);
  await sh(bot, 'touch /tmp/go');
  await page.getByText('GET / localhost:8000').waitFor();
  expect((await asked).status).toBe(200);

  await bot.computer.destroy();
  expect([(await visit(url)).status, await stateOf(bot)]).toEqual([410, 'destroyed']);
});

test('a model shares a file, which is downloaded and not shown, and gives nothing else', async ({ host, bot }) => {
  const { token, id } = await host.client.token.create(host.ids);
  const { use, refusal } = await connect(overHttp(host, { token }));
  const bytes = randomBytes(5_000_000);
  await bot.file.write({ path: 'résumé "1".html', bytes });
  await sh(bot, 'echo private >other');
  expect(await refusal('share', { path: 'missing' })).toContain('missing');
  const { url } = await use('share', { path: 'résumé "1".html' });
  await bot.computer.hibernate();
  for (const address of [url, new URL('/other', url)]) {
    const answer = await visit(address);
    expect(digest(answer.bytes)).toBe(digest(bytes));
    expect(answer.headers).toMatchObject({ 'content-disposition': expect.stringMatching(/^attachment; .*sum/) });
  }
  expect((await visit(url, { method: 'PUT', body: 'changed' })).status).toBe(405);
  const label = new URL(url).hostname.split('.')[0];
  expect((await host.post('file.read', { ...host.ids, path: 'other' }, { token: label })).status).toBe(401);

  await host.client.token.revoke({ id });
  expect((await visit(url)).status).toBe(404);
});

test('links are under `previewDomain`, and the CLI makes, lists and revokes them', async ({ startHost }) => {
  const host = await startHost({ publicUrl: 'https://daemon.example.test', previewDomain: 'previews.example.test' });
  const bot = await host.open();
  await serve(bot, 8000, ECHO);
  const url = (await host.cli(['preview', 'open', 'user', '8000', '--bot', 'bot'])).stdout.trim();
  expect(url).toMatch(/^https:\/\/[0-9a-f]{32}\.previews\.example\.test\/$/);
  const behindProxy = () => visit(host.url, { headers: { host: new URL(url).host } });
  expect((await behindProxy()).text).toBe('GET / localhost:8000');
  const [id] = /^\S+(?= +8000)/m.exec((await host.cli(['preview', 'ls', 'user'])).stdout);
  await host.cli(['preview', 'revoke', 'user', id]);
  expect((await behindProxy()).status).toBe(404);
});
