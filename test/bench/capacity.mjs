// What 40 running Computers cost their daemon, when idle and when each of their Bots works.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Host } from '../support/host.js';
import { megabytesOf } from './cpu.mjs';
import { cpuMsFor } from './daemon-cost.mjs';
import { elapsed, inMs, median, percentiles, rounded } from './timing.mjs';

const COMPUTERS = 40;
const [SETTLING_MS, IDLE_MS] = [15_000, 60_000];
const [STEP_MS, STEPS] = [3000, 12];

/** Each Enter fills the screen with new text. Forty browsers would leave the daemon no processor. */
const REDRAW = 'while read; do clear; head -c 6000 /dev/urandom | base64 -w 0; done';

async function openTerminal(bot) {
  await bot.process.launch({
    processId: 'terminal',
    command: `xterm -maximized -e bash -c '${REDRAW}'`,
  });
  while (!(await bot.window.list()).windows.some(({ focused }) => focused)) await sleep(100);
}

/** Resolves to how long each step took, until its settled frame. */
async function work(bot, index) {
  const [start, times] = [performance.now() + (index * STEP_MS) / COMPUTERS, []];
  for (let step = 0; step < STEPS; step++) {
    await sleep(Math.max(0, start + step * STEP_MS - performance.now()));
    const act = async () =>
      assert((await bot.input.act({ actions: [{ type: 'key', keys: 'Enter' }], capture: true })).changed);
    times.push(await elapsed(act));
  }
  return times;
}

export async function measureCapacity() {
  const host = await new Host().start({ logLevel: 'info', idle: { pauseAfterMs: null } });
  const [bots, opens] = [[], []];
  const megabytes = () => megabytesOf(host.process.pid, 'Rss');
  const shareOf = async (task) => {
    const start = performance.now();
    const { all, mainThread } = await cpuMsFor(host, task);
    const percent = (ms) => (100 * ms) / (performance.now() - start);
    assert.deepEqual((await host.client.daemon.status()).computers, { running: COMPUTERS });
    return { 'CPU, % of a core': percent(all), 'of that, the main thread': percent(mainThread), MB: megabytes() };
  };
  try {
    let withOne;
    while (bots.length < COMPUTERS) {
      opens.push(await elapsed(async () => bots.push(await host.open('bot', `user-${bots.length}`))));
      await openTerminal(bots.at(-1));
      await bots.at(-1).screen.capture();
      withOne ??= megabytes();
    }
    await sleep(SETTLING_MS);
    const idle = await shareOf(() => sleep(IDLE_MS));
    let times;
    const busy = await shareOf(async () => {
      times = (await Promise.all(bots.map(work))).flat();
    });
    return {
      provider: bots[0].opened.assignment.providerId,
      coldOpenMs: median(opens),
      withOne,
      idle,
      busy,
      step: percentiles(times),
    };
  } finally {
    await host.dispose();
  }
}

export function printCapacity({ provider, coldOpenMs, withOne, idle, busy, step }) {
  console.log(`The daemon with ${COMPUTERS} Computers on ${provider}. With one it takes ${Math.round(withOne)} MB.`);
  console.table({ Idle: rounded(idle, 1), [`Each takes a step every ${STEP_MS / 1000} s`]: rounded(busy, 1) });
  console.log(`A step takes ${inMs(step)} ms (p50 / p95), and a cold open ${Math.round(coldOpenMs)} ms.`);
}
