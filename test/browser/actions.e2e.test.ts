import { afterAll, beforeAll, expect, test } from 'vitest';
import { browserOf, refOf, SITE, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { dispose, failure } from '../support/fixtures.js';
import { Host } from '../support/host.js';
import { filesOf } from '../support/workspace.js';

let host;
let bot;
let browser;

beforeAll(async () => {
  host = await new Host().start();
  bot = await host.open();
  browser = browserOf(bot);
  await serveSite(bot);
});
afterAll(() => dispose(host));

test('a form is filled and sent, and its password shows nowhere', async () => {
  expect(await browser.go('/')).toMatchObject({
    url: `${SITE}/`,
    title: '/',
    httpStatus: 200,
    revision: { backendGeneration: 1 },
  });
  await browser.perform('fill', { label: 'name', text: 'ad' });
  await bot.input.act({ actions: [{ type: 'type', text: 'a' }] });
  const password = 'hunter2 "quoted"';
  const { accessibilitySnapshot } = await browser.perform('fill', { label: 'Password', text: password });
  expect(accessibilitySnapshot).toMatch(/textbox "Name" .*: "ada"\n.*textbox "Password" .*: "•+"/s);
  const missed = await failure(browser.perform('fill', { label: 'Passwort', text: password }, { timeoutMs: 100 }));
  const refused = await failure(browser.perform('fill', { role: 'heading', text: password }));
  expect([missed.code, refused.code]).toEqual(['not-found', 'invalid-request']);
  expect(missed.message).toContain('textbox "Password"');
  expect([accessibilitySnapshot, missed.message, refused.message, host.log].join()).not.toContain('hunter2');
  expect((await browser.perform('press', { key: 'return' })).accessibilitySnapshot).toContain('Signed in as ada');
});

test('click, press, select, hover, scroll, wait, and history', async () => {
  await browser.go('/form');
  const outputAfter = (...action) => browser.perform(...action).then(browser.output);
  expect(await outputAfter('click', { role: 'button', name: 'Save', count: 2 })).toBe('saved 2');
  await browser.perform('fill', { label: 'Search', text: 'wrong' });
  for (const key of ['CTRL+A', 'x']) await browser.perform('press', { key });
  expect(await outputAfter('press', { role: 'textbox', name: 'Search', key: 'Enter' })).toBe('searched x');
  expect(await outputAfter('select', { label: 'Colour', options: ['Green'] })).toBe('g');
  expect(await outputAfter('hover', { role: 'paragraph' })).toBe('hovered');
  expect(await outputAfter('scroll', { dy: 700 })).toBe('scrolled 700');
  await browser.perform('wait', { text: 'scrolled 700' });
  expect(await failure(browser.perform('wait', { text: 'never' }, { timeoutMs: 200 }))).toMatchObject({
    code: 'timeout',
  });
  expect((await browser.click('Home', 'link')).url).toBe(`${SITE}/`);
  expect([(await browser.perform('back')).title, (await browser.perform('forward')).title]).toEqual(['/form', '/']);
  expect((await browser.go('/absent')).httpStatus).toBe(404);
});

test('what cannot be done says why, with the near matches', async () => {
  await browser.go('/form');
  const clicking = (name) => failure(browser.perform('click', { role: 'button', name }, { timeoutMs: 300 }));
  const ambiguous = await clicking('Delete');
  expect(ambiguous).toMatchObject({
    reason: 'element_ambiguous',
    message: expect.stringMatching(/^2 elements.*\n- button "Delete" .*\n- button "Delete" /),
  });
  await browser.perform('click', { ref: /ref=(\S+)\]/.exec(ambiguous.message)[1] });
  expect(await clicking('Safe')).toMatchObject({
    code: 'not-found',
    message: expect.stringContaining('are:\n- button "Save" '),
  });
  expect(await clicking('Locked')).toMatchObject({ code: 'timeout', message: expect.stringContaining('not enabled') });
  for (const action of [
    ['press', { key: 'ctrl+Nope' }],
    ['navigate', { url: 'example.com' }],
    ['navigate', { url: 'javascript:1' }],
    ['click', {}],
    ['click', { ref: 'e1 >> a' }],
  ])
    expect(await failure(browser.perform(...action)), JSON.stringify(action)).toMatchObject({
      code: 'invalid-request',
    });
  expect(await failure(browser.perform('navigate', { url: 'http://localhost:8001' }))).toMatchObject({
    reason: 'navigation_failed',
    message: expect.stringContaining('CONNECTION_REFUSED'),
  });
  const covered = await browser.go('/covered');
  const { message } = await clicking('Under');
  expect([covered.httpStatus, message]).toEqual([200, expect.stringContaining('<input> intercepts')]);
  expect(message + covered.accessibilitySnapshot).not.toContain('hunter3');
});

test('a name is matched against the page as it is, whatever has changed since the last snapshot', async () => {
  const button = (name, id) => `<button id=${id} onclick="say(id)">${name}</button>`;
  const clickAfter = async (change, body = button('Save', 'first')) => {
    await browser.show(`<style id=rules>.off { display: none }</style>${body}`);
    await browser.perform('evaluate', { script: `${change}; 0` }, { view: 'none' });
    const clicked = browser.perform('click', { role: 'button', name: 'Save' }, { timeoutMs: 500 });
    return clicked.then(browser.output, ({ reason }) => reason);
  };
  const twin = JSON.stringify(button('Save', 'second'));
  expect(await clickAfter('')).toBe('first');
  expect(await clickAfter("first.textContent = 'Delete'")).toBe('element_missing');
  expect(await clickAfter(`first.insertAdjacentHTML('afterend', ${twin})`)).toBe('element_ambiguous');
  const shadowed = `${button('Save', 'first')}<p id=box><template shadowrootmode=open></template></p>`;
  expect(await clickAfter(`box.shadowRoot.innerHTML = ${twin}`, shadowed)).toBe('element_ambiguous');
  // No observer hears of a change to a style sheet.
  const hidden = `<span class=off>${button('Save', 'second')}</span>`;
  const reveal = 'rules.sheet.deleteRule(0)';
  const hideFirst = "rules.sheet.insertRule('#first { display: none }')";
  expect(await clickAfter(`${reveal}; ${hideFirst}`, button('Save', 'first') + hidden)).toBe('second');
  expect(await clickAfter(reveal, button('Save', 'first') + hidden)).toBe('element_ambiguous');
  expect(await clickAfter(reveal, button('Save draft', 'first') + hidden)).toBe('second');
});

test('a snapshot and a text are bounded', async () => {
  const { accessibilitySnapshot, truncated } = await browser.go('/long');
  expect([truncated, accessibilitySnapshot.length <= 40_000, accessibilitySnapshot.endsWith('on."')]).toEqual([
    true,
    true,
    true,
  ]);
  expect(await browser.perform('text', { offset: 2 }, { maxCharacters: 4 })).toMatchObject({
    text: 'line',
    truncated: true,
  });
});

test('a dialog is named in the reply, leaves captures working, and is answered, also after a daemon restart', async () => {
  await browser.go('/dialogs');
  expect((await browser.click('Confirm')).dialog).toEqual({ type: 'confirm', message: 'Sure?' });
  expect((await bot.screen.capture()).width).toBe(1280);
  expect(await failure(browser.click('Prompt'))).toMatchObject({ code: 'conflict', reason: 'dialog_open' });
  expect((await browser.perform('dialog', { accept: false })).accessibilitySnapshot).toContain('confirm false');

  await browser.click('Prompt');
  await host.crashAndRestart();
  expect((await browser.perform('snapshot')).dialog).toEqual({
    type: 'prompt',
    message: 'Name?',
    defaultText: 'nobody',
  });
  expect((await browser.perform('dialog', { accept: true, text: 'ada' })).accessibilitySnapshot).toContain(
    'prompt ada',
  );

  expect((await browser.click('Leave', 'link')).dialog.type).toBe('beforeunload');
  expect((await browser.perform('dialog', { accept: false })).title).toBe('/dialogs');
  expect((await browser.click('Confirm')).dialog.type).toBe('confirm');
  await browser.perform('dialog', { accept: true });
  expect((await browser.go('/form')).dialog.type).toBe('beforeunload');
  await browser.perform('dialog', { accept: true });
  await browser.perform('wait', { text: 'Hover here' });
  expect(await failure(browser.perform('dialog', { accept: true }))).toMatchObject({ code: 'not-found' });
});

test('a cross-site frame and a popup are in the snapshot, and can be driven', async () => {
  await browser.go('/frames');
  const filled = await browser.perform('fill', { label: 'PIN', text: '4321' });
  expect(filled.accessibilitySnapshot).not.toContain('4321');
  await browser.perform('fill', { ref: refOf(filled, 'textbox "Card"'), text: '4242' });
  await expect.poll(browser.output).toBe('card 4242');
  expect(await browser.click('Connect')).toMatchObject({
    accessibilitySnapshot: expect.stringContaining('button "Allow"'),
    tabs: [{ current: false }, { current: true, title: '/popup' }],
  });
  expect((await browser.click('Allow')).tabs).toMatchObject([{ current: true, title: '/frames' }]);
  await expect.poll(browser.output).toBe('allowed');
});

test('the current tab is the one that is seen, whoever chose it', async () => {
  await browser.go('/form');
  const { tabs, title } = await browser.perform('newTab', { url: `${SITE}/app` });
  expect([title, tabs.length]).toEqual(['/app', 2]);
  expect((await browser.perform('selectTab', { tabId: tabs[0].tabId })).title).toBe('/form');
  await bot.input.act({ actions: [{ type: 'key', keys: 'ctrl+2' }] });
  await expect.poll(async () => (await browser.perform('snapshot')).title).toBe('/app');
  expect((await browser.perform('closeTab')).tabs).toMatchObject([{ title: '/form', current: true }]);
  expect((await browser.perform('closeTab')).tabs).toMatchObject([{ url: 'about:blank' }]);
  expect(await failure(browser.perform('selectTab', { tabId: 'gone' }))).toMatchObject({ code: 'not-found' });
});

test("uploads are the Computer's files, never the host's", async () => {
  await sh(bot, 'printf 1 >a.txt; printf 22 >/tmp/b.txt');
  await browser.go('/form');
  await browser.perform('upload', { label: 'Attachment', paths: ['a.txt', '/tmp/b.txt'] });
  await expect.poll(browser.output).toBe('a.txt=1,b.txt=22');
  await browser.perform('upload', { role: 'button', name: 'Pick', paths: ['a.txt'] });
  await expect.poll(browser.output).toBe('a.txt=1');
  const onHost = `${host.stateDir}/admin-token`;
  expect(await failure(browser.perform('upload', { label: 'Attachment', paths: [onHost] }))).toMatchObject({
    code: 'not-found',
  });
  await browser.go('/frames');
  await browser.perform('upload', { label: 'Scan', paths: ['/tmp/b.txt'] });
  await expect.poll(browser.output).toBe('scan 2');
});

test('downloads by click and by navigation are whole files with their names, and no part of one is synced', async () => {
  const downloads = async () => (await browser.perform('snapshot')).downloads;
  const stored = () => bot.sync.reconcile().then(() => filesOf(host.client).paths({ prefix: 'downloads/' }));
  await browser.go('/form');
  await browser.click('Report', 'link');
  await browser.go('/file');
  const names = ['résumé 1.csv', 'résumé 1 (1).csv'];
  await expect
    .poll(downloads)
    .toMatchObject(
      names.map((name) => ({ state: 'completed', path: `/home/box/${bot.tenant.directory}/downloads/${name}` })),
    );
  expect(await sh(bot, 'cat downloads/*')).toBe('a,b\n1,2\na,b\n1,2');

  await browser.click('Archive', 'link');
  await expect.poll(async () => (await downloads())[2]).toMatchObject({ state: 'running', name: 'archive.bin' });
  expect(await stored()).toHaveLength(2);
  await sh(bot, 'curl -s localhost:8000/finish');
  await expect.poll(async () => (await downloads())[2]).toMatchObject({ state: 'completed', receivedBytes: 2 ** 21 });
  expect(await stored()).toContain('downloads/archive.bin');
});

test('a killed renderer is reported as a crash, and navigation recovers', async () => {
  await browser.go('/form');
  await sh(bot, `pkill -KILL -f -- '--type=[r]enderer'`);
  expect(await failure(browser.perform('snapshot'))).toMatchObject({ reason: 'tab_crashed' });
  expect(await browser.go('/app')).toMatchObject({ title: '/app', tabs: [{ crashed: false }] });
});

test('a repeated effect clicks once, and answers with the page as it is now', async () => {
  await browser.go('/app');
  const click = () => browser.perform('click', { role: 'button', name: 'Get token' }, { effectId: 'once' });
  await click();
  await browser.click('Drop token');
  expect((await click()).accessibilitySnapshot).toContain('Token: undefined');
});
