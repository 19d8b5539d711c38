// Times captures through the SDK beside the usual way, taking turns on one desktop. Every image is checked.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { defaultImage } from '../../dist/daemon/assets.js';
import { execStream } from '../../dist/src/providers/docker/exec-stream.js';
import { openPage } from '../support/computer.js';
import { imageWith } from '../support/engine.js';
import { Host } from '../support/host.js';
import { decode, digest } from '../support/pixels.js';

const WARM_UP_ROUNDS = 5;

/** Lets Chromium finish drawing, so that neither side competes with it. */
const REST_MS = 150;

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

const { values } = parseArgs({ options: { rounds: { type: 'string', default: '40' }, json: { type: 'boolean' } } });
const rounds = Number(values.rounds);
assert(Number.isInteger(rounds) && rounds > 0, '--rounds must be a whole number above zero');

function summarise(samples) {
  const sorted = samples.slice(WARM_UP_ROUNDS).sort((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1];
  return { p50: at(0.5), p95: at(0.95) };
}

async function measure(name, sides, { changes, before }) {
  const times = { ours: [], usual: [] };
  const sizes = {};
  let previous;
  for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
    await before(round);
    const images = {};
    for (const side of round % 2 ? ['ours', 'usual'] : ['usual', 'ours']) {
      const start = performance.now();
      images[side] = await sides[side]();
      times[side].push(performance.now() - start);
      sizes[side] = images[side].length;
    }
    const [ours, usual] = await Promise.all(
      [images.ours, images.usual].map(async (bytes) => digest((await decode(bytes)).pixels)),
    );
    assert.equal(ours, usual, `${name}: our pixels differ from scrot's`);
    if (previous)
      assert.equal(ours !== previous, changes, `${name}: the screen ${changes ? 'did not change' : 'changed'}`);
    previous = ours;
  }
  const [ours, usual] = [summarise(times.ours), summarise(times.usual)];
  return { name, ours, usual, ratio: usual.p50 / ours.p50, sizeRatio: sizes.ours / sizes.usual };
}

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
  const repaint = (round) => page(`repaint(${round})`).then(() => sleep(REST_MS));
  const results = [
    await measure('PNG capture after a full repaint', sides, { changes: true, before: repaint }),
    await measure('PNG capture, screen unchanged', sides, { changes: false, before() {} }),
  ];

  const machine = `${cpus().length} x ${cpus()[0].model}, Node ${process.version}`;
  const times = ({ p50, p95 }) => `${p50.toFixed(1)} / ${p95.toFixed(1)}`;
  if (values.json) console.log(JSON.stringify({ machine, rounds, results }));
  else {
    console.log(`1280x800 Chromium page of text; p50 / p95 of ${rounds} rounds, in ms; ${machine}`);
    const rows = results.map(({ name, ours, usual, ratio, sizeRatio }) => [
      name,
      {
        computerd: times(ours),
        'exec + scrot': times(usual),
        'times faster': +ratio.toFixed(1),
        'size ratio': +sizeRatio.toFixed(2),
      },
    ]);
    console.table(Object.fromEntries(rows));
  }
} finally {
  await host.dispose();
}
