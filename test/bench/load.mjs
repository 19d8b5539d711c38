// Shows what other work costs an agent: a large file being synced, and 20 Computers on the host.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { megabytesOf, processesOf } from './cpu.mjs';
import { openTextPage, TEXT } from './page.mjs';
import { cpuMsOfPid, elapsed, inMs, median, percentiles, rounded } from './timing.mjs';

const [CLICKS, CLICK_PAUSE_MS] = [400, 25];
const [FEW, MANY, CAPTURES] = [2, 20, 2000];

/** V8 collects once or twice in the first seconds of rest. The idle time holds at least one of each Computer's full scans. */
const [SETTLING_MS, IDLE_MS] = [30_000, 60_000];

async function withHost(work) {
  const host = await new Host().start({ logLevel: 'info', idle: { pauseAfterMs: null } });
  return work(host).finally(() => host.dispose());
}

async function clickWhileSyncing(host) {
  const bot = await host.open();
  const page = await openTextPage(bot);
  let sent = 0;
  const click = () => bot.input.act({ actions: [{ type: 'click', ...TEXT }] }).then(() => sent++);
  const clickWhile = async (goesOn) => {
    const times = [];
    while (goesOn(times.length)) times.push(await sleep(CLICK_PAUSE_MS).then(() => elapsed(click)));
    return { ...percentiles(times), clicks: times.length };
  };
  while (sent < 1500) await click();
  // Outside of any root, so that the sync begins when it is moved into one.
  await sh(bot, 'head -c 1G /dev/urandom >~/large; sync');
  const quiet = await clickWhile((count) => count < CLICKS);

  let isSyncing = true;
  await sh(bot, 'mv ~/large large');
  const synced = bot.sync.reconcile().finally(() => {
    isSyncing = false;
  });
  const busy = await clickWhile(() => isSyncing);
  await synced;
  assert.equal((await bot.workspace.stat({ root: { kind: 'bot-files' }, path: 'large' })).generation.size, 2 ** 30);
  assert.equal(await page('painted().then(() => clicks)'), sent);
  return { quiet, busy, ratio: busy.p95 / quiet.p95 };
}

async function crowd(host) {
  const bots = [];
  const captureWith = async (count) => {
    while (bots.length < count) bots.push(await host.open('bot', `user-${bots.length}`));
    const capture = (index) => elapsed(() => bots[index % count].screen.capture());
    // Each guest is as warm with many as with few.
    for (let index = 0; index < 500 * count; index++) await capture(index);
    const goingRound = async (some) => {
      const [times, before] = [[], cpuMsOfPid(host.process.pid)];
      for (let index = 0; index < CAPTURES; index++) times.push(await capture(index % some));
      return { ms: median(times), daemonCpuMs: (cpuMsOfPid(host.process.pid) - before) / CAPTURES };
    };
    return { two: await goingRound(FEW), all: await goingRound(count) };
  };
  const captures = { few: await captureWith(FEW), many: await captureWith(MANY) };

  await sleep(SETTLING_MS);
  const groups = Object.entries(await processesOf(host));
  const cpuMs = () => groups.map(([, processes]) => processes.reduce((sum, { pid }) => sum + cpuMsOfPid(pid), 0));
  const before = cpuMs();
  await sleep(IDLE_MS);
  const percent = cpuMs().map((after, index) => [groups[index][0], (100 * (after - before[index])) / IDLE_MS]);
  assert.deepEqual((await host.client.daemon.status()).computers, { running: MANY });

  const guests = groups.at(-1)[1].filter(({ name }) => name === 'computerd-guest');
  assert.equal(guests.length, MANY);
  const largest = (field) => Math.max(...guests.map(({ pid }) => megabytesOf(pid, field)));
  const computerMB = groups.at(-1)[1].reduce((sum, { pid }) => sum + megabytesOf(pid, 'Pss'), 0) / MANY;
  const memory = {
    guestRssMB: largest('Rss'),
    guestPssMB: largest('Pss'),
    computerMB,
    daemonMB: megabytesOf(host.process.pid, 'Rss'),
  };
  return { captures, idlePercent: Object.fromEntries(percent), memory };
}

export async function measureLoad(_, { only = '' }) {
  return {
    ...(new RegExp(only).test('sync') && { sync: await withHost(clickWhileSyncing) }),
    ...(new RegExp(only).test('crowd') && (await withHost(crowd))),
  };
}

export function printLoad({ sync, captures, idlePercent, memory }) {
  if (sync)
    console.log(
      `A click, p50 / p95 ms: ${inMs(sync.quiet)} when quiet, ${inMs(sync.busy)} while 1 GiB syncs; p95 ${sync.ratio.toFixed(2)} times as long.`,
    );
  if (!captures) return;
  console.table({
    [`A capture, going round ${FEW} Computers`]: rounded(captures.few.all, 2),
    [`The same ${FEW}, among ${MANY}`]: rounded(captures.many.two, 2),
    [`Going round all ${MANY}`]: rounded(captures.many.all, 2),
  });
  const all = Object.values(idlePercent).reduce((sum, part) => sum + part);
  console.table({ [`${MANY} idle Computers, % of a core`]: rounded({ ...idlePercent, all }, 2) });
  console.table({ Memory: rounded(memory, 1) });
}
