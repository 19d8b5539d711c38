// Times an agent's looks and actions beside two baselines, taking turns on one desktop. Every result is checked.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Host } from '../support/host.js';
import { crop, decode, digest } from '../support/pixels.js';
import { benchImage, startResident, usualWay } from './baselines.mjs';
import { cpuPerCall } from './cpu.mjs';
import { LAMP, openTextPage, TEXT } from './page.mjs';
import { inMs, percentiles, REST_MS, rounded, WARM_UP_ROUNDS } from './timing.mjs';

/** Untimed calls before the first round, since a server in use has compiled its code. */
const WARM_UP = { calls: 1500, changes: 30 };

/** Calls of one side in a row, where they are timed back to back. */
const BURST = 10;

/** Later than the daemon encodes ahead. */
const LATE_MS = 2100;

const [USUAL_SLEEP_MS, TYPING_ROUNDS] = [350, 5];

/** Each side's times, and its last result of each round. `before` runs before each round, `prepare` before each turn. */
async function takeTurns(sides, { rounds, warmUp = WARM_UP_ROUNDS, burst, before, prepare }) {
  const names = Object.keys(sides);
  const [times, results] = [0, 1].map(() => Object.fromEntries(names.map((name) => [name, []])));
  for (let round = -warmUp; round < rounds; round++) {
    await before?.();
    for (const name of names.map((_, turn) => names.at((round + turn) % names.length))) {
      await prepare?.();
      await sleep(REST_MS);
      // An exec gains little from a warm start, and takes long.
      const calls = burst ? (name === 'usual' ? 2 : 1 + BURST) : 1;
      for (let call = 0; call < calls; call++) {
        const start = performance.now();
        const result = await sides[name]();
        if (round >= 0 && !(burst && call === 0)) times[name].push(performance.now() - start);
        if (call === calls - 1) results[name].push(result);
      }
    }
  }
  const row = Object.fromEntries(names.map((name) => [name, percentiles(times[name])]));
  for (const name of names.slice(1)) row[name].ratio = row[name].p50 / row.ours.p50;
  return { row, results };
}

/** Images are checked afterwards, so that the garbage of decoding is collected on no side's time. */
async function captures({ ours, usual, resident }, options) {
  const { row, results } = await takeTurns(
    { ours: ours.capture, usual: usual.capture, resident: resident.capture },
    options,
  );
  const digests = {};
  for (const [side, images] of Object.entries(results)) {
    digests[side] = [];
    for (const bytes of images) digests[side].push(digest((await decode(bytes)).pixels));
    assert.deepEqual(digests[side], digests.ours, `Our pixels differ from those of the ${side} way.`);
  }
  assert.equal(
    new Set(digests.ours).size,
    options.before ? digests.ours.length : 1,
    'Wrong number of distinct screens.',
  );
  return {
    ...row,
    sizeRatio: Math.max(...results.ours.map(({ length }, index) => length / results.usual[index].length)),
  };
}

async function clicks({ page, ours, usual, resident }, options) {
  let sent = await page('clicks');
  const clickWith = (way) => () => way.click(TEXT).then(() => sent++);
  const { row } = await takeTurns(
    Object.fromEntries(Object.entries({ ours, usual, resident }).map(([name, way]) => [name, clickWith(way)])),
    options,
  );
  assert.equal(await page('painted().then(() => clicks)'), sent, 'The page did not get every click.');
  return row;
}

async function settledClicks({ ours, usual, page }, options) {
  let lit = await page('lit');
  const seen = (image) => ({ image, red: ++lit % 256 });
  const sides = {
    ours: async () => seen((await ours.click(LAMP, { capture: true })).capture.bytes),
    usual: async () =>
      seen(
        await usual
          .click(LAMP)
          .then(() => sleep(USUAL_SLEEP_MS))
          .then(usual.capture),
      ),
  };
  const { row, results } = await takeTurns(sides, options);
  for (const { image, red } of Object.values(results).flat())
    assert.deepEqual(
      [...crop(await decode(image), { ...LAMP, width: 1, height: 1 })],
      [red, 200, 0],
      'A frame came early.',
    );
  return row;
}

async function typing({ ours, usual, page }, { rounds }) {
  const text = (await page('prose(400)')).replace(/\bt/g, 'T').replaceAll(' and', ', 4 &').slice(0, 1000);
  const typeWith = (way) => () => way.type(text).then(() => page(`typed(${text.length})`));
  const options = { rounds: Math.min(rounds, TYPING_ROUNDS), warmUp: 1, prepare: () => page('emptyField()') };
  const { row, results } = await takeTurns({ ours: typeWith(ours), usual: typeWith(usual) }, options);
  for (const typed of Object.values(results).flat()) assert.equal(typed, text);
  return row;
}

async function commands({ ours, usual }, options) {
  const { row, results } = await takeTurns({ ours: () => ours.run('true'), usual: () => usual.run('true') }, options);
  for (const { exitCode } of results.ours) assert.equal(exitCode, 0);
  return row;
}

const ROWS = {
  'PNG capture, screen unchanged': (ways, rounds) => captures(ways, { rounds }),
  'PNG capture, screen unchanged, back to back': (ways, rounds) => captures(ways, { rounds, burst: true }),
  'PNG capture after a small change': (ways, rounds) =>
    captures(ways, { rounds, before: () => ways.change('touch()') }),
  'PNG capture after a full repaint': (ways, rounds) =>
    captures(ways, { rounds, before: () => ways.change('repaint()') }),
  'PNG capture after a full repaint that came late': (ways, rounds) =>
    captures(ways, {
      rounds: rounds >> 1,
      warmUp: 1,
      before: () => sleep(LATE_MS).then(() => ways.change('repaint()')),
    }),
  Click: (ways, rounds) => clicks(ways, { rounds }),
  'Click, back to back': (ways, rounds) => clicks(ways, { rounds, burst: true }),
  'Click, then a settled frame': (ways, rounds) => settledClicks(ways, { rounds }),
  'exec.run of true': (ways, rounds) => commands(ways, { rounds }),
  'exec.run of true, back to back': (ways, rounds) => commands(ways, { rounds, burst: true }),
  '1,000 characters': (ways, rounds) => typing(ways, { rounds }),
};

/** Where our time goes. */
async function profile(host, { ours, change }, rounds) {
  const rest = () => sleep(REST_MS);
  const after = (code) => () => change(code).then(rest);
  return {
    'Capture, unchanged': await cpuPerCall(host, rounds, ours.capture, rest),
    'Capture, small change': await cpuPerCall(host, rounds, ours.capture, after('touch()')),
    'Capture, full repaint': await cpuPerCall(host, rounds, ours.capture, after('repaint()')),
    Click: await cpuPerCall(host, rounds, () => ours.click(TEXT), rest),
    'exec.run': await cpuPerCall(host, rounds, () => ours.run('true'), rest),
  };
}

/** As in the README, each action carries the whole revision of the last answer. */
function ourWay(bot) {
  let expect;
  const noting = (result) => {
    expect = result.revision;
    return result;
  };
  const act = (action, more) => bot.input.act({ actions: [action], expect, ...more }).then(noting);
  return {
    capture: async () => noting(await bot.screen.capture()).bytes,
    click: (at, more) => act({ type: 'click', ...at }, more),
    type: (text) => act({ type: 'type', text }),
    run: (executable) => bot.exec.run({ executable }),
  };
}

async function warmUp({ ours, resident, page }) {
  for (let count = 0; count < WARM_UP.changes; count++) {
    await page(count % 2 ? 'repaint()' : 'touch()');
    for (const way of [ours, resident]) await way.capture();
  }
  for (let count = 0; count < WARM_UP.calls; count++) {
    for (const way of [ours, resident]) await way.click(TEXT);
    for (const way of [ours, resident]) await way.capture();
    if (count % 5 === 0) await ours.run('true');
  }
}

/** `only` is a pattern for the names of the rows to measure. */
export async function measureLoop(rounds, { only = '' }) {
  const host = await new Host().start({ logLevel: 'info', computer: { image: await benchImage() } });
  let resident;
  try {
    const bot = await host.open();
    const page = await openTextPage(bot);
    const place = [await host.container(), bot.tenant.display];
    resident = await startResident(...place);
    const usual = usualWay(...place);
    const ways = {
      ours: ourWay(bot),
      usual,
      resident,
      page,
      // Not through the daemon, which `page` would warm up.
      change: (code) => usual.run('curl', '-sS', '--data-binary', code, page.url),
    };
    await warmUp(ways);
    const isWanted = (name) => new RegExp(only, 'i').test(name);
    const times = {};
    for (const [name, measure] of Object.entries(ROWS)) if (isWanted(name)) times[name] = await measure(ways, rounds);
    return { times, cpuMs: isWanted('profile') ? await profile(host, ways, rounds) : undefined };
  } finally {
    await resident?.close();
    await host.dispose();
  }
}

export function printLoop({ times, cpuMs }, rounds) {
  console.log(`1280x800 Chromium page of text; p50 / p95 of ${rounds} rounds, in ms`);
  const rows = Object.entries(times).map(([name, { ours, usual, resident, sizeRatio }]) => [
    name,
    {
      computerd: inMs(ours),
      usual: inMs(usual),
      'x usual': +usual.ratio.toFixed(1),
      ...(resident && { resident: inMs(resident), 'x resident': +resident.ratio.toFixed(2) }),
      ...(sizeRatio && { "size / scrot's": +sizeRatio.toFixed(2) }),
    },
  ]);
  console.table(Object.fromEntries(rows));
  if (!cpuMs) return;
  console.log('Processor time for each of our calls, in ms');
  console.table(Object.fromEntries(Object.entries(cpuMs).map(([name, parts]) => [name, rounded(parts, 1)])));
}
