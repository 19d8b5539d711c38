import { expect } from 'vitest';
import { browserOf } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { ECHO_PORT, OTHER_TLS_PORT } from '../support/internet.js';
import { connect, overHttp } from '../support/mcp.js';
import { connected, eventsOf, said, test } from './fixtures.js';

const allow = (host, ...hosts) => host.client.network.configure({ userId: host.userId, allow: hosts });

async function openListed(host, ...hosts) {
  await host.client.computer.assign({ userId: host.userId, configuration: { network: { allow: hosts } } });
  return host.open();
}

const hostsSeenBy = ({ requests }) => [...new Set(requests.map(({ host }) => host))];

test('a list holds against other names, ports, addresses and questions', async ({ host, internet }) => {
  const bot = await openListed(host, 'Good.Example.Test', '*.wide.example.test', `good.example.test:${ECHO_PORT}`);
  expect(await sh(bot, 'curl -fsS https://good.example.test/echo | jq -r .host')).toBe('good.example.test');
  expect(await sh(bot, 'curl -fsS http://a.b.wide.example.test/echo | jq -r .host')).toBe('a.b.wide.example.test');
  expect(await sh(bot, `echo there | socat - TCP:good.example.test:${ECHO_PORT}`)).toBe('there');

  const refused = {
    'curl -sS https://evil.example.test': 'evil.example.test:443: it is not on',
    'curl -sS http://evil.example.test': 'evil.example.test:80: it is not on',
    "curl -sS --noproxy '*' https://evil.example.test": 'evil.example.test:443: it is not on',
    'curl -sS http://wide.example.test': 'wide.example.test:80: it is not on',
    'curl -sS http://notgood.example.test': 'notgood.example.test:80: it is not on',
    [`curl -sS https://good.example.test:${OTHER_TLS_PORT}`]: `good.example.test:${OTHER_TLS_PORT}: it is not on`,
    [`curl -sS 'http://[::ffff:${internet.address}]'`]: ']:80: it is not on',
    'ssh good.example.test': 'good.example.test:22: it is not on',
    'curl -sS --connect-to ::good.example.test:443 https://evil.example.test': 'evil.example.test:443: the connection',
    "curl -sS --noproxy '*' -H 'Host: evil.example.test' http://good.example.test": 'evil.example.test:80: the conn',
    'curl -sS http://good.example.test:443': 'good.example.test:443: this port takes only',
    "echo 'GET / HTTP/1.0\n' | openssl s_client -quiet -noservername good.example.test:443": 'this port takes only',
  };
  for (const [command, words] of Object.entries(refused)) expect(await said(bot, command), command).toContain(words);
  await said(bot, 'getent hosts stolen-data.example.test; curl -s stolen-data.example.test');
  expect(hostsSeenBy(internet)).toEqual(['good.example.test', 'a.b.wide.example.test']);
  expect([...new Set(internet.questions)]).toEqual(['good.example.test', 'a.b.wide.example.test']);
});

test('a listed name that turns to a private address is refused', async ({ host, internet }) => {
  const bot = await openListed(host, 'turning.example.test');
  await sh(bot, 'curl -fsS https://turning.example.test/echo');
  internet.zone['turning.example.test'] = internet.privateAddress;
  expect(await said(bot, 'curl -sS https://turning.example.test/echo')).toContain('its address is private');
  expect(internet.requests.map(({ address }) => address)).toEqual([internet.address]);
});

test('narrowing the list cuts the connections that it forbids, and no others', async ({ host, bot, internet }) => {
  const held = [];
  internet.routes.hold = (_, response) => held.push(response) && response.write('begun\n');
  const hold = (name) => connected(bot, `curl -sN https://${name}.example.test/hold`);
  const unlisted = await hold('early');
  expect(await allow(host, 'kept.example.test', 'cut.example.test')).toMatchObject({ rebound: false });
  expect(await unlisted.ended).toBe('begun\nfailed');
  const [kept, cut] = [await hold('kept'), await hold('cut')];
  await allow(host, 'kept.example.test');
  expect(await cut.ended).toBe('begun\nfailed');
  held[1].end('whole\n');
  expect(await kept.ended).toBe('begun\nwhole');

  await host.client.network.configure({ userId: host.userId, allow: null });
  await sh(bot, 'curl -fsS https://cut.example.test/echo');
});

test("a Bot's token cannot change the list, and it outlasts a crash and a new recipe", async ({ host }) => {
  const bot = await openListed(host, 'good.example.test');
  const client = host.connect({ token: (await host.client.token.create(host.ids)).token });
  const { userId } = host;
  const attempts = [
    client.network.configure({ userId, allow: null }),
    client.computer.assign({ userId, configuration: { network: 'default' } }),
    client.computer.reprovision({ userId, configuration: { network: 'default' } }),
    client.secret.set({ userId, name: 'KEY', value: 'some value', hosts: ['evil.example.test'] }),
  ];
  for (const error of await Promise.all(attempts.map(failure))) expect(error.code).toBe('forbidden');
  await host.crashAndRestart();
  expect(await said(bot, 'curl -sS https://evil.example.test')).toContain('not on');
  await host.client.computer.assign({ userId, configuration: { timezone: 'Europe/Berlin' } });
  expect(await said(await host.open(), 'curl -sS https://evil.example.test')).toContain('not on');
});

test('a refusal is told to the model, and shows in the log and the events', async ({ host }) => {
  const bot = await openListed(host, 'good.example.test');
  const { use } = await connect(overHttp(host));
  const command = 'curl -s https://good.example.test/echo >/dev/null; curl -sf https://evil.example.test';
  expect(await use('exec', { command })).toMatchObject({ exitCode: 22, refusedHosts: ['evil.example.test:443'] });
  expect(await use('exec', { command: 'true' })).not.toHaveProperty('refusedHosts');
  const page = await browserOf(bot).perform('navigate', { url: 'https://other.example.test' });
  expect(page.accessibilitySnapshot).toContain('computerd refused other.example.test:443');

  const own = (list) => list.filter(({ host }) => host?.endsWith('.example.test'));
  await host.stop();
  await host.start();
  const entries = own((await bot.network.log()).entries);
  expect(entries).toMatchObject([
    { host: 'other.example.test', port: 443, allowed: false, reason: 'not_listed' },
    { host: 'evil.example.test', port: 443, allowed: false, reason: 'not_listed', connections: 1 },
    { host: 'good.example.test', port: 443, allowed: true, connections: 1 },
  ]);
  expect(Math.min(entries[2].sentBytes, entries[2].receivedBytes)).toBeGreaterThan(500);
  expect(own(await eventsOf(host)).map(({ type, host }) => `${type} ${host}`)).toEqual([
    'network.reached good.example.test',
    'network.refused evil.example.test',
    'network.refused other.example.test',
  ]);
  expect((await host.cli(['network', 'log', host.userId])).stdout).toMatch(
    /evil.example.test:443 +refused: not_listed/,
  );
});
