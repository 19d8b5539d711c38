import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { PAUSING, until } from '../computers/idle.js';
import { browserOf, serveSite } from '../support/browser.js';
import { act, click, key, openPage, sh, stateOf, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { BLUE, colourIn, GREEN, LAMP, RECORDING, RED, stepsOf, WHITE } from './fixtures.js';

/** By then the screen has been looked at for the last time after a step, and the frame written. */
const LAST_LOOK_MS = 3000;

const lastStepOf = async (bot) => (await stepsOf(bot)).at(-1);

test('nothing is recorded unless a recipe or the configuration says so', { tags: ['own-daemon'] }, async ({
  host,
  bot,
}) => {
  await sh(bot, 'true');
  expect([await bot.timeline.list(), existsSync(join(host.stateDir, 'timeline.db'))]).toEqual([
    { recording: false, steps: [] },
    false,
  ]);
  await host.client.computer.assign({ userId: host.userId, configuration: { recording: true } });
  const recorded = await host.open();
  await recorded.exec.run({ command: 'echo no libfoo; exit 3' });
  await failure(act(recorded, click(9999, 0)));
  await host.stop();
  await host.start();
  expect(await stepsOf(recorded)).toMatchObject([
    { botId: 'bot', method: 'exec.run', summary: '$ echo no libfoo; exit 3', outcome: 'exit 3', detail: 'no libfoo' },
    { method: 'input.act', outcome: 'invalid-request', detail: expect.stringContaining('off the') },
  ]);
  const client = host.connect({ token: (await host.client.token.create(host.ids)).token });
  expect(await failure(client.timeline.delete(host.ids))).toMatchObject({ code: 'forbidden' });
  await client.file.write({ ...host.ids, path: 'sly', text: '', leaseId: 'made-up' });
  expect((await lastStepOf(recorded)).summary).toBe('write sly');

  const path = join(host.stateDir, 'timeline.db');
  const onDisk = () => ['', '-wal'].map((suffix) => readFileSync(path + suffix, 'latin1')).join();
  expect(onDisk()).not.toMatch(/libfoo|WEBP|exec\.run/);
  await act(recorded, click(1, 1));
  await host.client.computer.destroy({ userId: host.userId, purge: true });
  await sleep(LAST_LOOK_MS);
  const count =
    "import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute('SELECT count(*) FROM entries').fetchone()[0])";
  expect([await stepsOf(await host.open()), execFileSync('python3', ['-c', count, path]).toString()]).toEqual([
    [],
    '0\n',
  ]);
});

test('a step has the screen before and after it, and a takeover is a gap with a name', async ({ sharedHost }) => {
  const host = await sharedHost(RECORDING);
  const bot = await host.open();
  await openPage(bot, LAMP);
  const lamp = async (id) => id && colourIn(bot, id, [100, 100]);
  await expect.poll(async () => lamp((await lastStepOf(bot)).frameAfter)).toBe(GREEN);
  await act(bot, click(100, 100));
  await expect.poll(async () => lamp((await lastStepOf(bot)).frameAfter)).toBe(RED);
  await act(bot, click(100, 100));
  const [first, again] = (await stepsOf(bot)).slice(-2);
  expect([first.points, await lamp(first.frameBefore)]).toEqual([[{ x: 100, y: 100 }], GREEN]);
  expect([again.frameBefore, again.frameAfter]).toEqual([first.frameAfter, first.frameAfter]);

  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  await bot.input.act({ leaseId, actions: [type('hunter2')], capture: true });
  await sh(bot, 'echo private; sleep 2.5', { leaseId });
  await failure(act(bot, click(1, 1)));
  await bot.input.act({ leaseId, actions: [key('Escape')], settle: true });
  await bot.control.release({ leaseId });
  await act(bot, click(500, 500));
  const steps = (await stepsOf(bot)).slice(-5);
  expect(steps.map(({ summary, outcome, heldBy, frameBefore }) => [summary, outcome, heldBy, frameBefore > 0])).toEqual(
    [
      ['click 100,100', 'ok', undefined, true],
      ['ada takes over', 'ok', 'ada', false],
      ['click 1,1', 'human-control-active', undefined, false],
      ['ada hands back', 'ok', undefined, false],
      ['click 500,500', 'ok', undefined, true],
    ],
  );
  for (const id of steps.flatMap(({ frameBefore, frameAfter }) => (frameBefore ? [frameBefore, frameAfter] : [])))
    expect(await colourIn(bot, id, [600, 600])).toBe(WHITE);

  await act(bot, key('a'));
  await expect.poll(async () => colourIn(bot, (await lastStepOf(bot)).frameAfter, [600, 600])).toBe(BLUE);
  const { at, frameAfter } = await lastStepOf(bot);
  expect(await bot.timeline.delete({ from: at })).toEqual({ deleted: 1 });
  expect(await failure(bot.timeline.frame({ id: frameAfter }))).toMatchObject({ code: 'not-found' });
  await act(bot, key('Escape'));
  await bot.timeline.delete({ from: at });
  await sleep(LAST_LOOK_MS);
  expect([await stepsOf(bot, { from: at }), await lamp(first.frameAfter)]).toEqual([[], RED]);
});

test('passwords and secrets are masked, and other text is not', async ({ sharedHost }) => {
  const host = await sharedHost(RECORDING);
  await host.client.computer.assign({
    userId: host.userId,
    configuration: { environment: { DB: 'hidden-in-recipe' } },
  });
  const bot = await host.open();
  await bot.secret.set({ name: 'KEY', value: 'hidden-secret', hosts: ['example.test'] });
  await serveSite(bot);
  const browser = browserOf(bot);
  await browser.show(
    '<input aria-label=Name><input aria-label=Word type=password><label>Your password <input></label><button style="position: fixed; left: 300px; top: 200px; background: red; border: 0; padding: 30px; font-size: 0" aria-label=Go></button>',
  );
  await browser.perform('fill', { label: 'Name', text: 'ada' });
  await browser.perform('fill', { label: 'Word', text: 'hidden-filled' });
  await browser.perform('fill', { label: 'Your password', text: 'hidden-though-shown' });
  await browser.perform('type', { label: 'Name', text: 'x\thidden-after-tab' });
  await act(bot, type('hidden-typed'), key('h'), key('ctrl+a'));
  await bot.clipboard.write({ text: 'hidden-copied' });
  await sh(bot, 'echo $DB $OWN hidden-secret', { env: { OWN: 'hidden-in-call' } });
  await bot.terminal.open({
    terminalId: 't',
    command: 'read -p "Name: "; read -sp "Word: "; echo $LATER done; sleep 99',
    env: { LATER: 'hidden-until-later' },
  });
  await bot.terminal.read({ terminalId: 't', pattern: 'Name' });
  await bot.terminal.write({ terminalId: 't', text: 'grace\n', pattern: 'Word' });
  await bot.terminal.write({ terminalId: 't', text: 'hidden-at-prompt\n', pattern: 'done' });
  await browser.click('Go');

  const steps = await stepsOf(bot);
  expect(JSON.stringify(steps)).not.toContain('hidden');
  expect(steps.map(({ summary }) => summary)).toEqual(
    expect.arrayContaining([
      'fill “Name” with “ada”',
      'type ••••••••, press ••••••••, press ctrl+a',
      'in the terminal t: grace',
    ]),
  );
  const { points, frameBefore } = steps.at(-1);
  expect(await colourIn(bot, frameBefore, [points[0].x, points[0].y])).toBe(RED);
});

test('it neither keeps a Computer awake nor wakes it', async ({ startHost }) => {
  const host = await startHost({ ...PAUSING, ...RECORDING });
  const bot = await host.open();
  await act(bot, click(5, 5));
  await until(bot, 'paused');
  const events = host.client.events.watch({ userId: host.userId });
  await events.next();
  const { frameAfter } = await lastStepOf(bot);
  await bot.timeline.frame({ id: frameAfter });
  // A Computer reads as paused a moment before the event that says so, which waits for the engine.
  const nextNews = () => events.next().then(({ value }) => (value.state === 'paused' ? nextNews() : value));
  const woken = Promise.race([nextNews(), sleep(LAST_LOOK_MS, 'nothing')]);
  expect([await woken, await stateOf(bot)]).toEqual(['nothing', 'paused']);
});
