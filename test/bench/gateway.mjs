// The gateway, beside the same curl in a container that shares the host's network.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh } from '../support/computer.js';
import { docker } from '../support/engine.js';
import { Host } from '../support/host.js';
import { Internet } from '../support/internet.js';
import { openTextPage, TEXT } from './page.mjs';
import { elapsed, inMs, inTurns, median, percentiles, rounded } from './timing.mjs';

const [DOWNLOAD_MIB, DOWNLOADS, REQUESTS, CLICKS, CLICK_PAUSE_MS] = [512, 5, 40, 400, 25];
const [PLAIN, KEYED] = ['www.example.test', 'api.example.test'];

/** In a thread of its own, so that serving a download does not hold up the timing of clicks. */
async function serveSites() {
  const internet = await new Internet().start();
  const blocks = Array(DOWNLOAD_MIB).fill(randomBytes(2 ** 20));
  internet.routes.large = (_, response) => Readable.from(blocks).pipe(response);
  const { network, authority, address } = internet;
  parentPort.once('message', () => internet.close()).postMessage({ network, authority, address });
}

if (!isMainThread) await serveSites();

async function startDirect({ address, authority }) {
  const container = await docker.createContainer({
    Image: defaultImage(),
    Entrypoint: ['sleep', 'infinity'],
    Env: [`AUTHORITY=${readFileSync(authority)}`],
    HostConfig: { NetworkMode: 'host', ExtraHosts: [`${PLAIN}:${address}`] },
  });
  await container.start();
  const run = async (command) => {
    const exec = await container.exec({ Cmd: ['bash', '-c', command], AttachStdout: true, Tty: true });
    return (await text(await exec.start({ Tty: true }))).trim();
  };
  await run('{ echo "$AUTHORITY"; cat /etc/ssl/certs/ca-certificates.crt; } >/tmp/all; echo "$AUTHORITY" >/tmp/few');
  return { run, container };
}

/** Resolves to the median of curl's own times, in ms. */
async function timeOf({ run, host }, { path, trust = 'all', count = 1, bytes, isReused }) {
  const curl = `curl -fsS --cacert /tmp/${trust} -w '%{stderr}%{time_total} %{size_download}\\n'`;
  const url = `https://${host}/${path}`;
  const command = isReused ? `${curl} '${url}?[1-${count}]'` : `for _ in $(seq ${count}); do ${curl} ${url}; done`;
  const rows = (await run(`{ ${command}; } 2>&1 >/dev/null`)).split('\n').map((line) => line.split(' ').map(Number));
  assert(rows.length === count && rows.every(([, size]) => (bytes ? size === bytes : size > 0)), rows.join('\n'));
  return median(rows.map(([seconds]) => seconds * 1000));
}

const CASES = {
  [`A download of ${DOWNLOAD_MIB} MiB`]: { path: 'large', bytes: DOWNLOAD_MIB * 2 ** 20 },
  'A small HTTPS request': { path: 'echo', count: REQUESTS },
  'The same, with only the needed authorities to load': { path: 'echo', count: REQUESTS, trust: 'few' },
  'The same, on an open connection': { path: 'echo', count: 10 * REQUESTS, isReused: true },
};

async function clickWhileDownloading(bot) {
  const page = await openTextPage(bot);
  let sent = 0;
  const click = () => bot.input.act({ actions: [{ type: 'click', ...TEXT }] }).then(() => sent++);
  const clicks = async () => {
    const times = [];
    while (times.length < CLICKS) times.push(await sleep(CLICK_PAUSE_MS).then(() => elapsed(click)));
    return percentiles(times);
  };
  while (sent < 1500) await click();
  const quiet = await clicks();
  await bot.process.launch({
    processId: 'load',
    command: `while curl -fsS https://${PLAIN}/large >/dev/null; do :; done`,
  });
  const busy = await clicks();
  assert.equal((await bot.process.inspect({ processId: 'load' })).status, 'running');
  assert.equal(await page('painted().then(() => clicks)'), sent);
  return { quiet, busy, ratio: busy.p95 / quiet.p95 };
}

export async function measureGateway() {
  const worker = new Worker(new URL(import.meta.url));
  const [sites] = await once(worker, 'message');
  const host = await new Host({ NODE_EXTRA_CA_CERTS: sites.authority }).start({
    logLevel: 'info',
    network: sites.network,
  });
  const direct = await startDirect(sites);
  try {
    const bot = await host.open();
    await bot.network.configure({ allow: [PLAIN, KEYED] });
    await bot.secret.set({ name: 'KEY', value: crypto.randomUUID(), hosts: [KEYED] });
    await sh(bot, 'cp $SSL_CERT_FILE /tmp/all; cp $NODE_EXTRA_CA_CERTS /tmp/few');
    const run = (command) => sh(bot, command);
    const sides = [
      { run: direct.run, host: PLAIN },
      { run, host: PLAIN },
      { run, host: KEYED },
    ];
    const cases = {};
    for (const [name, wish] of Object.entries(CASES)) {
      const [directMs, gatewayMs, secretMs] = await inTurns(sides, DOWNLOADS, (side) => timeOf(side, wish));
      cases[name] = { directMs, gatewayMs, ratio: gatewayMs / directMs, secretMs, secretRatio: secretMs / directMs };
    }
    return { cases, clicks: await clickWhileDownloading(bot) };
  } finally {
    worker.postMessage('close');
    await Promise.all([host.dispose(), direct.container.remove({ force: true })]);
  }
}

export function printGateway({ cases, clicks: { quiet, busy, ratio } }) {
  console.table(Object.fromEntries(Object.entries(cases).map(([name, row]) => [name, rounded(row, 2)])));
  console.log(
    `A click, p50 / p95 ms: ${inMs(quiet)} when quiet, ${inMs(busy)} during a download; p95 ${ratio.toFixed(2)} times as long.`,
  );
}
