// Shows that memory does not follow the load: each load runs once, then ten times as large, on a daemon of its own.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { GUEST_PID, sh, startInside } from '../support/computer.js';
import { Host } from '../support/host.js';

const MB = 1_000_000;

const LOADS = {
  async 'Command output, 70 and 700 MB'(bot, times) {
    const { stdoutBytes } = await bot.exec.run({ command: `yes | head -c ${70 * MB * times}`, strict: false });
    assert.equal(stdoutBytes, 70 * MB * times);
  },
  async 'A file written and read, 100 and 1,000 MB'(bot, times) {
    const path = '/workspace/file';
    await bot.file.write({ path }, { upload: Array(100 * times).fill(Buffer.alloc(MB)) });
    let read = 0;
    await bot.file.read({ path, stream: true }, { onItem: ({ bytes }) => (read += bytes.length) });
    assert.equal(read, 100 * MB * times);
  },
  async 'A viewer that does not read, 6 and 60 s'(bot, times) {
    await startInside(bot, 'x', ['animate', 0, 0, 400, 300, 1]);
    // A second viewer keeps frames coming.
    const [stalled, lively] = [bot.screen.watch(), bot.screen.watch()];
    await stalled.next();
    let frames = 0;
    for (const end = Date.now() + 6000 * times; Date.now() < end; frames++) await lively.next();
    assert(frames > 6 * times, 'the screen did not animate');
    await Promise.all([stalled.return(), lively.return(), sh(bot, 'pkill -f "[x].cjs"')]);
  },
};

const peakOf = (status) => Number(/VmHWM:\s+(\d+)/.exec(status)[1]);

export async function measureMemory() {
  const rows = [];
  for (const [name, load] of Object.entries(LOADS)) {
    const host = await new Host().start({ logLevel: 'info' });
    try {
      const bot = await host.open();
      const peaksAfter = async (times) => {
        await load(bot, times);
        return [
          readFileSync(`/proc/${host.process.pid}/status`, 'utf8'),
          await sh(bot, `cat /proc/${GUEST_PID}/status`),
        ].map(peakOf);
      };
      const [small, large] = [await peaksAfter(1), await peaksAfter(10)];
      rows.push({ name, daemon: large[0] / small[0], guest: large[1] / small[1] });
    } finally {
      await host.dispose();
    }
  }
  return rows;
}

export function printMemory(memory) {
  console.log('Peak memory after ten times the load, as a ratio to that after the load');
  console.table(
    Object.fromEntries(
      memory.map(({ name, daemon, guest }) => [name, { daemon: +daemon.toFixed(2), guest: +guest.toFixed(2) }]),
    ),
  );
}
