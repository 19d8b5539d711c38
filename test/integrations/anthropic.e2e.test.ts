import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { bashTool, ComputerToolset, computerTool, textEditorTool } from 'computerd/anthropic';
import { expect, onTestFinished } from 'vitest';
import { keyLog, sh, startInside } from '../support/computer.js';
import { takeOver } from '../support/desktop-tools.js';
import { failure, test } from '../support/fixtures.js';
import { startModel } from '../support/model-server.js';
import { find, LARGE_SCREEN, NAME, openForm, recordEvents, sizeOf } from './form.js';

const confirm = () => true;
const member = (name, input = {}) => ({ toolset_name: 'computer', name, input });
const single = (action, input = {}) => ({ name: 'computer', input: { action, ...input } });
const resultsIn = ({ messages }) => messages.at(-1).content;
const imageIn = (request) => resultsIn(request).at(-1).content[0].source.data;
const wordsOf = ({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'));

async function converse(tools, script) {
  const model = await startModel(script);
  onTestFinished(model.close);
  const anthropic = new Anthropic({ baseURL: model.url, apiKey: 'scripted', maxRetries: 0 });
  const messages = [{ role: 'user', content: 'Fill in the form.' }];
  const last = await anthropic.beta.messages.toolRunner({ model: 'scripted', max_tokens: 100, tools, messages });
  expect(last.stop_reason).toBe('end_turn');
  return model.requests;
}

test.for([
  ['the toolset', member, (bot) => new ComputerToolset(bot, { confirm }), { type: 'computer_toolset_20260801' }],
  ...[{ type: 'computer_20250124' }, { type: 'computer_20251124', enable_zoom: true }].map((entry) => [
    entry.type,
    single,
    (bot) => computerTool(bot, { type: entry.type }),
    { ...entry, name: 'computer', display_width_px: 1280, display_height_px: 720 },
  ]),
])("the SDK's tool runner submits a form with %s, across a takeover", async ([, call, make, entry], { sharedHost }) => {
  const bot = await (await sharedHost(LARGE_SCREEN)).open();
  const form = await openForm(bot);
  const requests = await converse([make(bot), bashTool(bot)], async function* () {
    let image = imageIn(yield [call('screenshot')]);
    expect(await sizeOf(image)).toEqual([1280, 720]);
    const coordinate = await find('name', image);
    image = imageIn(yield [call('left_click', { coordinate }), call('type', { text: NAME }), call('screenshot')]);

    const stale = call('left_click', { coordinate: await find('submit', image) });
    const handBack = await form.takeOver();
    const [held] = resultsIn(yield [stale]);
    expect([held.is_error, wordsOf(held)]).toEqual([true, expect.stringMatching(/"ada" holds.*hand it back/s)]);
    await handBack();
    const refused = resultsIn(yield [stale, { name: 'bash', input: { command: 'echo ran' } }]);
    for (const result of refused) expect(wordsOf(result)).toMatch(/control_epoch_changed.*Take a new screenshot/s);

    image = imageIn(yield [call('screenshot')]);
    yield [call('left_click', { coordinate: await find('submit', image) })];
  });
  expect(requests[0].tools).toEqual([entry, { type: 'bash_20250124', name: 'bash' }]);
  await form.expectSubmitted();
});

test('each of the 17 members does what it says, in the pixels of the screenshot', async ({ sharedHost }) => {
  const host = await sharedHost(LARGE_SCREEN);
  const bot = await host.open();
  const events = await recordEvents(bot);
  const toolset = new ComputerToolset(bot, { confirm });
  const used = new Set();
  const run = (name, input) =>
    used.add(name) && toolset.toolResult({ type: 'tool_use', id: name, ...member(name, input) });
  const press = (button, place) => [`mousedown ${button} at ${place}`, `mouseup ${button} at ${place}`];
  const twice = (place) => [...press(0, place), ...press(0, place), `dblclick 0 at ${place}`];

  // The first comes before any screenshot.
  for (const [name, input, expected] of [
    ['left_click', { coordinate: [640, 360] }, press(0, '960 540')],
    ['right_click', { coordinate: null, text: null }, press(2, '960 540')],
    ['middle_click', { coordinate: [100, 100] }, press(1, '150 150')],
    ['double_click', { coordinate: [200, 200] }, twice('300 300')],
    ['triple_click', { coordinate: [400, 200] }, [...twice('600 300'), ...press(0, '600 300')]],
    ['mouse_move', { coordinate: [20, 40] }, []],
    ['left_mouse_down', {}, ['mousedown 0 at 30 60']],
    ['left_mouse_up', {}, ['mouseup 0 at 30 60']],
    [
      'left_click_drag',
      { start_coordinate: [100, 300], coordinate: [300, 400] },
      ['mousedown 0 at 150 450', 'mouseup 0 at 450 600'],
    ],
    ['scroll', { scroll_direction: 'down', scroll_amount: 1 }, ['wheel 0 1 at 450 600']],
    ['scroll', { scroll_direction: 'left', scroll_amount: 1, coordinate: [2, 2] }, ['wheel -1 0 at 3 3']],
    ['left_click', { coordinate: [60, 60], text: 'ctrl+shift' }, expect.arrayContaining(press(0, '90 90 ctrl shift'))],
    ['key', { text: 'Return', repeat: 2 }, ['keydown Enter', 'keyup Enter', 'keydown Enter', 'keyup Enter']],
    ['hold_key', { text: 'x', duration: 0.1 }, ['keydown x', 'keyup x']],
    ['type', { text: 'a' }, ['keydown a', 'keyup a']],
    ['wait', { duration: 0.01 }, []],
  ]) {
    const result = await run(name, input);
    expect(result.is_error, wordsOf(result)).toBeFalsy();
    expect(await events(), name).toEqual(expected);
  }
  expect(wordsOf(await run('cursor_position'))).toBe('X=60,Y=60');
  const sizeIn = async (result) => sizeOf((await result).content[0].source.data);
  expect(await sizeIn(run('screenshot'))).toEqual([1280, 720]);
  expect(await sizeIn(run('zoom', { region: [1080, 620, 1280, 720] }))).toEqual([1280, 640]);
  expect(await sizeIn(run('zoom', { region: [0, 0, 100, 200] }))).toEqual([640, 1280]);
  expect(used.size).toBe(17);

  for (const [name, input, words] of [
    ['left_click', { coordinate: [1280, 0] }, '(1280, 0) is not inside the 1280x720 screenshot'],
    ['left_click', { coordinate: 'middle' }, 'coordinate: write [x, y]'],
    ['key', { text: 'ctrl+Nope' }, '"Nope" is not a key'],
    ['zoom', { region: [9, 9, 1, 1] }, 'top left corner'],
    ['zoom', { region: [0, 0, 1281, 9] }, 'is not inside'],
  ])
    expect(wordsOf(await run(name, input))).toContain(words);
  expect(await events()).toEqual([]);

  await bot.computer.rebind();
  expect(wordsOf(await run('zoom', { region: [0, 0, 9, 9] }))).toContain('backend_replaced');
  expect(wordsOf(await run('key', { text: 'a' }))).toContain('backend_replaced');
  await run('screenshot');
  await bot.desktop.close();
  expect(wordsOf(await run('key', { text: 'a' }))).toContain('display_changed');
  await run('screenshot');
  expect((await run('key', { text: 'a' })).is_error).toBeFalsy();
});

test('a zoom shows the part that was asked for', async ({ sharedHost }) => {
  const bot = await (await sharedHost(LARGE_SCREEN)).open();
  await openForm(bot);
  const tool = computerTool(bot, { maxSize: { width: 960, height: 960 } });
  const [{ source }] = await tool.run({ action: 'screenshot' });
  expect(await sizeOf(source.data)).toEqual([960, 540]);
  const [x, y] = await find('code', source.data);
  const [zoomed] = await tool.run({ action: 'zoom', region: [x - 60, y - 30, x + 60, y + 30] });
  const middle = await find('code', zoomed.source.data);
  expect(Math.hypot(middle[0] - 480, middle[1] - 240)).toBeLessThan(12);
});

test('the shell keeps its state between commands, until it is restarted', async ({ bot }) => {
  const tool = bashTool(bot, { timeoutMs: 1000 });
  const run = (command) => tool.run({ command });
  expect(await run(`mkdir 'a b'; cd 'a b'; plain=$'x\\n"y'; export SHOWN=1; f() { echo f$1; }; alias g='f 2'`)).toBe(
    '(no output)',
  );
  expect(await run('basename "$PWD"; echo "$plain"; printenv SHOWN; g; echo bad >&2; cat; exit 3')).toBe(
    'a b\nx\n"y\n1\nf2\nbad\n\n[exit code 3]',
  );
  expect((await failure(run('cd /tmp; echo begun; sleep 60'))).message).toMatch(/begun.*timed out/s);
  expect(await run('set -eu; pwd; false')).toBe('/tmp\n\n[exit code 1]');
  expect(await run('false; echo "$plain"')).toBe('x\n"y\n');
  expect(await run(`wc -c <<E\n${'x'.repeat(200_000)}\nE`)).toBe('200001\n');
  expect(await run('seq 100000')).toMatch(/^1\n.*characters left out.*\n100000\n$/s);
  for (const hazard of ['IFS=,', 'trap "echo bye" EXIT', 'set -C', 'shopt -s extglob\ne() { echo +(a); }']) {
    await run(`${hazard}\nkept='${hazard}'`);
    expect(await run('echo "$kept"; f 1')).toBe(`${hazard}\nf1\n`);
  }
  expect(await run('set -x; true')).not.toContain('__');
  expect(await run('true\nnope')).toContain('line 2: nope');
  await run('mkdir gone; cd gone; rmdir "$PWD"');
  expect(await run('echo ran')).toMatch(/^Not run: the shell's directory \/tmp\/gone is gone/);
  expect(await run('echo ran')).toBe('ran\n');
  await tool.run({ restart: true });
  expect(await run('echo "$PWD $plain"')).toBe(`${bot.opened.cwd} \n`);
  expect((await failure(tool.run({}))).message).toContain('command: is required');
});

test('the text editor views, creates and edits files, and leaves alone what it cannot edit', async ({ bot }) => {
  const tool = textEditorTool(bot, { type: 'text_editor_20250124' });
  const run = (command, input) => tool.run({ command, path: 'src/a.txt', ...input });
  const refusal = async (command, input) => (await failure(run(command, input))).message;
  expect([tool.name, textEditorTool(bot).name]).toEqual(['str_replace_editor', 'str_replace_based_edit_tool']);

  await run('create', { file_text: '\ufeffone\r\ntwo\r\ntwo' });
  expect(await refusal('str_replace', { old_str: 'two' })).toContain('in line 2 and again in line 3');
  expect(await refusal('str_replace', { old_str: 'three' })).toContain('is not in the file');
  await Promise.all([
    run('str_replace', { old_str: 'one\ntwo', new_str: '$&\n2' }),
    run('insert', { insert_line: 3, insert_text: 'end' }),
  ]);
  expect(Buffer.from((await bot.file.read({ path: 'src/a.txt' })).bytes).toString()).toBe(
    '\ufeff$&\r\n2\r\ntwo\r\nend\r\n',
  );
  expect(await run('view', { view_range: [3, -1] })).toBe('     3\ttwo\n     4\tend');
  expect(await refusal('view', { view_range: [5, 6] })).toContain('from 1 to 4');
  expect(await refusal('insert', { insert_line: 5, new_str: 'x' })).toContain('from 0 to 4');
  await run('insert', { insert_line: 0, insert_text: 'top' });
  expect(await sh(bot, 'head -c 8 src/a.txt | od -An -tx1')).toContain('ef bb bf 74 6f 70 0d 0a');
  await run('undo_edit');
  await run('undo_edit');
  expect(await sh(bot, 'tail -n 1 src/a.txt; echo more >>src/a.txt')).toBe('two');
  expect(await refusal('undo_edit')).toContain('has changed since');

  await sh(bot, "mkdir -p src/deep/er .hidden; printf 'a\\377' >latin");
  const listed = (await run('view', { path: '.' })).replaceAll(`${bot.opened.cwd}/`, '').split('\n').slice(1);
  expect(listed).toEqual(['latin', 'src/', 'src/a.txt', 'src/deep/']);
  expect(await refusal('str_replace', { path: 'latin', old_str: 'a' })).toContain('not UTF-8');
  expect(await refusal('view', { path: 'missing' })).toContain('does not exist');
  await sh(bot, 'truncate -s 17M /tmp/large');
  expect(await refusal('view', { path: '/tmp/large' })).toContain('too large for the editor');
});

test('the calls of a turn run in order across tools, and none follows a failed action', async ({ bot }) => {
  const [shell, editor, computer] = [bashTool(bot), textEditorTool(bot), computerTool(bot)];
  const [, , shown] = await Promise.all([
    shell.run({ command: 'sleep 0.3; echo one >a' }),
    editor.run({ command: 'str_replace', path: 'a', old_str: 'one', new_str: 'two' }),
    shell.run({ command: 'cat a' }),
  ]);
  expect(shown).toBe('two\n');

  await computer.run({ action: 'screenshot' });
  await bot.computer.rebind();
  const click = { action: 'left_click', coordinate: [5, 5] };
  const turn = await Promise.all([click, { action: 'screenshot' }, click].map((call) => failure(computer.run(call))));
  expect(turn.map(({ message }) => message.slice(0, 7))).toEqual(['revisio', 'Not run', 'Not run']);
  expect(await computer.run({ action: 'screenshot' })).toMatchObject([{ type: 'image' }]);
});

test.for([
  ['the toolset', member, (bot) => new ComputerToolset(bot, { confirm: () => sleep(20, true) })],
  ['the single tool', single, (bot) => computerTool(bot)],
])(
  'with %s, an action in the turn of the screenshot that shows a change is refused',
  async ([, call, make], { bot }) => {
    const owner = await startInside(bot, 'window', ['editor', '/workspace/keys']);
    const press = call('key', { text: 'a' });
    await converse([make(bot), bashTool(bot)], async function* () {
      yield [call('screenshot'), press];
      yield [call('screenshot')];
      for (const [change, reason] of [
        [() => startInside(bot, 'window', ['Changed on disk', '/workspace/keys', owner]), /"Changed on disk"/],
        [async () => (await takeOver(bot)).handBack(), /control_epoch_changed/],
        [() => bot.computer.rebind(), /backend_replaced/],
      ]) {
        await change();
        const [looked, pressed] = resultsIn(yield [call('screenshot'), press]);
        expect([looked.is_error, pressed.is_error, wordsOf(pressed)]).toEqual([
          undefined,
          true,
          expect.stringMatching(reason),
        ]);
        expect(resultsIn(yield [press, call('screenshot')])[0].is_error).toBeUndefined();
      }
    });
    expect(await keyLog(bot, '/workspace/keys')).toHaveLength(3);
  },
);

test("a loop of one's own that sends a copy of the definition has its turns told apart too", async ({ bot }) => {
  const toolset = new ComputerToolset(bot, { confirm });
  toolset.toJSON();
  const turn = async (...calls) => {
    const failed = [];
    for (const call of calls)
      failed.push((await toolset.toolResult({ type: 'tool_use', id: 'a', ...call })).is_error ?? false);
    await sleep(1);
    return failed;
  };
  const [look, press] = [member('screenshot'), member('key', { text: 'a' })];
  await turn(look);
  await bot.computer.rebind();
  expect(await turn(look, press, press)).toEqual([false, true, true]);
  expect(await turn(press)).toEqual([false]);
});
