// What a Computer costs its daemon, when idle and at work. The daemon's browser workers count as the daemon.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { browserOf, serveSite } from '../support/browser.js';
import { Host } from '../support/host.js';
import { megabytesOf, readProc } from './cpu.mjs';
import { openTextPage, TEXT } from './page.mjs';
import { cpuMsOfPid, elapsed, median, REST_MS, rounded } from './timing.mjs';

const COMPUTERS = 20;
const [SETTLING_MS, IDLE_MS] = [30_000, 60_000];
const WARM_UP_CALLS = 30;

export async function measureCapacity(rounds) {
  const host = await new Host().start({ logLevel: 'info', idle: { pauseAfterMs: null } });
  const { pid } = host.process;
  const total = (measure) =>
    [pid, ...readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean)].reduce(
      (sum, one) => sum + measure(one),
      0,
    );
  const mainThreadMs = () => Number.parseInt(readProc(pid, `task/${pid}/schedstat`), 10) / 1e6;
  const cpuMs = async (work) => {
    const before = [total(cpuMsOfPid), mainThreadMs()];
    await work();
    return { all: total(cpuMsOfPid) - before[0], mainThread: mainThreadMs() - before[1] };
  };
  const perCall = async (call, prepare) => {
    const spent = [];
    for (let round = -WARM_UP_CALLS; round < rounds; round++) {
      await prepare?.();
      spent.push(await cpuMs(() => call().then(() => sleep(REST_MS))));
    }
    const mean = (part) => spent.slice(WARM_UP_CALLS).reduce((sum, one) => sum + one[part], 0) / rounds;
    return { all: mean('all'), mainThread: mean('mainThread') };
  };
  const [bots, opens] = [[], []];
  const idleWith = async (count) => {
    while (bots.length < count) {
      opens.push(await elapsed(async () => bots.push(await host.open('bot', `user-${bots.length}`))));
      await bots.at(-1).screen.capture();
    }
    await sleep(SETTLING_MS);
    const spent = await cpuMs(() => sleep(IDLE_MS));
    assert.deepEqual((await host.client.daemon.status()).computers, { running: count });
    return { ...spent, megabytes: megabytesOf(pid, 'Rss') };
  };

  try {
    const [one, many] = [await idleWith(1), await idleWith(1 + COMPUTERS)];
    const each = (part) => (many[part] - one[part]) / COMPUTERS;
    const [seeing, browsing] = bots;
    const page = await openTextPage(seeing);
    const step = () => seeing.input.act({ actions: [{ type: 'click', ...TEXT }] }).then(() => seeing.screen.capture());
    const cpu = {
      'An idle minute': { all: each('all'), mainThread: each('mainThread') },
      'A click and a capture, after a full repaint': await perCall(step, () => page('repaint()')),
      'A command': await perCall(() => seeing.exec.run({ executable: 'true' })),
    };
    assert.equal(await page('clicks'), WARM_UP_CALLS + rounds);
    await serveSite(browsing);
    cpu['A browser navigation, with its snapshot'] = await perCall(() => browserOf(browsing).go('/'));
    const workers = total((one) => (one === pid ? 0 : megabytesOf(one, 'Pss')));
    return {
      provider: seeing.opened.assignment.providerId,
      coldOpenMs: median(opens),
      cpu,
      megabytes: { daemon: one.megabytes, eachComputer: each('megabytes'), browserWorker: workers },
    };
  } finally {
    await host.dispose();
  }
}

export function printCapacity({ provider, coldOpenMs, cpu, megabytes }) {
  console.log(
    `The daemon's processor time for one Computer on ${provider}, in ms. A cold open takes ${Math.round(coldOpenMs)}.`,
  );
  console.table(Object.fromEntries(Object.entries(cpu).map(([name, parts]) => [name, rounded(parts, 1)])));
  console.table({ 'Memory, MB': rounded(megabytes, 1) });
}
