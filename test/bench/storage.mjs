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

const COUNTS = { empty: 0, small: 10_000, large: 100_000 };
const ROUNDS = 7;

/** Two periodic scans. */
const IDLE_MS = 120_000;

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
  assert.equal((await bot.computer.open()).sync.status, 'ok');
  await inside('true');
}

async function idleCpuMs({ host }) {
  const { daemon, computers } = await processesOf(host);
  const total = () => [...daemon, ...computers].reduce((sum, { pid }) => sum + cpuMsOfPid(pid), 0);
  const before = total();
  await sleep(IDLE_MS);
  return ((total() - before) * 60_000) / IDLE_MS;
}

async function measureLargeRoot() {
  const sides = [];
  try {
    for (const count of Object.values(COUNTS)) sides.push(await startWith(count, 2000));
    const [empty, small, large] = sides;
    const finds = [];
    for (let round = 0; round < ROUNDS; round++)
      finds.push(await elapsed(() => large.inside("find . -printf '%i %s %T@ %C@\\n' >/dev/null")));
    const opens = await inTurns([empty, large], ROUNDS, (side) => timed(() => open(side)));
    const wakes = await inTurns([empty, large], ROUNDS, async (side) => {
      await side.bot.computer.hibernate();
      const wakeMs = await timed(() => open(side));
      await sleep(2000);
      return wakeMs;
    });
    await sleep(30_000);
    const [smallIdleMs, largeIdleMs] = await Promise.all([small, large].map(idleCpuMs));
    return {
      ...{ findMs: median(finds), openMs: opens[1] - opens[0], wakeMs: wakes[1] - wakes[0], smallIdleMs, largeIdleMs },
      pushMs: large.pushMs,
      destroyMs: await timed(() => large.bot.computer.destroy()),
      restoreMs: await timed(() => open(large)),
      peakBytes: peakOf(large.host),
      emptyPeakBytes: peakOf(empty.host),
    };
  } finally {
    for (const { host } of sides) await host.dispose();
  }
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

export async function measureStorage(_, { only }) {
  return {
    root: only === 'changes' ? undefined : await measureLargeRoot(),
    changes: only === 'root' ? undefined : await measureChanges(),
  };
}

export function printStorage({ root, changes }) {
  if (root) {
    const { findMs, openMs, wakeMs, smallIdleMs, largeIdleMs, pushMs, destroyMs, restoreMs } = root;
    const row = (ms, against) => rounded({ ms, against, ratio: ms / against }, 2);
    console.log(`A root of ${COUNTS.large} files, with nothing changed`);
    console.table({
      'an open adds, against find': row(openMs, findMs),
      'a wake adds, against find': row(wakeMs, findMs),
      [`CPU in an idle minute, against ${COUNTS.small} files`]: row(largeIdleMs, smallIdleMs),
    });
    console.log('In ms:', rounded({ 'first push': pushMs, destroy: destroyMs, restore: restoreMs }, 0));
    const [peak, emptyPeak] = [root.peakBytes, root.emptyPeakBytes].map((bytes) => Math.round(bytes / 1e6));
    console.log(`The daemon's memory peaked at ${peak} MB, and at ${emptyPeak} MB with an empty root.`);
  }
  if (!changes) return;
  console.log('1 KiB changed in a file of 1 GiB');
  console.table(Object.fromEntries(Object.entries(changes).map(([name, row]) => [name, rounded(row, 0)])));
}
