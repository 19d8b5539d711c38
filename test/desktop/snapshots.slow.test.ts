// Applications of three toolkits, read and driven as text.
import { expect } from 'vitest';
import { refOf } from '../support/browser.js';
import { act, focusedWindow, key, openTerminal, sh, type } from '../support/computer.js';
import { contentOf, quietenOffice, takeOver } from '../support/desktop-tools.js';
import { applicationsImage } from '../support/engine.js';
import { test as base, failure } from '../support/fixtures.js';
import { connect, overHttp } from '../support/mcp.js';

const test = base.extend({
  host: async ({ sharedHost }, use) => use(await sharedHost({ computer: { image: await applicationsImage() } })),
});

const perform = (bot, type, fields, params) => bot.desktop.perform({ action: { type, ...fields }, ...params });
const shown = async (answer) => (await answer).accessibilitySnapshot;

async function launch(bot, command, words) {
  await sh(bot, `${command} >/dev/null 2>&1 &`);
  await expect.poll(() => shown(bot.desktop.snapshot()).catch(String), { timeout: 90_000 }).toMatch(words);
  return bot.desktop.snapshot();
}

test('GTK: a text is written, and saved through a menu and a dialog', async ({ bot }) => {
  const first = await launch(bot, 'mousepad', /menuitem "File" \[at=\d+,\d+,\d+,\d+\]/);
  await perform(bot, 'fill', { role: 'textbox', text: 'one\t\n  twö\n' });
  expect((await perform(bot, 'text', { role: 'textbox' })).text).toBe('one\t\n  twö\n');
  expect(await shown(perform(bot, 'click', { ref: refOf(first, 'menuitem "File"') }))).toMatch(
    /^# An open menu.*"Save As/s,
  );
  expect(await failure(perform(bot, 'click', { role: 'textbox' }))).toMatchObject({ reason: 'element_covered' });
  expect((await perform(bot, 'click', { role: 'menuitem', name: 'Save As' })).window.title).toBe('Save As');
  const behind = await failure(perform(bot, 'click', { ref: refOf(first, 'menuitem "Edit"') }));
  expect(behind.message).toContain('"Save As" is in front');
  await perform(bot, 'fill', { role: 'textbox', text: '/workspace/note.txt' });
  await perform(bot, 'click', { role: 'button', name: 'Save' });
  await expect.poll(() => contentOf(bot, '/workspace/note.txt')).toContain('one\t\n  twö');
});

test('Qt: a text is written, and a choice is made in a list', async ({ bot }) => {
  const ref = refOf(await launch(bot, 'featherpad', /menuitem "File"/), 'textbox');
  expect(await shown(perform(bot, 'fill', { ref, text: 'from Qt' }))).toContain(': "from Qt"');
  await act(bot, key('ctrl+shift+p'));
  await focusedWindow(bot, 'Preferences');
  const [, x, y] = /scrollbar.*at=(\d+),(\d+)/.exec(await shown(bot.desktop.snapshot())).map(Number);
  await bot.input.act({ actions: [{ type: 'scroll', x: x - 20, y: y + 20, dy: 4 }], settle: true });
  const box = refOf(await bot.desktop.snapshot(), 'combobox');
  expect((await failure(perform(bot, 'select', { ref: box, options: ['Up'] }))).message).toContain('"North", "South"');
  expect(await shown(perform(bot, 'select', { ref: box, options: ['West'] }))).toMatch(/combobox.*"West"/);
});

test('LibreOffice: a sheet gives the cells in view, wherever that is, and takes values and formulas', async ({
  bot,
}) => {
  await quietenOffice(bot);
  await launch(bot, 'soffice --calc --norestore', /table .*\[shows="A1:/);
  await perform(bot, 'fill', { role: 'cell', name: 'A1', text: '20' });
  await act(bot, type('22\n'));
  const filled = await shown(perform(bot, 'fill', { role: 'cell', name: 'B3', text: '=SUM(A1:A2)' }));
  expect(filled.match(/cell "\w+"(?=.*: ")/g)).toEqual(['cell "A1"', 'cell "A2"', 'cell "B3"']);
  expect((await perform(bot, 'text', { role: 'table' })).text).toBe('20\n22\n\t42');
  expect(filled.match(/menuitem "File"/g)).toHaveLength(1);
  expect((await perform(bot, 'text', { role: 'table', name: 'Sheet1' })).text).toContain('42');
  await perform(bot, 'fill', { role: 'textbox', name: 'B4', exact: true, text: 'CZ900000' });
  await act(bot, key('Enter'));
  expect(await shown(perform(bot, 'fill', { role: 'cell', name: 'CZ900000', text: 'far' }))).toMatch(
    /cell "CZ900000".*: "far"/,
  );
  expect((await failure(perform(bot, 'fill', { name: 'CZ9', text: 'lost' }))).message).toContain('CZ9 is not in view');

  await act(bot, key('ctrl+Home'), key('ctrl+h'));
  await focusedWindow(bot, 'Find and Replace');
  const { windowId } = (await bot.window.list()).windows.find(({ title }) => title.includes('Calc'));
  await bot.screen.capture();
  const beneath = await failure(perform(bot, 'fill', { role: 'cell', name: 'G12', text: 'lost' }, { windowId }));
  expect(beneath.message).toContain('"Find and Replace" is in front');
});

test('LibreOffice: letters do not overtake the tabs and arrows before them', async ({ bot }) => {
  await quietenOffice(bot);
  await launch(bot, 'soffice --calc --norestore', /table .*\[shows="A1:/);
  await act(bot, type('1\t\t\t2\n3\t\t4\n'), key('ctrl+Home'), { ...key('Down'), repeat: 12 }, type('5\n'));
  const cells = async () => (await shown(bot.desktop.snapshot())).match(/(?<=cell ")\w+(?=.*: ")/g);
  await expect.poll(cells).toEqual(['A1', 'D1', 'A2', 'C2', 'A13']);
  expect(await shown(bot.desktop.snapshot({ find: '[active]' }))).toContain('cell "A14"');
  expect(await shown(bot.desktop.snapshot({ role: 'table' }))).toMatch(/^- table .*(\n {2}- cell .*){6}$/);
});

test('a password is masked, and a window without a tree says so', async ({ bot }) => {
  await bot.browser.perform({
    action: { type: 'navigate', url: 'data:text/html,<input type=password aria-label=PIN>' },
  });
  await expect.poll(() => shown(bot.desktop.snapshot())).toContain('textbox "PIN"');
  const filled = await shown(perform(bot, 'fill', { name: 'PIN', text: 'hunter2' }));
  const { text } = await perform(bot, 'text', {});
  expect([filled, filled + text]).toEqual([
    expect.stringMatching(/"PIN".*: "•{8}"/),
    expect.not.stringContaining('hunter2'),
  ]);
  await openTerminal(bot, 'cat');
  expect(await failure(bot.desktop.snapshot())).toMatchObject({ reason: 'no_accessibility_tree' });
});

test('a takeover closes the tree to the Bot and its programs, and voids its refs', async ({ bot }) => {
  const first = await launch(bot, 'mousepad', /textbox/);
  const ref = refOf(first, 'textbox');
  const human = await takeOver(bot);
  for (const call of [bot.desktop.snapshot(), perform(bot, 'click', { ref })])
    expect(await failure(call)).toMatchObject({ code: 'human-control-active' });
  await human.handBack();
  expect(await failure(perform(bot, 'click', { ref }, { expect: first.revision }))).toMatchObject({
    reason: 'control_epoch_changed',
  });
  expect(await failure(perform(bot, 'click', { ref }))).toMatchObject({ reason: 'snapshot_stale' });
  const send = 'dbus-send --bus=$AT_SPI_BUS_ADDRESS --print-reply';
  const answers = await sh(
    bot,
    `for name in $(${send} --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames | grep -o ':1\\.[0-9]*' | sort -u); do
      ${send} --dest=$name /org/a11y/atspi/accessible/root org.a11y.atspi.Accessible.GetChildren 2>&1 || true; done`,
  );
  expect([answers.includes('AccessDenied'), answers.includes('method return')]).toEqual([true, false]);
});

test('over MCP, keys that are sent together with the snapshot that shows a new dialog are refused', async ({
  host,
  bot,
}) => {
  await launch(bot, 'echo one >/workspace/note; mousepad /workspace/note', /textbox/);
  const { use, refusal } = await connect(overHttp(host));
  await use('desktop', { action: 'snapshot' });
  await sh(bot, 'xdotool key ctrl+o');
  await focusedWindow(bot, 'Open File');
  const [, screenId] = /^screenId: (\w+)/.exec((await use('desktop', { action: 'snapshot' })).words);
  const actions = [{ type: 'key', keys: 'Escape' }];
  expect(await refusal('input', { actions })).toContain('"Open File" has come up');
  await use('input', { actions, screenId });
});
