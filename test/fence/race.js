import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { key, keyLog, sh, startInside, type } from '../support/computer.js';
import { Canvas, crop, decode } from '../support/pixels.js';

const LOG = '/workspace/keys';
const SPY_LOG = '/workspace/learnt';
const [BOT_KEYCODE, SPY_KEYCODE, F1_KEYCODE, F2_KEYCODE] = [38, 52, 67, 68];
/** Inside the logging window, which the window manager centres. */
const SPOT = { x: 640, y: 400, width: 1, height: 1 };
const [RED, GREEN] = ['ff0000', '00ff00'];
const REFUSALS = ['human-control-active', 'revision-invalidated'];

const SPIES = [[], ['listen'], ['fickle', 'listen'], ['window'], ['window', 'listen']];

const colourOf = async ({ bytes }) => (await decode(bytes)).pixels.toString('hex');

/** Races takeovers and rebinds against a Bot and its scripts. `takeoverCount` is a multiple of `rebindCount`. */
export async function race(startHost, takeoverCount, rebindCount) {
  // The Bot retries each refusal at once, which on a quick host is more often than the default rate allows.
  const host = await startHost({ logLevel: 'info', limits: { callsPerSecond: 100_000 } });
  const human = await host.open();
  const { token } = await host.client.token.create(host.ids);
  const bot = await host.connect({ token }).open(host.ids);
  let starts = 0;
  const startClients = async () => {
    await startInside(human, 'window', ['log', LOG]);
    // Each backend gets another kind of script. One that is cut off or fickle also connects during takeovers.
    await startInside(human, 'spy', [SPY_LOG, ...SPIES[starts++ % SPIES.length]]);
  };
  await startClients();

  const seen = { capture: [], stream: [] };
  const unexpected = [];
  let interrupted = 0;
  let racing = true;
  const withoutPause = async (work) => {
    while (racing) {
      await work().catch((error) => {
        if (error.progress?.characters > 0) interrupted++;
        if (racing && !REFUSALS.includes(error.code)) unexpected.push(error);
      });
    }
  };
  const loops = [
    withoutPause(() => bot.input.act({ actions: [type('a'.repeat(2000))] })),
    withoutPause(async () => seen.capture.push(await colourOf(await bot.screen.capture({ region: SPOT })))),
    withoutPause(async () => {
      const canvas = new Canvas();
      for await (const frame of bot.screen.watch({ maxFps: 60 })) {
        await canvas.paint(frame);
        seen.stream.push(crop(canvas, SPOT).toString('hex'));
      }
    }),
  ];

  const takeovers = [];
  try {
    for (let round = 0; round < takeoverCount; round++) {
      // The Bot gets a varying head start, so that takeovers meet it at every stage of its work.
      await sleep(10 + ((round * 37) % 60));
      const scope = round % 2 ? 'bot' : 'desktop-gui';
      const { id: leaseId } = await human.control.acquire({ ownerId: 'ada', holder: 'human', scope });
      const from = process.hrtime.bigint();
      for (const [keys, colour] of [
        ['F1', RED],
        ['F2', GREEN],
      ]) {
        await human.input.act({ actions: [key(keys)], leaseId });
        while ((await colourOf(await human.screen.capture({ region: SPOT, leaseId }))) !== colour);
      }
      // Half of the rebinds happen under the lease, and half under the Bot's hands.
      const rebinds = round % (takeoverCount / rebindCount) === 0;
      const underLease = round % ((2 * takeoverCount) / rebindCount) === 0;
      if (rebinds && underLease) await human.computer.rebind();
      takeovers.push({ from, to: process.hrtime.bigint() });
      await human.control.release({ leaseId });
      if (rebinds && !underLease) await sleep(30).then(() => human.computer.rebind());
      if (rebinds) await startClients();
    }
  } finally {
    racing = false;
    bot.close();
    await Promise.all(loops);
  }

  await sh(human, 'pkill -f [s]py.cjs');
  const [keys, pointing] = [await keyLog(human, LOG), await keyLog(human, `${LOG}.pointer`)];
  const keysOf = (wanted) => keys.filter(({ keycode }) => keycode === wanted);
  /** Says in which rounds, and how far into them. */
  const during = (events) =>
    takeovers.flatMap(({ from, to }, round) =>
      events.filter(({ at }) => at >= from && at <= to).map(({ at }) => `${round}: ${(at - from) / 1_000_000n} ms`),
    );
  const learnt = new Set((await sh(human, `cat ${SPY_LOG}`)).split('\n'));
  expect({
    botKeys: during(keysOf(BOT_KEYCODE)),
    scriptKeys: during(keysOf(SPY_KEYCODE)),
    scriptPointing: during(pointing),
    scriptLearnt: [`colour ${RED}`, `key ${F1_KEYCODE}`, `key ${F2_KEYCODE}`].filter((fact) => learnt.has(fact)),
  }).toEqual({ botKeys: [], scriptKeys: [], scriptPointing: [], scriptLearnt: [] });
  expect([...seen.capture, ...seen.stream].filter((colour) => colour === RED)).toEqual([]);
  expect(unexpected).toEqual([]);

  // The race was a real one.
  expect(await human.computer.get()).toMatchObject({ backendGeneration: rebindCount + 1 });
  expect(interrupted).toBeGreaterThan(takeoverCount / 4);
  for (const events of [keysOf(BOT_KEYCODE), keysOf(SPY_KEYCODE), pointing])
    expect(events.length).toBeGreaterThan(takeoverCount);
  expect([...learnt]).toEqual(expect.arrayContaining([`colour ${GREEN}`, `key ${BOT_KEYCODE}`]));
  for (const colours of Object.values(seen)) expect(colours).toContain(GREEN);
}
