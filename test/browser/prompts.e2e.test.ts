// The browser's own prompts are named, keep input from the page, and can be answered.
import { expect, test } from 'vitest';
import { sh } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { sharedBrowser } from '../support/shared-browser.js';

const browser = sharedBrowser();

/** Some prompts come only after the click has been answered. */
async function promptAfter(script) {
  await browser.show(`<button onclick="${script}">Ask</button><button onclick="say('password')">Use password</button>`);
  await browser.click('Ask');
  const prompt = async () => (await browser.perform('snapshot')).blockedBy;
  await expect.poll(prompt).toBeDefined();
  return prompt();
}

const answer = async (fields) => expect((await browser.perform('dialog', fields)).blockedBy).toBeUndefined();
const windowCount = async () => (await browser.bot.window.list()).windows.length;

test('a request for a passkey is named, refuses a click behind it, and is dismissed', async () => {
  const key = "{ challenge: new Uint8Array(9), allowCredentials: [{ type: 'public-key', id: new Uint8Array(9) }] }";
  expect(await promptAfter(`navigator.credentials.get({ publicKey: ${key} })`)).toMatchObject({
    title: expect.stringMatching(/key/),
    buttons: expect.arrayContaining(['Cancel']),
  });
  expect(await failure(browser.click('Use password'))).toMatchObject({ reason: 'dialog_open' });
  await answer({ accept: false });
  await browser.click('Use password');
  expect(await browser.output()).toBe('password');
  await promptAfter(`navigator.credentials.get({ publicKey: ${key} })`);
  await answer({ button: 'Cancel' });
});

test('print() is dismissed, or saved as a PDF', async () => {
  await browser.show('<p>Invoice 17</p><button onclick="print(); say(\'printed\')">Print</button>');
  expect(await browser.click('Print')).toMatchObject({ blockedBy: { type: 'print' }, tabs: [{ title: '/html' }] });
  await answer({ accept: false });
  expect(await browser.output()).toBe('printed');
  await browser.click('Print');
  expect((await browser.perform('dialog', { accept: true })).blockedBy.type).toBe('fileChooser');
  await answer({ accept: true, text: 'invoice.pdf' });
  await expect.poll(() => sh(browser.bot, 'pdftotext invoice.pdf - || true')).toContain('Invoice 17');
});

test('HTTP authentication takes a name and a password, and can be left', async () => {
  expect((await browser.go('/private')).blockedBy).toMatchObject({ type: 'signIn', message: 'http://localhost:8000' });
  expect((await browser.go('/form')).title).toBe('/form');
  await browser.go('/private');
  expect((await failure(browser.perform('dialog', { accept: true }))).message).toContain('`username`');
  const wrong = await browser.perform('dialog', { accept: true, username: 'ada', password: 'wrong' });
  expect(wrong.blockedBy?.type).toBe('signIn');
  const signedIn = await browser.perform('dialog', { accept: true, username: 'ada', password: 'pä ss' });
  expect([signedIn.blockedBy, signedIn.accessibilitySnapshot]).toEqual([undefined, expect.stringContaining('Welcome')]);
});

test('a file chooser that a click opens is answered or dismissed, and leaves the screen', async () => {
  await sh(browser.bot, 'printf 1 >a.txt; printf 22 >"b c.txt"; printf 3 >a.txt.old');
  const before = await windowCount();
  await browser.show(`<input type=file multiple aria-label=Files onchange="say([...files].map(({ name }) => name))">
    <button onclick="showOpenFilePicker().then(async ([handle]) => say(await (await handle.getFile()).text()))">Pick</button>`);
  const open = async (name) => expect((await browser.perform('click', { name })).blockedBy?.type).toBe('fileChooser');
  const upload = async (fields) => {
    expect((await browser.perform('upload', fields)).blockedBy).toBeUndefined();
    return browser.output();
  };
  await open('Files');
  await answer({ accept: false });
  await open('Files');
  expect(await upload({ paths: ['a.txt'] })).toBe('a.txt');
  await open('Files');
  expect(await upload({ paths: ['a.txt', 'b c.txt'] })).toBe('a.txt,b c.txt');
  expect((await browser.perform('evaluate', { script: "document.querySelector('input').files.length" })).text).toBe(
    '2',
  );
  await open('Pick');
  expect(await upload({ paths: ['b c.txt'] })).toBe('22');
  expect(await upload({ name: 'Pick', paths: ['a.txt'] })).toBe('1');
  expect(await windowCount()).toBe(before);
});

test('a permission is answered by its button, and a link to another application is dismissed', async () => {
  const { buttons } = await promptAfter('navigator.geolocation.getCurrentPosition(say, ({ code }) => say(code))');
  expect((await failure(browser.perform('dialog', { accept: true }))).message).toContain(JSON.stringify(buttons[1]));
  await answer({ accept: true, button: 'Never allow' });
  await expect.poll(browser.output).toBe('1');
  expect((await promptAfter("location = 'zoommtg://meeting'")).message).toContain('wants to open');
  await answer({ accept: false });
});

test('a wish to send notifications brings no bubble', async () => {
  await browser.show('<button onclick="Notification.requestPermission().then(say)">Ask</button>');
  expect((await browser.click('Ask')).blockedBy).toBeUndefined();
  await expect.poll(browser.output).toBe('denied');
});
