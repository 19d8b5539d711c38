// Times the viewer's stream beside x11vnc on the same display.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WebSocket } from 'ws';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { Connection } from '../../dist/src/client/connection.js';
import { execStream } from '../../dist/src/providers/docker/exec-stream.js';
import { openPage, openTerminal, sh } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { Host } from '../support/host.js';
import { Rfb } from './rfb.mjs';
import { cpuMsOf, inMs, median, REST_MS, summarise, WARM_UP_ROUNDS } from './timing.mjs';

/** As the page asks. */
const WATCH = { format: 'png', motionQuality: 60, maxFps: 60, streamWindow: 3 };

const [SPELL_MS, SPELLS] = [5000, 3];
const WARM_UP_KEYS = 300;

const PAGE = `<body style="margin: 24px; font: 16px/1.4 serif"><p id="text"></p><script>
  const words = 'the quick agent looks at a screen and then acts on what it has seen thousands of times per task'.split(' ');
  let state = 1;
  text.textContent = Array.from({ length: 60000 }, () => words[(state = (state * 48271) % 2147483647) % words.length]).join(' ');
  let isScrolling = false;
  const step = () => isScrolling && (scrollTo(0, (scrollY + 12) % 30000), requestAnimationFrame(step));
</script>`;

/** A viewer link's connection, with the events of `Rfb`. */
async function watch(host, bot, { control = false } = {}) {
  const link = await bot.viewer.open({ control });
  const socket = new WebSocket(`${host.url}/v1/ws`, { headers: { authorization: `Bearer ${link.url.split('#')[1]}` } });
  await once(socket, 'open');
  const [connection, viewer] = [new Connection(socket), new EventEmitter()];
  const { id: leaseId } = control ? await connection.request('control.acquire', {}, {}) : {};
  const onItem = ({ rectangles }, consumed) => {
    consumed();
    viewer.emit(
      'frame',
      rectangles.reduce((sum, { bytes }) => sum + bytes.length, 0),
    );
  };
  connection.request('screen.watch', { ...WATCH, leaseId }, { onItem }).catch(() => {});
  connection.request('screen.pointer', { leaseId }, {}).catch(() => {});
  await once(viewer, 'frame');
  return Object.assign(viewer, {
    press: (text) => connection.request('input.act', { leaseId, actions: [{ type: 'type', text }] }, {}),
    close: () => bot.viewer.revoke({ id: link.id }),
  });
}

async function watchVnc(host) {
  const exec = await (await host.container()).exec({
    Cmd: ['socat', '-b262144', 'STDIO', 'TCP:127.0.0.1:5900,nodelay,retry=50,interval=0.1'],
    AttachStdin: true,
    AttachStdout: true,
  });
  const viewer = await new Rfb(execStream(await exec.start({ hijack: true, stdin: true }))).start();
  await once(viewer, 'frame');
  return viewer;
}

/** From a key's press until the frame with its echo has arrived. Nothing else changes on the screen. */
async function timeKeys(viewer, rounds) {
  for (let key = 0; key < WARM_UP_KEYS; key++) await Promise.all([once(viewer, 'frame'), viewer.press('w')]);
  await sleep(2000);
  const times = [];
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    // It varies, so that presses fall on every phase of a server that polls.
    await sleep(2 * REST_MS + ((round * 7) % 23));
    const start = performance.now();
    const frame = once(viewer, 'frame').then(() => performance.now() - start);
    await viewer.press('k');
    times.push(await frame);
  }
  await viewer.close();
  return summarise(times);
}

/** What the slowest viewer got in one spell, and the daemon's CPU meanwhile. */
async function spell(host, viewers) {
  await sleep(1000);
  const got = viewers.map((viewer) => {
    const sizes = [];
    viewer.on('frame', (bytes) => sizes.push(bytes));
    return sizes;
  });
  const cpuBefore = cpuMsOf(host);
  await sleep(SPELL_MS);
  const [[sizes], cpuMs] = [got.map((one) => [...one]).sort((a, b) => a.length - b.length), cpuMsOf(host) - cpuBefore];
  for (const viewer of viewers) await viewer.close();
  const perSecond = (count) => (1000 * count) / SPELL_MS;
  return {
    fps: perSecond(sizes.length),
    bytesPerSecond: perSecond(sizes.reduce((sum, size) => sum + size, 0)),
    cpuMsPerSecond: perSecond(cpuMs),
  };
}

export async function measureViewer(rounds) {
  const host = await new Host().start({
    logLevel: 'info',
    computer: { image: await imageWith('computerd-bench', defaultImage(), 'x11vnc') },
  });
  try {
    const bot = await host.open();
    await openTerminal(bot, 'stty -icanon; cat >typed');
    const ours = await timeKeys(await watch(host, bot, { control: true }), rounds);
    // A takeover would cut x11vnc off, so it starts afterwards.
    await bot.process.launch({
      processId: 'vnc',
      command: 'exec x11vnc -localhost -noipv6 -rfbport 5900 -nopw -forever -nocursor -nosel -quiet',
    });
    const latency = { ours, vnc: await timeKeys(await watchVnc(host), rounds) };
    assert.equal(await sh(bot, 'tr -cd k <typed | wc -c'), `${2 * (WARM_UP_ROUNDS + rounds)}`, 'keys were lost');

    const evaluate = await openPage(bot, PAGE);
    const sides = {
      one: async () => [await watch(host, bot)],
      ten: () => Promise.all(Array.from({ length: 10 }, () => watch(host, bot))),
      vnc: async () => [await watchVnc(host)],
    };
    await evaluate('isScrolling = true; step()');
    const spells = { one: [], ten: [], vnc: [] };
    for (let round = 0; round < SPELLS; round++)
      for (const [name, open] of Object.entries(sides)) spells[name].push(await spell(host, await open()));
    const medianOf = (all) =>
      Object.fromEntries(Object.keys(all[0]).map((field) => [field, median(all.map((one) => one[field]))]));
    const scrolling = Object.fromEntries(Object.entries(spells).map(([name, all]) => [name, medianOf(all)]));
    await evaluate('isScrolling = false');
    await sleep(2000);
    return { latency, scrolling, stillBytes: (await spell(host, await sides.one())).bytesPerSecond };
  } finally {
    await host.dispose();
  }
}

export function printViewer({ latency, scrolling: { one, ten, vnc }, stillBytes }, rounds) {
  console.log(
    `Key to frame, p50 / p95 of ${rounds}: computerd ${inMs(latency.ours)} ms, x11vnc ${inMs(latency.vnc)} ms.`,
  );
  const row = ({ fps, bytesPerSecond }) => ({
    'frames a second': fps,
    'MB a second': +(bytesPerSecond / 1e6).toFixed(1),
  });
  const withCpu = (side) => ({ ...row(side), "the daemon's CPU, ms a second": Math.round(side.cpuMsPerSecond) });
  console.log('While a page of text scrolls');
  console.table({ 'one viewer': withCpu(one), 'ten viewers, the slowest': withCpu(ten), x11vnc: row(vnc) });
  const ratio = ten.cpuMsPerSecond / one.cpuMsPerSecond;
  console.log(
    `Ten viewers cost ${ratio.toFixed(2)} times the CPU of one, or ${((ratio * one.fps) / ten.fps).toFixed(2)} times for each frame.`,
  );
  console.log(`A still screen sends ${stillBytes} bytes of frames a second.`);
}
