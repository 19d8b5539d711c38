import { computerDriver } from 'computerd/openai';
import OpenAI, { ComputerToolset } from 'openai';
import { expect, onTestFinished } from 'vitest';
import { keyLog, startInside } from '../support/computer.js';
import { takeOver } from '../support/desktop-tools.js';
import { failure, test } from '../support/fixtures.js';
import { startModel } from '../support/model-server.js';
import { find, LARGE_SCREEN, NAME, openForm, recordEvents, sizeOf } from './form.js';

const imageOf = ({ output }) => output.image_url.replace('data:image/png;base64,', '');
const imageIn = ({ input }) => imageOf(input.at(-1));
const clickOn = ([x, y]) => ({ type: 'click', button: 'left', x, y });

test("the SDK's loop submits a form, across a takeover during an action and one between two", async ({
  sharedHost,
}) => {
  const host = await sharedHost(LARGE_SCREEN);
  const bot = await host.open();
  const form = await openForm(bot);
  const refusals = [];
  const model = await startModel(async function* () {
    let image = imageIn(yield [{ type: 'screenshot' }]);
    expect(await sizeOf(image)).toEqual([1280, 720]);
    const fill = [clickOn(await find('name', image)), { type: 'type', text: NAME }];
    const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
    await bot.control.release({ leaseId });
    yield fill;
    image = imageIn(yield fill);

    const stale = [clickOn(await find('submit', image)), { type: 'keypress', keys: ['ENTER'] }];
    const handBack = await form.takeOver();
    // The human stays until the driver's screenshot has been turned away.
    const turnedAway = expect
      .poll(() => host.log)
      .toMatch(/"method":"screen.capture".*"reason":"lease_held"/)
      .then(handBack);
    image = imageIn(yield stale);
    await turnedAway;
    yield [clickOn(await find('submit', image))];
  });
  onTestFinished(model.close);

  const openai = new OpenAI({ baseURL: `${model.url}/v1`, apiKey: 'scripted', maxRetries: 0 });
  const driver = computerDriver(bot, { onRefusal: ({ reason }) => refusals.push(reason) });
  const response = await new ComputerToolset(driver).run(openai, { model: 'scripted', input: 'Fill in the form.' });
  expect(response.output_text).toBe('Done.');
  expect(refusals).toEqual(['control_epoch_changed', 'lease_held']);
  await form.expectSubmitted();
});

test('each of the nine actions does what it says, in the pixels of the screenshot', async ({ sharedHost }) => {
  const bot = await (await sharedHost(LARGE_SCREEN)).open();
  const events = await recordEvents(bot);
  const driver = computerDriver(bot, { waitMs: 0 });
  const toolset = new ComputerToolset(driver);
  const run = (action) =>
    toolset.execute({ type: 'computer_call', id: 'a', call_id: 'b', status: 'completed', actions: [action] });
  const press = (button, place) => [`mousedown ${button} at ${place}`, `mouseup ${button} at ${place}`];
  const scroll = (x, y) => ({ type: 'scroll', x: 2, y: 2, scroll_x: x, scroll_y: y });

  for (const [action, expected] of [
    [clickOn([640, 360]), press(0, '960 540')],
    [{ ...clickOn([10, 10]), button: 'wheel' }, press(1, '15 15')],
    [
      { ...clickOn([40, 40]), button: 'right', keys: ['CTRL'] },
      ['keydown Control ctrl', ...press(2, '60 60 ctrl'), 'keyup Control'],
    ],
    [
      { type: 'double_click', x: 200, y: 200 },
      [...press(0, '300 300'), ...press(0, '300 300'), 'dblclick 0 at 300 300'],
    ],
    [
      {
        type: 'drag',
        path: [
          { x: 100, y: 300 },
          { x: 300, y: 400 },
        ],
      },
      ['mousedown 0 at 150 450', 'mouseup 0 at 450 600'],
    ],
    [scroll(0, -20), ['wheel 0 -1 at 3 3']],
    [scroll(120, 0), ['wheel 1 0 at 3 3']],
    [{ type: 'keypress', keys: ['CTRL', 'ARROWLEFT'] }, expect.arrayContaining(['keydown ArrowLeft ctrl'])],
    [{ type: 'type', text: 'a' }, ['keydown a', 'keyup a']],
    [{ type: 'move', x: 20, y: 40 }, []],
    [{ type: 'wait' }, []],
    [{ type: 'screenshot' }, []],
  ]) {
    expect(await sizeOf(imageOf(await run(action)))).toEqual([driver.size.width, 720]);
    expect(await events(), action.type).toEqual(expected);
  }
  expect(await bot.input.pointer()).toEqual({ x: 30, y: 60 });
  await run(scroll(0, 480));
  expect((await events()).reduce((notches, event) => notches + Number(event.split(' ')[2]), 0)).toBe(5);
  await run(scroll(0, 1e6));

  expect((await failure(run(clickOn([5, 720])))).message).toContain('not inside the 1280x720 screenshot');
  await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  expect((await failure(run({ type: 'screenshot' }))).code).toBe('human-control-active');
});

test('an action in the response of the screenshot that shows a takeover is dropped', async ({ bot }) => {
  await startInside(bot, 'window', ['editor', '/workspace/keys']);
  const [look, press] = [[{ type: 'screenshot' }], [{ type: 'type', text: 'a' }]];
  const refusals = [];
  const model = await startModel(async function* () {
    yield look;
    await (await takeOver(bot)).handBack();
    yield { calls: [look, press, press] };
    expect(await keyLog(bot, '/workspace/keys')).toEqual([]);
    yield press;
  });
  onTestFinished(model.close);
  const openai = new OpenAI({ baseURL: `${model.url}/v1`, apiKey: 'scripted', maxRetries: 0 });
  const driver = computerDriver(bot, { onRefusal: ({ reason }) => refusals.push(reason) });
  await new ComputerToolset(driver).run(openai, { model: 'scripted', input: 'Type.' });
  expect(refusals).toEqual(['control_epoch_changed', 'control_epoch_changed']);
  expect(await keyLog(bot, '/workspace/keys')).toHaveLength(1);
});
