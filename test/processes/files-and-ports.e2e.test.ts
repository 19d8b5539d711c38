import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { sh, stored, text } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { spawnCli } from '../support/host.js';
import { digest } from '../support/pixels.js';

async function serve(bot, script) {
  await bot.process.launch({
    processId: 'server',
    command: 'node -e "$SCRIPT"',
    env: { SCRIPT: `${script}.listen(8000, 'localhost', () => console.log('up'))` },
  });
  await expect.poll(async () => (await bot.process.inspect({ processId: 'server' })).logTail).toBe('up\n');
}

test('files are written, read and listed on the live Computer', async ({ bot }) => {
  const home = `/home/box/${bot.tenant.directory}`;
  expect(await bot.file.write({ path: 'a b/é.txt', text: 'héllo', mode: 0o755 })).toEqual({
    path: `${home}/a b/é.txt`,
    size: 6,
  });
  await sh(bot, 'ln -s "a b/é.txt" link; mkfifo fifo');
  await bot.file.write({ path: 'link', text: 'through a link' });
  await bot.file.write({ path: 'link', bytes: Buffer.from('THR'), offset: 0 });
  expect(text((await bot.file.read({ path: `${home}/a b/é.txt`, offset: 1, length: 6 })).bytes)).toBe('HRough');
  await expect.poll(() => stored(bot, 'a b/é.txt')).toBe('THRough a link');

  expect((await bot.file.list()).entries.map(({ name, type }) => `${name} ${type}`)).toEqual([
    'a b directory',
    'fifo other',
    'link symlink',
  ]);
  expect(await bot.file.list({ offset: 2, length: 5 })).toMatchObject({ total: 3, entries: [{ name: 'link' }] });
  expect((await bot.file.list({ path: 'a b' })).entries).toMatchObject([{ size: 14, mode: 0o755 }]);
  expect(await bot.file.write({ path: '/workspace/empty', text: '' })).toMatchObject({ size: 0 });
  expect(text((await bot.file.read({ path: '/proc/1/comm' })).bytes)).toBe('tini\n');

  await sh(bot, 'ln -s later/file dangling');
  await bot.file.write({ path: 'dangling', text: 'made' });
  expect(await sh(bot, 'cat later/file')).toBe('made');

  for (const [call, code] of [
    [() => bot.file.write({ path: 'new/', text: 'x' }), 'invalid-request'],
    [() => bot.file.read({ path: 'missing' }), 'not-found'],
    [() => bot.file.read({ path: 'fifo' }), 'invalid-request'],
    [() => bot.file.read({ path: '/dev/zero' }), 'invalid-request'],
    [() => bot.file.read({ path: '/root/x' }), 'forbidden'],
    [() => bot.file.write({ path: '/new', text: 'x' }), 'forbidden'],
    [() => bot.file.write({ path: 'a b', text: 'x' }), 'invalid-request'],
    [() => bot.file.write({ path: 'link/below', text: 'x' }), 'invalid-request'],
    [() => bot.file.write({ path: 'nothing' }), 'invalid-request'],
    [() => bot.file.list({ path: 'link' }), 'invalid-request'],
  ]) {
    expect((await failure(call())).code, String(call)).toBe(code);
  }
});

test('port.open is a byte stream both ways, which a rebind ends', async ({ bot }) => {
  expect(await failure(bot.port.open({ port: 8000 }).next())).toMatchObject({
    code: 'not-found',
    message: expect.stringContaining('8000'),
  });
  await serve(bot, "require('net').createServer((socket) => socket.on('error', () => {}).pipe(socket))");
  const sent = randomBytes(20_000_000);
  const echoed = [];
  for await (const { bytes } of bot.port.open({ port: 8000 }, { upload: [sent] })) echoed.push(bytes);
  expect(digest(Buffer.concat(echoed))).toBe(digest(sent));

  const open = bot.port.open({ port: 8000, bytes: 'hello' });
  await open.next();
  expect(text((await open.next()).value.bytes)).toBe('hello');
  await bot.computer.rebind();
  expect(await failure(open.next())).toMatchObject({ reason: 'backend_replaced' });
});

test('computerd forward reaches a web server, follows a new assignment, and ends with its User', async ({
  host,
  bot,
}) => {
  const echo = "require('http').createServer((request, response) => request.pipe(response))";
  await serve(bot, echo);
  const forward = spawnCli([
    'forward',
    host.userId,
    '8000',
    '--bot',
    'bot',
    '--local-port',
    '0',
    '--json',
    '--state-dir',
    host.stateDir,
  ]);
  try {
    const { address } = JSON.parse((await once(createInterface(forward.stdout), 'line'))[0]);
    const bodies = ['one', 'two', 'x'.repeat(3_000_000)];
    const replies = await Promise.all(
      bodies.map(async (body) => (await fetch(`http://${address}/`, { method: 'POST', body })).text()),
    );
    expect(replies.map(digest)).toEqual(bodies.map(digest));

    const post = () => fetch(`http://${address}/`, { method: 'POST', body: 'again' });
    await host.client.computer.assign({ userId: host.userId, configuration: { timezone: 'Europe/Berlin' } });
    await serve(await host.open(), echo);
    expect(await (await post()).text()).toBe('again');
    const ended = once(forward, 'close');
    await host.client.computer.destroy({ userId: host.userId, purge: true });
    await failure(post());
    expect(await ended).toEqual([1, null]);
    expect(await host.containers()).toEqual([]);
  } finally {
    forward.kill();
  }
});

test('a path that begins with ~ is in the home directory', async ({ bot }) => {
  expect(await bot.file.write({ path: '~/shared/a.md', text: 'a' })).toMatchObject({ path: '/home/box/shared/a.md' });
  expect((await bot.file.read({ path: '~/shared/a.md' })).size).toBe(1);
  expect((await bot.file.list({ path: '~' })).path).toBe('/home/box');
  expect(await sh(bot, 'pwd', { cwd: '~/shared' })).toBe('/home/box/shared');
  for (const path of ['./~/b', '~$report.docx']) await bot.file.write({ path, text: 'b' });
  expect(await sh(bot, 'cat ./~/b ./~?report.docx')).toBe('bb');
});
