// What recording costs a Bot, and what it stores. Two daemons take turns, and only one records.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { sh } from '../support/computer.js';
import { Host } from '../support/host.js';
import { LAMP, openTextPage, TEXT } from './page.mjs';
import { elapsed, inTurns, REST_MS, rounded } from './timing.mjs';

const WARM_UP_CALLS = 500;

/** Of the stored session. Its pauses let each step have a frame of its own. */
const [STEPS, STEPS_PER_REPAINT, THINKING_MS] = [40, 8, 700];

const click = (at, more) => (bot) => bot.input.act({ actions: [{ type: 'click', ...at }], ...more });

const ACTIONS = {
  'A click': click(TEXT),
  'A click that changes the screen, with a capture': click(LAMP, { capture: true }),
  'A command': (bot) => sh(bot, 'true'),
};

/** The growth of the database, beside the PNG that a capture gives after each step. */
async function storedBy({ host, bot, page }, stepsPerRepaint) {
  const sizeOnDisk = async () => {
    await bot.timeline.list({ limit: 1 });
    const database = new DatabaseSync(join(host.stateDir, 'timeline.db'), { readOnly: true });
    const { size } = database
      .prepare('SELECT page_count * page_size AS size FROM pragma_page_count, pragma_page_size')
      .get();
    database.close();
    return size;
  };
  const before = await sizeOnDisk();
  const from = new Date().toISOString();
  let pngBytes = 0;
  for (let step = 0; step < STEPS; step++) {
    await page(step % stepsPerRepaint === 0 ? 'repaint()' : 'touch()');
    await sleep(THINKING_MS);
    pngBytes += (await bot.screen.capture()).bytes.length;
  }
  const { steps } = await bot.timeline.list({ from });
  assert.equal(new Set(steps.map(({ frameAfter }) => frameAfter)).size, STEPS);
  const storedBytes = (await sizeOnDisk()) - before;
  return { storedKB: storedBytes / STEPS / 1000, pngKB: pngBytes / STEPS / 1000, ratio: storedBytes / pngBytes };
}

export async function measureTimeline(rounds) {
  const sides = [];
  try {
    for (const recording of [false, true]) {
      const host = await new Host().start({ logLevel: 'info', computer: { recording } });
      sides.push({ host });
      const bot = await host.open();
      Object.assign(sides.at(-1), { bot, page: await openTextPage(bot) });
      for (let count = 0; count < WARM_UP_CALLS; count++)
        await Object.values(ACTIONS)[count % 10 === 0 ? 1 : (count % 2) * 2](bot);
    }
    const actions = {};
    for (const [name, action] of Object.entries(ACTIONS)) {
      const [offMs, onMs] = await inTurns(sides, 3 * rounds, ({ bot }) =>
        sleep(REST_MS).then(() => elapsed(() => action(bot))),
      );
      actions[name] = { offMs, onMs, ratio: onMs / offMs };
    }
    const stored = {
      [`A new page of text at every ${STEPS_PER_REPAINT}th step`]: await storedBy(sides[1], STEPS_PER_REPAINT),
      'A new page of text at every step': await storedBy(sides[1], 1),
    };
    return { actions, stored };
  } finally {
    await Promise.all(sides.map(({ host }) => host.dispose()));
  }
}

export function printTimeline({ actions, stored }) {
  for (const table of [actions, stored])
    console.table(Object.fromEntries(Object.entries(table).map(([name, row]) => [name, rounded(row, 2)])));
}
