// What a large root costs while nothing changes, and what a small change to a large file stores.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { storeBytes } from '../support/store.js';
import { processesOf } from './cpu.mjs';
import { cpuMsOfPid, elapsed, inTurns, median, rounded, timed } from './timing.mjs';
import { MAKE } from './trees.mjs';

const COUNTS = { small: 10_000, large: 100_000 };
const ROUNDS = 7;

/** Long enough for one periodic scan of the large root, and one automatic checkpoint. */
const IDLE_MS = 600_000;

const CHANGES = {
  append: 'head -c 1024 /dev/urandom >>files/0/0',
  edit: 'head -c 1024 /dev/urandom | dd of=files/0/0 bs=1024 seek=500000 conv=notrunc status=none',
};

const peakOf = (host) => 1024 * /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${host.process.pid}/status`))[1];

async function startWith(count, bytes) {
  // A pause would hide the cost of idling.
  const host = await new Host().start({
    logLevel: 'info',
    idle: { pauseAfterMs: 3_600_000, hibernateAfterMs: 7_200_000 },
  });
  const bot = await host.open();
  const inside = (command) => sh(bot, command, { env: { MAKE }, timeoutMs: 600_000 });
  await inside(`cd; mkdir files; node -e "$MAKE" ${count} ${bytes}; mv files "$OLDPWD"`);
  const pushMs = await timed(async () => assert.equal((await bot.sync.reconcile()).status, 'ok'));
  assert.equal((await bot.workspace.roots()).usedBytes, count * bytes);
  return { host, bot, inside, pushMs };
}

/** Until the Bot's files have been compared with the store, and a command has run. */
async function open({ bot, inside }) {
  const { sync } = await bot.computer.open();
  // An open does not wait for the end of a sync that takes long.
  assert.equal((sync.status === 'skipped' ? await bot.sync.reconcile() : sync).status, 'ok');
  await inside('true');
}

async function idleCpuMs({ host }) {
  const { daemon, computers } = await processesOf(host);
  const total = () => [...daemon, ...computers].reduce((sum, { pid }) => sum + cpuMsOfPid(pid), 0);
  const before = total();
  await sleep(IDLE_MS);
  return ((total() - before) * 60_000) / IDLE_MS;
}

async function withRoots(counts, measure) {
  const sides = [];
  try {
    for (const count of counts) sides.push(await startWith(count, 2000));
    return await measure(sides);
  } finally {
    for (const { host } of sides) await host.dispose();
  }
}

async function measureLargeRoot([empty, large]) {
  const finds = [];
  for (let round = 0; round < ROUNDS; round++)
    finds.push(await elapsed(() => large.inside("find . -printf '%i %s %T@ %C@\\n' >/dev/null")));
  const opens = await inTurns([empty, large], ROUNDS, (side) => timed(() => open(side)));
  const wakes = await inTurns([empty, large], ROUNDS, async (side) => {
    await side.bot.computer.hibernate();
    return timed(() => open(side));
  });
  const peakBytes = peakOf(large.host);
  return {
    ...{ findMs: median(finds), openMs: opens[1] - opens[0], wakeMs: wakes[1] - wakes[0], pushMs: large.pushMs },
    destroyMs: await timed(() => large.bot.computer.destroy()),
    restoreMs: await timed(() => open(large)),
    peakBytes: { synced: peakBytes, restored: peakOf(large.host), empty: peakOf(empty.host) },
  };
}

async function measureIdling(sides) {
  for (const side of sides) await open(side);
  await sleep(90_000);
  const [smallMs, largeMs] = await Promise.all(sides.map(idleCpuMs));
  return { smallMs, largeMs };
}

async function measureChanges() {
  const { host, bot, inside } = await startWith(1, 2 ** 30);
  try {
    const rows = {};
    for (const [name, command] of Object.entries(CHANGES)) {
      const before = storeBytes(host);
      const ms = await timed(() => inside(command).then(() => bot.sync.reconcile()));
      const { generation } = await bot.workspace.stat({ root: { kind: 'bot-files' }, path: 'files/0/0' });
      assert.equal(generation.contentHash, await inside('sha256sum files/0/0 | cut -c1-64'));
      rows[name] = { ms, storedBytes: storeBytes(host) - before };
    }
    return rows;
  } finally {
    await host.dispose();
  }
}

/** `--only` names one of them. */
const STEPS = {
  root: () => withRoots([0, COUNTS.large], measureLargeRoot),
  idle: () => withRoots([COUNTS.small, COUNTS.large], measureIdling),
  changes: measureChanges,
};

export async function measureStorage(_, { only }) {
  const report = {};
  for (const name of only ? [only] : Object.keys(STEPS)) report[name] = await STEPS[name]();
  return report;
}

export function printStorage({ root, idle, changes }) {
  const row = (ms, against) => rounded({ ms, against, ratio: ms / against }, 2);
  if (root) {
    const { findMs, openMs, wakeMs, pushMs, destroyMs, restoreMs, peakBytes } = root;
    console.log(`What a root of ${COUNTS.large} unchanged files adds, against find`);
    console.table({ open: row(openMs, findMs), wake: row(wakeMs, findMs) });
    console.log('In ms:', rounded({ 'first push': pushMs, destroy: destroyMs, restore: restoreMs }, 0));
    const megabytes = Object.entries(peakBytes).map(([name, bytes]) => [name, bytes / 1e6]);
    console.log("The daemon's peak memory, in MB:", rounded(Object.fromEntries(megabytes), 0));
  }
  if (idle) console.log(`CPU in an idle minute, against ${COUNTS.small} files:`, row(idle.largeMs, idle.smallMs));
  if (!changes) return;
  console.log('1 KiB changed in a file of 1 GiB');
  console.table(Object.fromEntries(Object.entries(changes).map(([name, row]) => [name, rounded(row, 0)])));
}
