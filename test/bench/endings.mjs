// Times the answers to commands that leave something behind, beside the same output or timeout without that.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { elapsed, inTurns, REST_MS } from './timing.mjs';

const [TIMEOUT_MS, TIMEOUT_ROUNDS] = [3000, 5];

export async function measureEndings(rounds) {
  const host = await new Host().start({ logLevel: 'info' });
  try {
    const bot = await host.open();
    const printsUp = async (command) => {
      await sh(bot, 'pkill -x sleep || true');
      await sleep(REST_MS);
      return elapsed(async () => assert.equal(await sh(bot, command), 'up'));
    };
    const timesOut = (command) =>
      elapsed(async () => assert((await bot.exec.run({ command, timeoutMs: TIMEOUT_MS })).timedOut));
    const rows = {};
    for (const [command, plain, count, measure] of [
      ['sleep 300 & echo up', 'echo up', rounds, printsUp],
      ['exec > >(tee log); echo up', 'echo up', rounds, printsUp],
      ['kill -STOP -1; sleep 300', 'sleep 300', Math.min(rounds, TIMEOUT_ROUNDS), timesOut],
    ]) {
      const [ms, plainMs] = await inTurns([command, plain], count, measure);
      rows[command] = { ms: +ms.toFixed(1), plain, plainMs: +plainMs.toFixed(1), ratio: +(ms / plainMs).toFixed(2) };
    }
    return rows;
  } finally {
    await host.dispose();
  }
}

export function printEndings(rows) {
  console.log(`Until a command's answer, the median; the timeout is ${TIMEOUT_MS} ms`);
  console.table(rows);
}
