// Times a first checkpoint of a large tree beside a second, after one changed file.
import assert from 'node:assert/strict';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { median, timed } from './timing.mjs';
import { DIGEST, MAKE } from './trees.mjs';

const [FILES, FILE_BYTES] = [20_000, 2000];

/** Each is a new User, so nothing is stored or remembered yet. */
const ROUNDS = 5;

async function measureRound(host, userId) {
  const bot = await host.open('bot', userId);
  const inside = (command) => sh(bot, command, { cwd: '/workspace', env: { MAKE }, timeoutMs: 600_000 });
  const made = [];
  const checkpoint = () => timed(async () => made.push(await bot.checkpoint.create()));
  await inside(`node -e "$MAKE" ${FILES} ${FILE_BYTES}`);
  const first = await checkpoint();
  await inside('echo changed >files/0/0');
  const second = await checkpoint();

  await bot.computer.hibernate();
  await inside('true');
  const hibernation = await timed(() => bot.computer.hibernate());

  const digest = await inside(DIGEST);
  await bot.computer.destroy();
  const restore = await timed(() => bot.checkpoint.restore({ checkpointId: made[1].checkpointId }));
  assert.equal(await inside(DIGEST), digest, 'the restored tree differs');
  await bot.computer.destroy({ purge: true });
  return { first, second, hibernation, restore, firstBytes: made[0].storedBytes, secondBytes: made[1].storedBytes };
}

/** Rewrites part of a file every 2 ms for 20 s, and prints its longest standstill in ms. */
const WRITER = `const fs = require('fs'), file = fs.openSync('busy', 'r+'), end = Date.now() + 20000;
  let last = Date.now(), longest = 0;
  setInterval(() => {
    longest = Math.max(longest, Date.now() - last);
    last = Date.now();
    fs.writeSync(file, String(last), last % 1e6);
    if (last > end) process.exit(console.log(longest));
  }, 2);`;

/** The longest standstill of a program that writes to a file of 50 MiB, while the tree is checkpointed every 2 s. */
async function measureStandstill(host) {
  await host.stop();
  await host.start({ logLevel: 'info', checkpoints: { intervalMs: 2000 } });
  const bot = await host.open('bot', 'busy');
  const inside = (command) => sh(bot, command, { cwd: '/workspace', env: { MAKE, WRITER }, timeoutMs: 600_000 });
  await inside(`node -e "$MAKE" ${FILES} ${FILE_BYTES}; head -c 50M /dev/urandom >busy; sync`);
  await bot.checkpoint.create();
  const standstill = Number(await inside('node -e "$WRITER"'));
  assert.equal((await bot.checkpoint.list()).checkpoints[2].reason, 'automatic', 'too few checkpoints were made');
  return standstill;
}

export async function measureCheckpoints() {
  const host = await new Host().start({ logLevel: 'info' });
  try {
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push(await measureRound(host, `user-${round}`));
    const medians = Object.keys(rounds[0]).map((name) => [name, median(rounds.map((round) => round[name]))]);
    return {
      ...Object.fromEntries(medians),
      worstShare: Math.max(...rounds.map(({ first, second }) => second / first)),
      standstill: await measureStandstill(host),
    };
  } finally {
    await host.dispose();
  }
}

export function printCheckpoints({
  first,
  second,
  hibernation,
  standstill,
  restore,
  firstBytes,
  secondBytes,
  worstShare,
}) {
  console.log(`Checkpoints of ${FILES} files of ${FILE_BYTES} bytes; the median of ${ROUNDS} rounds`);
  const share = (part, whole) => +(part / whole).toPrecision(2);
  console.table({
    ms: { first: Math.round(first), second: Math.round(second), share: share(second, first) },
    'bytes stored': { first: firstBytes, second: secondBytes, share: share(secondBytes, firstBytes) },
  });
  console.log(
    `The worst round's share of time was ${share(worstShare, 1)}. A restore takes ${Math.round(restore)} ms.`,
  );
  console.log(`A hibernation after a short wake takes ${Math.round(hibernation)} ms.`);
  console.log(`Under periodic checkpoints, a writer stood still for at most ${standstill} ms.`);
}
