// Times a cold open beside a bare container with Xvfb, and a further desktop beside a bare Xvfb and window manager.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh } from '../support/computer.js';
import { docker } from '../support/engine.js';
import { Host } from '../support/host.js';
import { decode } from '../support/pixels.js';
import { inTurns, REST_MS, timed } from './timing.mjs';

const ROUNDS_MAX = 15;
const BACKGROUND = [0x2b, 0x3a, 0x55];

/** It prints its number once it takes connections. */
const XVFB = 'Xvfb :99 -screen 0 1280x800x24 -nolisten tcp -noreset -displayfd 1';

/** Timed inside the Computer, so that it includes no exec. Prints microseconds. */
const BARE_DESKTOP = `ready=$(mktemp -u); mkfifo $ready; exec 3<>$ready; start=\${EPOCHREALTIME/./}
  ${XVFB} >&3 2>/dev/null & server=$!; read <&3
  DISPLAY=:99 openbox --sm-disable --startup /bin/echo >&3 2>/dev/null & read <&3
  echo $((\${EPOCHREALTIME/./} - start)); kill $server; wait`;

async function bareContainer() {
  let container;
  const took = await timed(async () => {
    const HostConfig = { NetworkMode: 'none' };
    container = await docker.createContainer({ Image: defaultImage(), Cmd: XVFB.split(' '), HostConfig });
    const output = await container.attach({ stream: true, stdout: true });
    const [[said]] = await Promise.all([once(output, 'data'), container.start()]);
    assert.match(said.toString(), /99/);
  });
  await container.remove({ force: true });
  return took;
}

async function untilPainted(host, botId, userId, close) {
  let bot;
  let capture;
  const took = await timed(async () => {
    bot = await host.open(botId, userId);
    capture = await bot.screen.capture();
  });
  assert.deepEqual([...(await decode(capture.bytes)).pixels.subarray(0, 3)], BACKGROUND);
  await close(bot);
  return took;
}

export async function measureStarts(rounds) {
  const host = await new Host().start({ logLevel: 'info' });
  const pooling = await new Host().start({ logLevel: 'info', computer: { pool: 1 } });
  const untilReady = async () => {
    while ((await pooling.metrics())['pool{state="ready"}'] === 0) await sleep(REST_MS);
  };
  const compare = async (...sides) => {
    const [ours, bare] = await inTurns(sides, Math.min(rounds, ROUNDS_MAX), (side) =>
      untilReady()
        .then(() => sleep(REST_MS))
        .then(side),
    );
    return { ours, bare, ratio: ours / bare };
  };
  try {
    const first = await host.open();
    let count = 0;
    return {
      'Cold open, to the first painted frame': await compare(
        () => untilPainted(host, 'bot', `user-${count++}`, (bot) => bot.computer.destroy()),
        bareContainer,
      ),
      'A new User from the pool, to the first painted frame': await compare(
        () => untilPainted(pooling, 'bot', `user-${count++}`, (bot) => bot.computer.destroy()),
        bareContainer,
      ),
      "A further Bot's desktop, to its first frame": await compare(
        () => untilPainted(host, `bot-${count++}`, 'user', (bot) => bot.desktop.close()),
        async () => Number(await sh(first, BARE_DESKTOP)) / 1000,
      ),
    };
  } finally {
    await Promise.all([host.dispose(), pooling.dispose()]);
  }
}

export function printStarts(results) {
  const rows = Object.entries(results).map(([name, { ours, bare, ratio }]) => [
    name,
    { 'computerd, ms': Math.round(ours), 'bare, ms': Math.round(bare), 'times as long': +ratio.toFixed(2) },
  ]);
  console.table(Object.fromEntries(rows));
}
