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
