// Every member of both vendors' browser toolsets, through their SDKs' own checks.
import { BrowserToolset } from 'computerd/anthropic';
import { browserDriver } from 'computerd/openai';
import { BROWSER_MEMBERS, BrowserToolset as OpenAiToolset } from 'openai/helpers/browser';
import { expect, test } from 'vitest';
import { refOf, SITE } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { takeOver } from '../support/desktop-tools.js';
import { sharedBrowser } from '../support/shared-browser.js';
import { sizeOf } from './form.js';

const browser = sharedBrowser();

const PAGE = `${SITE}/html?${new URLSearchParams({
  is: `<h1>Order</h1><label>Name <input oninput="say('name ' + value)"></label>
    <label>Size <select onchange="say('size ' + value)"><option>S<option>L</select></label>
    <label><input type=checkbox onchange="say('gift ' + checked)">Gift</label>
    <input type=file aria-label=Photo onchange="say('file ' + files[0].name)">
    <button onclick="say('sure ' + confirm('Sure?'))" onmouseenter="say('hovered')">Send</button><a href=/file>Report</a>
    <div id=pad style="position: fixed; left: 600px; top: 300px; width: 300px; height: 200px; user-select: none"></div>
    <div style="height: 3000px"></div><h2>End</h2><script>console.log('loaded');
      for (const type of ['mousedown', 'mouseup', 'mousemove'])
        pad.addEventListener(type, ({ button, detail, x, shiftKey }) => say([type, button, detail, x, shiftKey].join(' ')));
      onkeyup = ({ key }) => key.length > 1 && say('key ' + key); onscroll = () => say('scrolled ' + (scrollY > 2000 ? 'far' : scrollY));
    </script>`,
})}`;

const refsIn = (accessibilitySnapshot) => (words) => refOf({ accessibilitySnapshot }, words);

test("Anthropic's toolset", async () => {
  const { bot } = browser;
  await sh(bot, 'echo 1 >photo.txt');
  const filePolicy = {
    resolveUploadPaths: (_, paths) => paths,
    resolveUploadDocuments: (_, ids) => ids,
    isPathVisible: () => true,
  };
  const configs = Object.fromEntries(
    ['file_upload', 'javascript_exec', 'read_console', 'read_network'].map((name) => [name, { enabled: true }]),
  );
  const toolset = new BrowserToolset(bot, { confirm: () => true, configs, filePolicy });
  const used = new Set();
  const call = (name, input = {}) =>
    used.add(name) && toolset.toolResult({ type: 'tool_use', id: name, toolset_name: 'browser', name, input });
  const run = async (...given) => {
    const { content, is_error } = await call(...given);
    const words = content.map(({ text }) => text).join('\n');
    expect(is_error, words).toBeFalsy();
    return { words, image: content[0].source?.data, state: content.find(({ type }) => type === 'browser_state') };
  };
  expect((await run('navigate', { url: PAGE.replace('http://', '') })).words).toContain('HTTP 200');
  const ref = refsIn((await run('read_page', { filter: 'all' })).words);
  const on = (words) => ({ type: 'ref', ref: ref(words) });
  const at = (x) => ({ type: 'coordinate', x, y: 400 });
  for (const [name, input, said] of [
    ['form_input', { target: on('"Name"'), value: 'a' }, 'name a'],
    ['type', { text: 'da' }, 'name ada'],
    ['key', { text: 'Backspace Escape', repeat: 2 }, 'key Escape'],
    ['hold_key', { text: 'shift', duration: 0.1 }, 'key Shift'],
    ['form_input', { target: on('"Size"'), value: 'L' }, 'size L'],
    ['form_input', { target: on('"Gift"'), value: true }, 'gift true'],
    ['file_upload', { target: on('"Photo"'), paths: ['photo.txt'] }, 'file photo.txt'],
    ['hover', { target: on('"Send"') }, 'hovered'],
    ['mouse_move', { target: at(610) }, 'mousemove 0 0 610 false'],
    ['left_click', { target: at(620) }, 'mouseup 0 1 620 false'],
    ['double_click', { target: at(630) }, 'mouseup 0 2 630 false'],
    ['triple_click', { target: at(640) }, 'mouseup 0 3 640 false'],
    ['middle_click', { target: at(650) }, 'mouseup 1 1 650 false'],
    ['left_mouse_down', { target: at(660) }, 'mousedown 0 1 660 false'],
    ['left_mouse_up', { target: at(670) }, 'mouseup 0 1 670 false'],
    ['left_click_drag', { from: at(610), target: at(700) }, 'mouseup 0 1 700 false'],
    ['scroll', { target: at(100), scroll_direction: 'down' }, 'scrolled 300'],
    ['scroll_to', { target: on('"End"') }, 'scrolled far'],
  ]) {
    await run(name, input);
    expect(await browser.output(), name).toBe(said);
  }
  expect((await run('left_click', { target: on('"Send"') })).words).toMatch(/confirm dialog "Sure\?" was dismissed/);
  await run('left_click', { target: on('"Report"') });
  await run('wait', { duration: 0.1 });
  expect((await run('find', { query: 'Gift' })).words).toContain('checkbox "Gift" [checked]');
  expect((await run('get_page_text')).words).toContain('Order');
  expect((await run('read_console')).words).toContain('loaded');
  expect((await run('read_network')).words).toContain('200 GET');
  expect((await run('javascript_exec', { text: '6 * 7' })).words).toContain('42');
  expect((await sizeOf((await run('screenshot')).image))[0]).toBeGreaterThan(1200);
  expect(await sizeOf((await run('zoom', { region: [10, 10, 110, 60] })).image)).toEqual([100, 50]);
  await run('right_click', { target: at(610) });
  const { tabs, state_changes } = (await run('new_tab')).state;
  expect(state_changes).toEqual([{ type: 'tab_opened', tab_id: tabs[1].tab_id }]);
  expect((await run('switch_tab', { tab_id: tabs[0].tab_id })).state.tabs[0].active).toBe(true);
  await run('close_tab', { tab_id: tabs[1].tab_id });
  expect((await run('list_tabs')).state.tabs).toHaveLength(1);
  expect(used.size).toBe(31);

  await (await takeOver(bot)).handBack();
  expect(JSON.stringify(await call('navigate', { url: 'reload' }))).toContain('control_epoch_changed');
  await run('screenshot');
  await run('navigate', { url: 'reload' });
});

test("OpenAI's toolset", async () => {
  const bot = await browser.host.open();
  await sh(bot, 'echo 1 >photo.txt');
  const grants = {
    photo: { type: 'upload', label: 'Photo', paths: ['photo.txt'] },
    report: { type: 'click', name: 'Report' },
  };
  const driver = browserDriver(bot, { grants, onDialog: () => ({ accept: true }) });
  const toolset = new OpenAiToolset(driver, { members: BROWSER_MEMBERS, confirm: () => true, urlPolicy: () => true });
  const used = new Set();
  const run = async (member, input) => {
    used.add(member);
    const { name, parameters } = toolset.tools().find(({ name }) => name.replace(/^browser_+/, '') === member);
    const all = { ...Object.fromEntries(Object.keys(parameters.properties).map((key) => [key, null])), ...input };
    const call = {
      type: 'function_call',
      call_id: `${member}${Math.random()}`,
      status: 'completed',
      name,
      arguments: JSON.stringify(all),
    };
    const { ok, output } = await toolset.executeWithStatus(call);
    const words = JSON.stringify(output.output).replace(/\\+(["n])/g, (_, escaped) => (escaped === 'n' ? '\n' : '"'));
    expect(ok, words).toBe(true);
    return words;
  };
  await run('navigate', { url: PAGE });
  const ref = refsIn(await run('read_page', { filter: 'all' }));
  for (const [name, input, said] of [
    ['type', { target: ref('"Name"'), text: 'a' }, 'name a'],
    ['type', { text: 'da' }, 'name ada'],
    ['key', { keys: ['Escape'] }, 'key Escape'],
    ['hold_keys', { keys: ['Home', 'End'], duration_ms: 50 }, 'key Home'],
    ['select_option', { target: ref('"Size"'), values: ['L'] }, 'size L'],
    ['set_checked', { target: ref('"Gift"'), checked: true }, 'gift true'],
    ['upload_file', { grant_id: 'photo' }, 'file photo.txt'],
    ['hover', { target: ref('"Send"') }, 'hovered'],
    ['click', { target: ref('"Send"') }, 'sure true'],
    ['hover_at', { x: 610, y: 400 }, 'mousemove 0 0 610 false'],
    ['click_at', { x: 620, y: 400, button: 'left', click_count: 2, keys: [] }, 'mouseup 0 2 620 false'],
    ['drag_path', { path: [610, 650, 700].map((x) => ({ x, y: 400 })), keys: [] }, 'mouseup 0 1 700 false'],
    ['scroll', { direction: 'down', amount: 250 }, 'scrolled 250'],
    ['scroll_to', { target: ref('"End"') }, 'scrolled far'],
  ]) {
    await run(name, input);
    expect(await browser.output(), name).toBe(said);
  }
  for (const [name, input, words] of [
    ['download_file', { grant_id: 'report' }, '"status":"completed"'],
    ['wait_for', { text: 'Order', timeout_ms: 1000 }, 'Done'],
    ['find', { query: 'Gift' }, 'checkbox "Gift" [checked]'],
    ['get_page_text', {}, 'Order'],
    ['read_page_scoped', { depth: 2, filter: 'all' }, '"label":"heading "Order"'],
    ['read_diagnostics', { source: 'console', limit: 5 }, 'loaded'],
    ['run_script', { source: '6 * 7', timeout_ms: 1000 }, '42'],
    ['screenshot', {}, 'data:image/png'],
    ['zoom', { region: [0, 0, 100, 100] }, 'data:image/png'],
    ['new_tab', { url: `${SITE}/form` }, 'HTTP 200'],
    ['list_tabs', {}, '/form'],
  ])
    expect(await run(name, input)).toContain(words);
  const [first, second] = (await driver.state()).tabs;
  await run('switch_tab', { tab_id: first.id });
  await run('close_tab', { tab_id: second.id });
  expect((await driver.state()).tabs).toMatchObject([{ id: first.id, active: true }]);
  expect([...used].sort()).toEqual([...BROWSER_MEMBERS].sort());
});
