// What a snapshot holds, what each view costs, and how long a ref lasts.
import { expect, test } from 'vitest';
import { refOf, SITE } from '../support/browser.js';
import { takeOver } from '../support/desktop-tools.js';
import { failure } from '../support/fixtures.js';
import { sharedBrowser } from '../support/shared-browser.js';

const browser = sharedBrowser();

/** Repeats a line, with its number in place of each `@`. */
const written = (count, line) =>
  `<script>document.write(Array.from({ length: ${count} }, (_, n) => '${line}'.replaceAll('@', n)).join(''))</script>`;
const snapshot = async (fields, params) => (await browser.perform('snapshot', fields, params)).accessibilitySnapshot;
const lines = (text) => text.replace(/ \[ref=\w+\]/g, '').split('\n');

test('all that a person can read is in the snapshot and in the text', async () => {
  const { accessibilitySnapshot, truncated } = await browser.show(`
    <div role=textbox contenteditable>old words</div><input value="in a field"><div id=host></div>
    <p aria-hidden=true>only for the eye</p><p hidden>for nobody</p><iframe srcdoc="in a frame"></iframe>
    <style>i::before { content: 'generated' }</style><i></i><input type=password value=hunter2>
    <script>host.attachShadow({ mode: 'open' }).innerHTML = 'in the shadow'</script>`);
  const text = await browser.text();
  for (const words of ['old words', 'in a field', 'in the shadow', 'only for the eye', 'in a frame', 'generated'])
    expect([accessibilitySnapshot, text]).toEqual([expect.stringContaining(words), expect.stringContaining(words)]);
  expect(accessibilitySnapshot + text).not.toMatch(/for nobody|hunter2/);
  expect(truncated).toBe(false);
});

test('a long value is cut, the answer says so, and `text` has the rest', async () => {
  const shown = await browser.show(
    "<textarea id=long></textarea><script>long.value = 'word '.repeat(2000) + 'end'</script>",
  );
  expect(shown).toMatchObject({
    truncated: true,
    accessibilitySnapshot: expect.stringContaining('[8003 more characters]'),
  });
  const read = (offset) => browser.perform('text', { role: 'textbox', offset }, { maxCharacters: 6000 });
  const first = await read(0);
  expect(first.text + (await read(first.nextOffset)).text).toBe(`${'word '.repeat(2000)}end`);
});

test('a modal dialog is all that is shown, and what is behind it takes no click', async () => {
  await browser.show(`<button onclick=d.showModal()>Open</button>${written(800, '<p><a href=/@>Link @</a>')}
    <dialog id=d><h2>Sure?</h2><button onclick=d.close()>Yes</button></dialog>`);
  expect(lines((await browser.click('Open')).accessibilitySnapshot)).toEqual([
    expect.stringMatching(/^# A modal dialog hides \d+ lines/),
    expect.stringMatching(/^- dialog/),
    '  - heading "Sure?" [level=2]',
    '  - button "Yes" [active]',
  ]);
  expect(await failure(browser.click('Link 7', 'link'))).toMatchObject({ reason: 'element_covered' });
  expect((await browser.click('Yes')).accessibilitySnapshot).toContain('Link 7');
});

test('what only looks clickable is marked, and whatever is printed can be named', async () => {
  const { accessibilitySnapshot } = await browser.show(`
    <svg class=trash width=20 height=20 style="cursor: pointer" onclick="say('icon')"></svg>
    <div style="width: 200px"><div class=handle style="width: 9px; height: 9px; cursor: grab" onclick="say('handle')"></div></div>
    <a style="cursor: pointer" onclick="say('prev')"><span>Prev</span></a>
    <p>Plain <span onclick="say('words')">words here</span> and more</p>`);
  expect(accessibilitySnapshot).toMatch(
    /\[clickable\].*trash.*\n.*\[clickable\].*handle.*\n- generic \[clickable\].*: "Prev"/,
  );
  for (const [element, said] of [
    [{ ref: refOf({ accessibilitySnapshot }, 'trash') }, 'icon'],
    [{ name: 'handle' }, 'handle'],
    [{ role: 'generic', name: 'Prev' }, 'prev'],
    [{ name: 'words here' }, 'words'],
  ]) {
    await browser.perform('click', element);
    expect(await browser.output()).toBe(said);
  }
});

test('a ref lasts as long as its element, and no longer than its page or a takeover', async () => {
  const html = `<button onclick="say(event.detail)">Stays</button><button onclick="this.remove()">Goes</button>`;
  const shown = await browser.show(html);
  const [stays, goes] = [refOf(shown, 'Stays'), refOf(shown, 'Goes')];
  await browser.bot.screen.capture();
  await browser.perform('click', { ref: goes });
  expect(refOf(await browser.perform('click', { ref: stays }), 'Stays')).toBe(stays);
  expect(await failure(browser.perform('click', { ref: goes }))).toMatchObject({ reason: 'element_missing' });
  const again = refOf(await browser.show(html), 'Stays');
  expect(await failure(browser.perform('click', { ref: stays }))).toMatchObject({ reason: 'snapshot_stale' });
  await (await takeOver(browser.bot)).handBack();
  expect(await failure(browser.perform('click', { ref: again }))).toMatchObject({ reason: 'snapshot_stale' });
});

test('views: the viewport follows the scrolling, and changes are only what is new', async () => {
  const page = `<button onclick="say('saved')">Save</button>${written(300, '<h2>Part @</h2><p>About @.')}`;
  const top = (await browser.show(page, { view: 'viewport' })).accessibilitySnapshot;
  expect([top.includes('Part 0'), top.includes('Part 100'), /^# Lines out of view: \d+ below/.test(top)]).toEqual([
    true,
    false,
    true,
  ]);
  const clicked = await browser.perform('click', { name: 'Save' }, { view: 'changes' });
  expect(lines(clicked.accessibilitySnapshot).slice(1)).toEqual(['- status: "saved"', '- button "Save" [active]']);
  expect(await snapshot({}, { view: 'changes' })).toBe('# Nothing has changed.');
  const scrolled = await browser.perform('scroll', { role: 'heading', name: 'Part 100' }, { view: 'changes' });
  expect([/Part 100/, /Part 0/].map((words) => words.test(scrolled.accessibilitySnapshot))).toEqual([true, false]);
  expect(await browser.perform('hover', { name: 'Save' }, { view: 'none' })).toMatchObject({
    accessibilitySnapshot: '',
    title: '/html',
  });

  expect(lines(await snapshot({ role: 'heading', name: 'Part 200' }))).toEqual([
    '- heading "Part 200" [level=2]',
    '- paragraph: "About 200."',
  ]);
  expect(lines(await snapshot({ find: 'about 250.' }))).toEqual(['# Matches: 1.', '- paragraph: "About 250."']);
  const pages = [];
  for (let offset = 0; offset !== undefined; ) {
    const part = await browser.perform('snapshot', { offset }, { maxCharacters: 9000 });
    pages.push(part.accessibilitySnapshot);
    offset = part.nextOffset;
  }
  expect([pages.length > 2, pages.join('\n')]).toEqual([true, await snapshot()]);
});

test('a batch answers once, and a failure says how far it got', async () => {
  const shown = await browser.show(written(12, '<label><input type=checkbox>Box @</label>'));
  const actions = shown.accessibilitySnapshot.match(/(?<=checkbox.*ref=)\w+/g).map((ref) => ({ type: 'check', ref }));
  const { accessibilitySnapshot } = await browser.bot.browser.perform({ actions });
  expect(accessibilitySnapshot.match(/\[checked\]/g)).toHaveLength(12);
  const uncheck = (label) => ({ type: 'check', label, checked: false });
  const failing = [uncheck('Box 0'), uncheck('Absent'), uncheck('Box 2')];
  expect(await failure(browser.bot.browser.perform({ actions: failing, timeoutMs: 300 }))).toMatchObject({
    message: expect.stringMatching(/^Action 2 of 3 \(check\) failed: No element/),
    progress: { actions: 1 },
  });
  const unparsed = [uncheck('Box 3'), { type: 'press', key: 'Nope' }];
  expect(await failure(browser.bot.browser.perform({ actions: unparsed }))).toMatchObject({ code: 'invalid-request' });
  expect((await snapshot()).match(/\[checked\]/g)).toHaveLength(11);
});

test('a PDF gives its text, and is saved as it is; a page is saved as a PDF', async () => {
  const { bot } = browser;
  await browser.show('<h1>Quarterly figures</h1><p style="break-before: page">Revenue was 42.');
  const printed = (await browser.perform('pdf')).downloads.at(-1);
  await bot.exec.run({ executable: 'cp', args: [printed.path, '/tmp/report.pdf'] });
  await browser.show(`<a href=${SITE}/report.pdf>Report</a>`);
  const { accessibilitySnapshot, title } = await browser.click('Report', 'link');
  expect(accessibilitySnapshot).toMatch(/Pages: 2.*"Page 1".*Quarterly figures.*"Page 2".*Revenue was 42/s);
  expect([title, await browser.text()]).toEqual([expect.stringMatching(/\w/), 'Quarterly figures\n\nRevenue was 42.']);
  const saved = (await browser.perform('pdf')).downloads.at(-1);
  expect(saved).toMatchObject({ name: 'report.pdf', state: 'completed' });
  expect((await bot.file.read({ path: saved.path })).bytes).toEqual(
    (await bot.file.read({ path: '/tmp/report.pdf' })).bytes,
  );
});

test('an embedded page is read', async () => {
  expect((await browser.show('<object data="/html?is=Inner"></object>')).accessibilitySnapshot).toContain('"Inner"');
  expect(await browser.text()).toBe('Inner');
});

test('closed shadow roots are read and clicked, and stay closed to the page', async () => {
  const closed = (html) => `<template shadowrootmode=closed>${html}</template>`;
  const { accessibilitySnapshot } = await browser.show(`
    <div id=card>${closed(`Price: <slot></slot> <span>${closed('nested')}</span>`)}slotted</div>
    ${'<div>'.repeat(120)}<p>${closed('deep')}</p>${'</div>'.repeat(120)}
    <iframe srcdoc="<p>${closed('framed')}</p>"></iframe>
    <p id=late></p><span id=host></span>
    <script>host.attachShadow({ mode: 'closed' }).innerHTML =
      '<button onclick="late.attachShadow({ mode: \`closed\` }).append(\`page sees \${card.shadowRoot}\`)">Buy</button>'</script>`);
  expect(accessibilitySnapshot).toMatch(/Price: slotted nested.*deep.*framed.*button "Buy"/s);
  await browser.perform('click', { role: 'button', name: 'Buy' });
  expect(await browser.text()).toMatch(/Price: slotted nested.*deep.*framed.*page sees null/s);
});

test('a dialog that only says that it is modal hides the page only if it covers it', async () => {
  const banner =
    '<h1>Shop</h1><div role=dialog aria-modal=true style="position: fixed; top: 40%; z-index: 2">Cookies</div>';
  expect((await browser.show(banner)).accessibilitySnapshot).toMatch(/Shop.*Cookies/s);
  const covered = await browser.show(`${banner}<div style="position: fixed; inset: 0"></div>`);
  expect(covered.accessibilitySnapshot).toMatch(/^# A modal dialog hides 1 lines behind it.\n- dialog.*Cookies"$/);
});

test('paging gets past a line that is too long, and every cut is told', async () => {
  await browser.show(`<p>${'long '.repeat(300)}<p>End</p><button onclick="for (let n = 0; n < 9; n++) insertAdjacentHTML('afterend', '<p>New ' + n)">More</button>
    <div style="margin-top: 200vh">${'<p>Far'.repeat(40)}</div>`);
  const small = { maxCharacters: 200 };
  const first = await browser.perform('snapshot', {}, small);
  expect(first).toMatchObject({ accessibilitySnapshot: expect.stringContaining('long long'), nextOffset: 1 });
  const actions = [{ type: 'evaluate', script: '1' }, { type: 'snapshot' }];
  expect(await browser.bot.browser.perform({ actions, ...small })).toMatchObject({
    text: '1',
    truncated: true,
    nextOffset: 1,
  });
  expect(await browser.perform('text', { role: 'button' }, small)).toMatchObject({
    ...{ text: 'More', truncated: false },
    accessibilitySnapshot: expect.stringMatching(/# Cut$/),
  });
  const changed = await browser.perform('click', { name: 'More' }, { view: 'changes', ...small });
  const rest = await browser.perform('snapshot', { offset: changed.nextOffset }, { view: 'viewport' });
  expect(`${changed.accessibilitySnapshot}${rest.accessibilitySnapshot}`.match(/New \d/g)).toHaveLength(9);
});

test('an element that has only moved is a change', async () => {
  await browser.show(
    `${'<p>Words'.repeat(9)}<h2>Open</h2><button onclick="done.after(this)">Card</button><h2 id=done>Done</h2>`,
  );
  await browser.perform('press', { name: 'Card', key: 'Shift' });
  const { accessibilitySnapshot } = await browser.perform('click', { name: 'Card' }, { view: 'changes' });
  expect(accessibilitySnapshot).toMatch(/^# Only what is new.*"Done".*"Card"/s);
});
