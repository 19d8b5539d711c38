// Times browser actions through the SDK beside Playwright inside the same Computer, and how long a login takes to spread.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { browserOf, SITE, serveSite } from '../support/browser.js';
import { sh, startInside } from '../support/computer.js';
import { Host } from '../support/host.js';
import { inMs, REST_MS, summarise, WARM_UP_ROUNDS } from './timing.mjs';

const LOGIN_ROUNDS = 10;

/** Untimed, on each side, since a process in use has compiled its code. */
const WARM_UP_ACTIONS = 200;

/** Each action of a round, and what its snapshot must then hold. */
const ACTIONS = {
  click: (round) => [{ type: 'click', role: 'button', name: 'Count' }, `count ${round + 1}`],
  fill: (round) => [{ type: 'fill', label: 'Note', text: `note ${round}` }, `note ${round}`],
  snapshot: () => [{ type: 'snapshot' }, 'Article 99'],
  navigate: (round) => [{ type: 'navigate', url: `${SITE}/articles?${round}` }, 'count 0'],
};

async function measureActions(ours, baseline, rounds) {
  const sides = {
    async ours(action) {
      const start = performance.now();
      const { accessibilitySnapshot: snapshot } = await ours.browser.perform({ action });
      return { ms: performance.now() - start, snapshot };
    },
    inside: async (action) =>
      JSON.parse(await sh(baseline, 'curl -sS --data-binary @- localhost:8001', { stdin: JSON.stringify(action) })),
  };
  for (const side of Object.values(sides)) {
    await side(ACTIONS.navigate('')[0]);
    for (let round = 0; round < WARM_UP_ACTIONS; round++) await side(ACTIONS[round % 2 ? 'click' : 'fill'](round)[0]);
    await side(ACTIONS.navigate('')[0]);
  }
  const rows = [];
  for (const [name, make] of Object.entries(ACTIONS)) {
    const times = { ours: [], inside: [] };
    for (let round = 0; round < WARM_UP_ROUNDS + rounds; round++) {
      const [action, expected] = make(round);
      for (const side of round % 2 ? ['ours', 'inside'] : ['inside', 'ours']) {
        await sleep(REST_MS);
        const { ms, snapshot } = await sides[side](action);
        assert(snapshot.includes(expected), `${name}: the snapshot lacks "${expected}" (${side})`);
        times[side].push(ms);
      }
    }
    const [own, inside] = [summarise(times.ours), summarise(times.inside)];
    rows.push({ name, ours: own, inside, ratio: own.p50 / inside.p50 });
  }
  return rows;
}

/** From the start of the action that logs in until another browser's page shows it. Resolves to the slowest. */
async function measureLogins(first, second) {
  const slowest = async (logIn, look) => {
    const times = [];
    for (let round = 0; round < LOGIN_ROUNDS; round++) {
      await sleep(round * 53);
      const start = performance.now();
      const expected = await logIn(round);
      while (!(await look()).includes(expected)) assert(performance.now() - start < 30_000, 'a login did not spread');
      times.push(performance.now() - start);
    }
    return Math.max(...times);
  };
  await second.go('/app');
  const cookie = await slowest(
    (round) => first.setCookies(`id=${round}`).then(() => `id=${round}`),
    () => second.text('/cookies'),
  );
  await Promise.all([first.go('/app'), second.go('/app')]);
  const toggle = (round) =>
    round % 2 ? first.click('Drop token').then(() => 'undefined') : first.click('Get token').then(() => 'secret');
  return { cookie, localStorage: await slowest(toggle, () => second.text()) };
}

export async function measureBrowser(rounds) {
  const host = await new Host().start({ logLevel: 'info' });
  try {
    const [ours, baseline] = [await host.open('ours'), await host.open('baseline')];
    await serveSite(ours);
    const archive = spawn('tar', ['-C', 'node_modules', '-c', 'playwright-core'], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    await baseline.file.write({ path: '/workspace/playwright.tar' }, { upload: archive.stdout });
    await sh(baseline, 'tar -C /workspace -xf /workspace/playwright.tar');
    await startInside(baseline, 'playwright');
    const actions = await measureActions(ours, baseline, rounds);
    await baseline.desktop.close();
    return { actions, logins: await measureLogins(browserOf(ours), browserOf(await host.open('second'))) };
  } finally {
    await host.dispose();
  }
}

export function printBrowser({ actions, logins }, rounds) {
  console.log(`A warm browser action with its snapshot; p50 / p95 of ${rounds} rounds, in ms`);
  const rows = actions.map(({ name, ours, inside, ratio }) => [
    name,
    { computerd: inMs(ours), 'Playwright inside': inMs(inside), 'times as long': +ratio.toFixed(2) },
  ]);
  console.table(Object.fromEntries(rows));
  const { cookie, localStorage } = logins;
  console.log(
    `The slowest of ${LOGIN_ROUNDS} logins reached another browser in ${Math.round(cookie)} ms by cookie, and ${Math.round(localStorage)} ms by localStorage.`,
  );
}
