// Downloads that are large enough to get a lane.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { digest } from '../support/pixels.js';
import { said, test } from './fixtures.js';

const LARGE = randomBytes(40 * 2 ** 20);
const SITE = 'www.example.test';

const socketsOf = async (bot) =>
  Number(await sh(bot, 'ls -l /proc/$(pgrep -o -f ^computerd-guest)/fd | grep -c socket:'));

test.for(['with lanes', 'where no lane can be opened'])(
  'large downloads arrive whole, %s',
  async (kind, { host, bot, internet }) => {
    if (kind !== 'with lanes') rmSync(join(host.stateDir, 'sockets'), { recursive: true });
    internet.routes.large = (_, response) => response.end(LARGE);
    const ways = [
      `https://${SITE}/large`,
      `--noproxy '*' https://${SITE}/large`,
      `http://${SITE}/large`,
      `--noproxy '*' http://${SITE}/large`,
      `--limit-rate 20M https://${SITE}/large`,
    ];
    const fetchAll = () => Promise.all(ways.map((way) => sh(bot, `curl -fsS ${way} | sha256sum | cut -c1-64`)));
    expect(await fetchAll()).toEqual(ways.map(() => digest(LARGE)));
    await bot.network.configure({ allow: [SITE] });
    expect(await fetchAll()).toEqual(ways.map(() => digest(LARGE)));
  },
);

test.for([
  ['the server ends it', 'whole'],
  ['the server resets it', 'broken'],
  ['the list is narrowed', 'broken'],
  ['the daemon dies', 'broken'],
])('a download of no stated length, when %s, is %s', async ([how, outcome], { host, bot, internet }) => {
  let socket;
  internet.routes.open = (request) => {
    socket = request.socket;
    socket.write('HTTP/1.0 200 OK\r\n\r\n');
    socket.write(LARGE);
  };
  await sh(bot, `curl -fsS --noproxy '*' http://${SITE}/echo`);
  const quiet = await socketsOf(bot);
  const command = `curl -sN --noproxy '*' -o /tmp/got http://${SITE}/open && echo whole || echo broken`;
  await bot.process.launch({ processId: 'fetch', command });
  await expect.poll(() => said(bot, 'stat -c %s /tmp/got')).toBe(`${LARGE.length}`);
  // The program's own connection, and the lane.
  expect(await socketsOf(bot)).toBe(quiet + 2);
  if (how === 'the server ends it') socket.end();
  else if (how === 'the server resets it') socket.resetAndDestroy();
  else if (how === 'the list is narrowed') await bot.network.configure({ allow: [] });
  else await host.crashAndRestart();
  expect((await bot.process.wait({ processId: 'fetch' })).logTail).toBe(`${outcome}\n`);
  await expect.poll(() => socketsOf(bot)).toBeLessThanOrEqual(quiet);
});

test('a download arrives whole though another program takes its lane, and that program gets none of it', async ({
  bot,
  internet,
}) => {
  internet.routes.large = (_, response) => response.end(LARGE);
  const script = `import socket
while True:
  with socket.socket(socket.AF_UNIX) as own:
    if own.connect_ex("/.computerd/daemon/socket") == 0:
      try: print("got", len(own.recv(99)))
      except OSError: print("got 0")`;
  await bot.process.launch({ processId: 'early', command: 'python -c "$SCRIPT"', env: { SCRIPT: script } });
  const log = async () => {
    expect(await sh(bot, `curl -fsS https://${SITE}/large | sha256sum`)).toContain(digest(LARGE));
    return (await bot.process.inspect({ processId: 'early' })).logTail;
  };
  await expect.poll(log).toContain('got');
  for (const _ of [1, 2, 3]) expect(await log()).toMatch(/^(got 0\n)+/);
  expect(await log()).not.toMatch(/got [1-9]/);
});
