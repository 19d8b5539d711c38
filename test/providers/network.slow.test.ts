// All traffic here stays between two network namespaces that this file makes: the engine's, and one of test hosts.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, beforeAll, expect } from 'vitest';
import { SYSTEM_PATH } from '../../dist/daemon/setup/system.js';
import { lastLinesOf } from '../../dist/src/providers/docker/exec-stream.js';
import { sh } from '../support/computer.js';
import { firewallImage, minimalImage } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { editedEngine } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';
import { MTU, NAME_SERVER, SecondEngine } from '../support/second-engine.js';

/** The first is from a range for documentation, and stands for the internet. */
const HOSTS = ['203.0.113.2', '10.77.0.2', '10.77.0.3', '172.30.0.2', '192.168.77.2', '100.64.0.2'];
const ENGINE_HOST = '203.0.113.1';
const LISTEN = `for (const port of [53, 9000]) require('net').createServer((socket) => socket.end('reached')).listen(port, '0.0.0.0', console.log)`;

const engine = new SecondEngine();
const listeners = [];
let config;

/** The daemon is not in the engine's namespace, so nothing here may use the gateway. */
const network = { internet: true };

const inNamespace = (pid, script) =>
  execFileSync('nsenter', [`--net=/proc/${pid}/ns/net`, 'sh', '-ec', script], { env: { PATH: SYSTEM_PATH } });

async function listenUnder(...command) {
  const child = spawn(command[0], [...command.slice(1), process.execPath, '-e', LISTEN], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  listeners.push(child);
  await once(child.stdout, 'data');
  return child.pid;
}

/** Joins the engine's namespace to a new one with the test hosts, and has its own host listen too. */
async function wire() {
  const outside = await listenUnder('unshare', '--net');
  await listenUnder('nsenter', `--net=/proc/${engine.pid}/ns/net`);
  inNamespace(
    engine.pid,
    `ip link add out type veth peer name in netns ${outside}; ip address add ${ENGINE_HOST}/24 dev out
    ip link set out up; ${HOSTS.slice(1)
      .map((address) => `ip route add ${address} dev out`)
      .join('; ')}`,
  );
  inNamespace(
    outside,
    `${HOSTS.map((address) => `ip address add ${address}/24 dev in`).join('; ')}; ip link set in up`,
  );
}

async function reachedBy(bot, addresses = [ENGINE_HOST, ...HOSTS], port = 9000) {
  const knock =
    'for to in $TO; do [ "$(socat -u TCP:$to:$PORT,connect-timeout=5 - 2>/dev/null)" != reached ] || echo $to; done';
  return (await sh(bot, knock, { env: { TO: addresses.join(' '), PORT: `${port}` } })).split('\n').filter(Boolean);
}

beforeAll(async () => {
  await engine.start();
  for (const image of [await minimalImage(), await firewallImage()]) await engine.load(image);
  config = { network, computer: { image: await minimalImage() }, providers: [{ id: 'bridged', host: engine.host }] };
  await wire();
});

afterAll(async () => {
  for (const child of listeners) child.kill();
  await engine.dispose();
});

test('a Computer reaches the internet, but its host and private addresses only as the operator allows', async ({
  startHost,
}) => {
  const host = await startHost(config);
  const bot = await host.open();
  const [{ Gateway }] = (await engine.docker.getNetwork('computerd').inspect()).IPAM.Config;
  expect(await reachedBy(bot, [Gateway, ENGINE_HOST, ...HOSTS])).toEqual([HOSTS[0]]);
  expect(await reachedBy(bot, [Gateway, ENGINE_HOST, ...HOSTS], 53)).toEqual([HOSTS[0], NAME_SERVER]);
  expect((await host.health()).warnings).toEqual([]);
  const countedBytes = async () =>
    Number(await sh(bot, 'cd /sys/class/net/eth0/statistics; echo $(($(<rx_bytes) + $(<tx_bytes)))'));
  const [before, { users }, after] = [await countedBytes(), await host.client.usage.get(), await countedBytes()];
  expect([before > 0, before <= users[0].networkBytes, users[0].networkBytes <= after]).toEqual([true, true, true]);

  await host.stop();
  await host.start({
    ...config,
    network: { ...network, allow: ['10.77.0.2', '192.168.0.0/16', ENGINE_HOST, 'fd00::/64'] },
  });
  expect((await host.health()).warnings).toEqual([]);
  expect(await reachedBy(bot)).toEqual([ENGINE_HOST, HOSTS[0], '10.77.0.2', '192.168.77.2']);
  await bot.computer.destroy();
});

test('the rule set rejects link-local addresses and the endpoint of Azure hosts', async ({ startHost }) => {
  await (await startHost(config)).health();
  const reader = await engine.docker.createContainer({
    Image: await firewallImage(),
    Cmd: ['nft', 'list', 'chain', 'inet', 'computerd_computerd', 'forward'],
    HostConfig: { NetworkMode: 'host', CapAdd: ['NET_ADMIN'] },
  });
  await reader.start();
  await reader.wait();
  const rules = await lastLinesOf(reader);
  await reader.remove();
  expect(rules).toMatch(/^\s*ip daddr \{[^}]* 169\.254\.0\.0\/16,[^}]*\} reject/m);
  expect(rules).toMatch(/^\s*ip daddr \{[^}]* 168\.63\.129\.16,[^}]*\} reject/m);
  expect(rules.match(/.*dport 53.*/g)).toEqual([expect.stringContaining(`ip daddr ${NAME_SERVER} `)]);
  expect(rules).toMatch(/^\s*ip6 daddr \{[^}]* fe80::\/10,[^}]*\} reject/m);
});

const through = async (edits) => ({
  ...config,
  providers: [{ id: 'edited', host: await editedEngine(engine.host, `${scratchDirectory()}/engine.sock`, edits) }],
});

test('the rules are applied on an engine that remaps users', async ({ startHost }) => {
  const onCreate = ({ HostConfig: { NetworkMode, UsernsMode } }) => {
    if (NetworkMode === 'host' && UsernsMode !== 'host')
      throw new Error("cannot share the host's network namespace when user namespaces are enabled");
  };
  const bot = await (await startHost(await through({ onCreate }))).open();
  expect(await reachedBy(bot)).toEqual([HOSTS[0]]);
  await bot.computer.destroy();
});

test.for([
  [
    'keeps its bridges elsewhere',
    /DETACH_NETNS/,
    ({ HostConfig }) => HostConfig.NetworkMode === 'host' && Object.assign(HostConfig, { NetworkMode: 'none' }),
  ],
  ['cannot run nft', /nft failed: .*not permitted/s, ({ HostConfig }) => delete HostConfig.CapAdd],
])(
  'a Computer has only loopback on an engine that %s, and health and the doctor say why',
  async ([, cause, onCreate], { startHost }) => {
    const host = await startHost(await through({ onCreate }));
    const bot = await host.open();
    expect(await sh(bot, 'ls /sys/class/net')).toBe('lo');
    expect((await host.health()).warnings).toMatchObject([
      { name: 'network-unrestricted', message: expect.stringMatching(cause) },
    ]);
    expect((await host.cli(['doctor'])).stdout).toMatch(cause);
    await bot.computer.destroy();
  },
);

test('a Computer has only loopback once the image that applies the rules is gone', async ({ startHost }) => {
  await engine.docker.getImage(await firewallImage()).remove();
  const host = await startHost(config);
  const bot = await host.open();
  expect(await sh(bot, 'ls /sys/class/net')).toBe('lo');
  expect((await host.health()).warnings).toMatchObject([
    { message: expect.stringMatching(/computerd-firewall.* is not on/) },
  ]);

  await engine.load(await firewallImage());
  await expect.poll(async () => (await host.health()).warnings, { interval: 500 }).toEqual([]);
  await bot.computer.rebind();
  expect(await reachedBy(bot)).toEqual([HOSTS[0]]);
  await bot.computer.destroy();
});

test('a recipe turns the network off', async ({ startHost }) => {
  const host = await startHost(config);
  await host.client.computer.assign({ userId: 'user', configuration: { network: 'none' } });
  const bot = await host.open();
  expect([await sh(bot, 'ls /sys/class/net'), await reachedBy(bot)]).toEqual(['lo', []]);
  await bot.computer.destroy();
});

test('a first list or secret takes a Computer off its own network', async ({ startHost }) => {
  const host = await startHost(config);
  const changes = {
    listed: (userId) => host.client.network.configure({ userId, allow: [] }),
    keyed: (userId) => host.client.secret.set({ userId, name: 'KEY', value: 'some value', hosts: ['example.test'] }),
  };
  for (const [userId, change] of Object.entries(changes)) {
    const bot = await host.open('bot', userId);
    await sh(bot, 'echo kept >note');
    expect([(await bot.computer.get()).connectivity, await reachedBy(bot)]).toEqual(['direct', [HOSTS[0]]]);
    expect([(await change(userId)).rebound, (await change(userId)).rebound]).toEqual([true, false]);
    expect([(await bot.computer.get()).connectivity, await reachedBy(bot)]).toEqual(['gateway', []]);
    expect(await sh(bot, 'ls /sys/class/net; cat note')).toBe('lo\nkept');
    await bot.computer.destroy();
  }
});

test('after a restart of the engine the rules are back before any Computer', async ({ startHost }) => {
  const host = await startHost(config);
  const bot = await host.open();
  await engine.stop();
  await engine.start();
  await wire();
  expect(await reachedBy(bot)).toEqual([HOSTS[0]]);
  await bot.computer.destroy();
});

test("Computers get the engine's MTU, also where their network was made without it", async ({ startHost }) => {
  await engine.docker.createNetwork({ Name: 'older', Options: { 'com.docker.network.bridge.enable_icc': 'false' } });
  const bot = await (await startHost({ ...config, network: { ...network, name: 'older' } })).open();
  expect(await sh(bot, 'cat /sys/class/net/eth0/mtu')).toBe(`${MTU}`);
});
