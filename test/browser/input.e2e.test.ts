// Input that takes effect, a page that has settled, and what a developer would ask of it.
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { SITE } from '../support/browser.js';
import { failure } from '../support/fixtures.js';
import { sharedBrowser } from '../support/shared-browser.js';

const browser = sharedBrowser();

const outputAfter = (...action) => browser.perform(...action).then(browser.output);
const textOf = async (...action) => (await browser.perform(...action)).text;

test("a checkbox behind its own label, and a select's option, take a click", async () => {
  await browser.show(`<style>label::before { content: ''; position: absolute; left: 0; width: 30px; height: 30px }</style>
    <input id=t type=checkbox style="position: absolute; opacity: 0; z-index: -1" onchange="say('terms ' + checked)">
    <label for=t>I accept <a href=/absent>the long terms of this shop</a></label>
    <p style="margin: 40px 0"><label><input type=checkbox hidden onchange="say('news ' + checked)">News</label>
    <select onchange="say(value)"><option>Red<option value=g>Green</select>
    <input type=checkbox aria-label=Stuck onclick="return false">`);
  expect(await outputAfter('click', { role: 'checkbox', name: 'I accept' })).toBe('terms true');
  expect(await outputAfter('check', { label: 'News' })).toBe('news true');
  expect(await outputAfter('click', { role: 'option', name: 'Green' })).toBe('g');
  expect((await failure(browser.perform('check', { label: 'Stuck' }))).message).toContain('still unchecked');
  const missed = await failure(browser.perform('select', { role: 'combobox', options: ['Blue'] }, { timeoutMs: 500 }));
  expect(missed.message).toContain('It has "Red", "Green".');
});

test('the answer to a fill has the suggestions, after their debounce and their request', async () => {
  await browser.show(`<label>City <input id=city></label><ul id=list></ul><script>
    city.oninput = () => { clearTimeout(window.timer); window.timer = setTimeout(async () => {
      list.innerHTML = '<li>' + await (await fetch('/late?ms=300&text=' + city.value + 'bon')).text(); }, 300) }</script>`);
  expect((await browser.perform('fill', { label: 'City', text: 'Lis' })).accessibilitySnapshot).toContain('Lisbon');
});

test('a click on a busy page waits, or says that the page is busy', async () => {
  const busyFor = (
    ms,
  ) => `<button onclick="setTimeout(() => { for (const end = Date.now() + ${ms}; Date.now() < end; ); }, 700)">Work</button>
    <a href=/form>Next</a>`;
  const clickWhileBusy = async (ms, timeoutMs) => {
    await browser.show(busyFor(ms));
    await browser.click('Work');
    const actions = [
      { type: 'wait', milliseconds: 800 },
      { type: 'click', role: 'link', name: 'Next' },
    ];
    return browser.bot.browser.perform({ actions, timeoutMs });
  };
  expect((await clickWhileBusy(1500, 20_000)).title).toBe('/form');
  expect(await failure(clickWhileBusy(4000, 300))).toMatchObject({ reason: 'page_busy' });
});

test('typing key by key, held keys, points and both kinds of drag', async () => {
  await browser.show(`<label>Code <input value=a onkeyup="say(output.textContent + event.key)"></label>
    <div draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</div>
    <div style="height: 900px"></div>
    <div ondragover="return false" ondrop="say('dropped ' + event.dataTransfer.getData('text'))">Done</div>
    <div style="position: fixed; left: 500px; top: 100px; width: 300px; height: 100px" onclick="say([event.offsetX, event.shiftKey])"
      onmousemove="if (event.buttons) say('at ' + event.offsetX)"></div><script>output = document.querySelector('output')</script>`);
  const typed = await browser.perform('type', { label: 'Code', text: 'bc' });
  expect([await browser.output(), typed.accessibilitySnapshot]).toEqual(['bc', expect.stringContaining('"abc"')]);
  expect((await browser.perform('press', { key: 'Backspace', count: 2 })).accessibilitySnapshot).toContain(': "a"');
  expect((await failure(browser.perform('type', { name: 'Done', text: 'x' }))).message).toContain('does not take keys');
  expect(await outputAfter('click', { x: 510, y: 150, modifiers: ['shift'] })).toBe('10,true');
  expect((await failure(browser.perform('click', { x: 5000, y: 1 }))).message).toContain('outside the viewport');
  await browser.perform('mouse', { x: 510, y: 150, down: true });
  expect(await outputAfter('hover', { x: 600, y: 150 })).toBe('at 100');
  await browser.perform('mouse', { down: false });
  expect(await outputAfter('drag', { name: 'Card', to: { name: 'Done' } })).toBe('dropped card');
});

test('console messages and failed requests are given once', async () => {
  await browser.perform('newTab');
  expect(await failure(browser.perform('back'))).toMatchObject({ code: 'not-found' });
  await browser.show(`<script>console.warn('two\\nlines', 1); fetch('/absent'); fetch('/data.json');
    fetch('http://localhost:8001').catch(() => {}); undefinedName</script>`);
  expect(await textOf('console')).toMatch(
    /^warning "two\\nlines 1" at .*\n(.*\n)*uncaught "ReferenceError: undefinedName/,
  );
  expect(await textOf('console')).not.toContain('lines');
  const failed = await textOf('requests');
  expect(failed).toContain(`404 GET ${SITE}/absent (fetch)`);
  expect(failed).toContain('net::ERR_CONNECTION_REFUSED GET http://localhost:8001/');
  expect([failed.includes('data.json'), await textOf('requests', { all: true })]).toEqual([
    false,
    expect.stringContaining(`200 GET ${SITE}/data.json`),
  ]);
  await browser.perform('closeTab');
});

test('a script gives JSON, an error or a timeout, and never hangs the tab', async () => {
  await browser.show('<h1 id=top>Title</h1>');
  for (const [script, text, element] of [
    ['({ sum: 1 + 1, big: 2n })', '{"sum":2,"big":"2"}'],
    ['const a = 1; a + 2', '3'],
    ["await (await fetch('/data.json')).json();", '{"a":1}'],
    ["const late = await Promise.resolve('x'); return late", '"x"'],
    ['(element) => element.id', '"top"', { role: 'heading' }],
    ['void 0', 'undefined'],
  ])
    expect(await textOf('evaluate', { script, ...element })).toBe(text);
  expect(await failure(browser.perform('evaluate', { script: 'nope()' }))).toMatchObject({
    code: 'invalid-request',
    message: expect.stringContaining('nope is not defined'),
  });
  expect(await failure(browser.perform('evaluate', { script: 'for (;;);' }, { timeoutMs: 300 }))).toMatchObject({
    code: 'timeout',
  });
  expect(await browser.text()).toBe('Title');
});

test('a screenshot of the whole page, of the viewport and of an element', async () => {
  await browser.show(`<body style="margin: 0; background: red"><div style="height: 3000px"></div>
    <button style="display: block; width: 200px; height: 100px; border: 0; background: blue" aria-label=End></button>`);
  const shot = async (fields) => {
    const { bytes, width, height } = (await browser.perform('screenshot', fields)).image;
    const pixel = await sharp(bytes)
      .extract({ left: 5, top: height - 5, width: 1, height: 1 })
      .removeAlpha()
      .raw()
      .toBuffer();
    return { width, height, lowest: [...pixel] };
  };
  expect(await shot({})).toMatchObject({ lowest: [255, 0, 0] });
  expect(await shot({ fullPage: true })).toMatchObject({ height: 3132, lowest: [0, 0, 255] });
  expect(await shot({ fullPage: true, maxHeight: 1566 })).toMatchObject({ height: 1566 });
  expect(await shot({ name: 'End' })).toEqual({ width: 200, height: 100, lowest: [0, 0, 255] });
});

test('an action that a dialog cuts short fails, and one that opens a dialog does not', async () => {
  const late =
    '<input aria-label=Off disabled><button disabled>Never</button><script>setTimeout(alert, 2500, "Late")</script>';
  const unfinished = { reason: 'dialog_open', message: expect.stringContaining('was not finished') };
  for (const action of [
    ['click', { name: 'Absent' }],
    ['click', { name: 'Never' }],
    ['fill', { label: 'Off', text: 'x' }],
    ['wait', { text: 'absent' }],
  ]) {
    await browser.show(late);
    expect(await failure(browser.perform(...action))).toMatchObject(unfinished);
    await browser.perform('dialog', { accept: true });
  }
  await browser.show(`<input aria-label=Key onfocus="onfocus = null; alert('Focused')">`);
  expect(await failure(browser.perform('press', { label: 'Key', key: 'a' }))).toMatchObject(unfinished);
  await browser.perform('dialog', { accept: true });
  await browser.show(`<input aria-label=Code oninput="value.endsWith('!') && alert(value)">`);
  expect((await browser.perform('type', { label: 'Code', text: 'a!' })).dialog.message).toBe('a!');
  await browser.perform('dialog', { accept: true });
  expect(await failure(browser.perform('type', { label: 'Code', text: 'b!c' }))).toMatchObject(unfinished);
  await browser.perform('dialog', { accept: true });
});

test('a box that is partly checked can be cleared, and a disabled button says so', async () => {
  await browser.show(`<input id=all type=checkbox aria-label=All onchange="say(checked)"><button disabled>Send</button>
    <script>all.indeterminate = true</script>`);
  expect(await outputAfter('check', { label: 'All', checked: false })).toBe('false');
  expect(await failure(browser.perform('click', { name: 'Send' }, { timeoutMs: 500 }))).toMatchObject({
    reason: 'element_disabled',
  });
});

test('a handle is dragged by a distance', async () => {
  await browser.show(
    `<p onmousedown="window.from = event.x">Handle<script>onmouseup = ({ x }) => say(x - from)</script>`,
  );
  expect(await outputAfter('drag', { name: 'Handle', dx: 120 })).toBe('120');
  expect((await failure(browser.perform('drag', { name: 'Handle' }))).message).toContain('either to, or dx and dy');
});

test("an earlier page's messages are set apart", async () => {
  await browser.show('<script>console.log("old")</script>');
  await browser.show('<script>console.log("new")</script>');
  expect(await textOf('console')).toMatch(/"old".*\n# All above is from before .*\nlog "new"/);
});
