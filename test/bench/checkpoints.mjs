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

  const digest = await inside(DIGEST);
  await bot.computer.destroy();
  const restore = await timed(() => bot.checkpoint.restore({ checkpointId: made[1].checkpointId }));
  assert.equal(await inside(DIGEST), digest, 'the restored tree differs');
  await bot.computer.destroy({ purge: true });
  return { first, second, restore, firstBytes: made[0].storedBytes, secondBytes: made[1].storedBytes };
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
    };
  } finally {
    await host.dispose();
  }
}

export function printCheckpoints({ first, second, restore, firstBytes, secondBytes, worstShare }) {
  console.log(`Checkpoints of ${FILES} files of ${FILE_BYTES} bytes; the median of ${ROUNDS} rounds`);
  const share = (part, whole) => +(part / whole).toPrecision(2);
  console.table({
    ms: { first: Math.round(first), second: Math.round(second), share: share(second, first) },
    'bytes stored': { first: firstBytes, second: secondBytes, share: share(secondBytes, firstBytes) },
  });
  console.log(
    `The worst round's share of time was ${share(worstShare, 1)}. A restore takes ${Math.round(restore)} ms.`,
  );
}
