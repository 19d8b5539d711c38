// Times captures through the SDK beside the usual way, taking turns on one desktop. Every image is checked.

import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultImage } from '../../dist/daemon/assets.js';
import { execStream } from '../../dist/src/providers/docker/exec-stream.js';
import { openPage } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { Host } from '../support/host.js';
import { decode, digest } from '../support/pixels.js';
import { inMs, REST_MS, summarise, WARM_UP_ROUNDS } from './timing.mjs';

/** Untimed captures before the first round, since a daemon in use has compiled its code. */
const WARM_UP_CAPTURES = 1000;

const PAGE = `<body style="margin: 0; padding: 24px; overflow: hidden; font: 16px/1.4 serif"><p id="text"></p><script>
  const words = 'the quick agent looks at a screen and then acts on what it has seen thousands of times per task'.split(' ');
  let state = 1;
  const word = () => words[(state = (state * 48271) % 2147483647) % words.length];
  async function repaint(round) {
    document.body.style.background = round % 2 ? '#ffffff' : '#f6f4ee';
    text.textContent = Array.from({ length: 1500 }, word).join(' ');
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
  }
</script>`;

async function measure(name, sides, { rounds, changes, before }) {
  const times = { ours: [], usual: [] };
  const images = { ours: [], usual: [] };
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    await before(round);
    for (const side of round % 2 ? ['ours', 'usual'] : ['usual', 'ours']) {
      await sleep(REST_MS);
      const start = performance.now();
      images[side].push(await sides[side]());
      times[side].push(performance.now() - start);
    }
  }

  // Checked afterwards, so that the garbage of decoding is not collected on either side's time.
  const digests = { ours: [], usual: [] };
  for (const side of ['ours', 'usual']) {
    for (const bytes of images[side]) digests[side].push(digest((await decode(bytes)).pixels));
  }
  assert.deepEqual(digests.ours, digests.usual, `${name}: our pixels differ from scrot's`);
  assert.equal(
    new Set(digests.ours).size,
    changes ? digests.ours.length : 1,
    `${name}: wrong number of distinct screens`,
  );

  const [ours, usual] = [summarise(times.ours), summarise(times.usual)];
  return { name, ours, usual, ratio: usual.p50 / ours.p50, sizeRatio: images.ours[0].length / images.usual[0].length };
}

export async function measureCaptures(rounds) {
  const image = await imageWith('computerd-bench', defaultImage(), 'scrot');
  const host = await new Host().start({ logLevel: 'info', computer: { image } });
  try {
    const bot = await host.open();
    const page = await openPage(bot, PAGE);
    const container = await host.container();
    const sides = {
      ours: async () => (await bot.screen.capture()).bytes,
      // Through the engine's API, which spares the usual way the start of the docker command.
      async usual() {
        const Env = [`DISPLAY=${bot.tenant.display}`];
        const exec = await container.exec({ Cmd: ['scrot', '-'], Env, AttachStdin: true, AttachStdout: true });
        return buffer(execStream(await exec.start({ hijack: true, stdin: true })));
      },
    };
    const repaint = (round) => page(`repaint(${round})`);
    for (let count = 0; count < WARM_UP_CAPTURES; count++) await sides.ours();
    return [
      await measure('PNG capture after a full repaint', sides, { rounds, changes: true, before: repaint }),
      await measure('PNG capture, screen unchanged', sides, { rounds, changes: false, before() {} }),
    ];
  } finally {
    await host.dispose();
  }
}

export function printCaptures(results, rounds) {
  console.log(`1280x800 Chromium page of text; p50 / p95 of ${rounds} rounds, in ms`);
  const rows = results.map(({ name, ours, usual, ratio, sizeRatio }) => [
    name,
    {
      computerd: inMs(ours),
      'exec + scrot': inMs(usual),
      'times faster': +ratio.toFixed(1),
      'size ratio': +sizeRatio.toFixed(2),
    },
  ]);
  console.table(Object.fromEntries(rows));
}
