import { stripVTControlCharacters } from 'node:util';
import { errors, type Locator, type Page, type Response } from 'playwright-core';
import { delay, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, codeOf, invalidField, messageOf } from '../../protocol/errors.js';
import { URL_CHARACTERS_MAX } from '../../protocol/limits.js';
import type { ElementQuery } from '../../protocol/methods/browser.js';
import type { ActRequest, LookRequest, Outcome, PageAction } from '../messages.js';
import { type Connection, unlessInterrupted } from './connection.js';
import { findElement, namesElement, withElement } from './elements.js';
import { type Limits, readPage, render } from './snapshot.js';

const ELEMENT_MS = 5 * SECOND_MS;
const PAGE_MS = 30 * SECOND_MS;
const LOOK_MS_MAX = 8 * SECOND_MS;

/** If a page is still being parsed after this long, the snapshot is taken anyway. */
const PARSE_MS_MAX = 3 * SECOND_MS;

const POLL_MS = 100;
const LOG_LINES = 4;

/** Resolves when the page has stopped scrolling. */
const SCROLLED = `new Promise((done) => { let timer = setTimeout(done, 100);
  const moved = () => { clearTimeout(timer); timer = setTimeout(done, 50); };
  addEventListener('scroll', moved, { capture: true, signal: AbortSignal.timeout(1000) }); })`;

export async function act(connection: Connection, request: ActRequest, cancelled: AbortSignal): Promise<Outcome> {
  const { action, tabId, timeoutMs, onlyIfAlone } = request;
  if (onlyIfAlone && !connection.isOnly(tabId)) return { declined: true };
  const timeout = timeoutMs ?? ('exact' in action ? ELEMENT_MS : PAGE_MS);
  const page = await connection.pageOf(tabId, Math.max(timeout, ELEMENT_MS));
  const work = (signal: AbortSignal) => perform({ ...request, connection, page, limits: { timeout, signal } }, action);
  return (await unlessInterrupted(page, cancelled, work).catch(explain)) ?? {};
}

export async function look(
  connection: Connection,
  { tabId, tag, maxCharacters }: LookRequest,
  cancelled: AbortSignal,
): Promise<Outcome> {
  try {
    const page = await connection.pageOf(tabId, LOOK_MS_MAX);
    const looked = await unlessInterrupted(page, cancelled, async (signal) => {
      const read = () => readPage(page, { timeout: LOOK_MS_MAX, signal });
      const loaded = () => page.waitForLoadState('domcontentloaded', { timeout: PARSE_MS_MAX }).catch(() => {});
      const first = await read();
      // A page that gave no title was replaced while it was being read.
      const { tree, title } = first.isLoading || first.title === undefined ? await loaded().then(read) : first;
      return {
        ...render(tree, tag, maxCharacters),
        title: title?.slice(0, URL_CHARACTERS_MAX),
        url: page.url().slice(0, URL_CHARACTERS_MAX),
      };
    });
    return looked ?? {};
  } catch (error) {
    if (error instanceof errors.TimeoutError || codeOf(error) === 'timeout') return { busy: true };
    return explain(error);
  }
}

type Scene = ActRequest & { connection: Connection; page: Page; limits: Limits };

async function perform(scene: Scene, action: PageAction): Promise<Outcome | undefined> {
  const { page, limits, tag, maxCharacters } = scene;
  const find = (query: ElementQuery) => findElement(page, query, tag, limits);
  const loading = { ...limits, waitUntil: 'domcontentloaded' as const };
  switch (action.type) {
    case 'snapshot':
      return;
    case 'navigate': {
      const arrived = await arrive(page, page.goto(action.url, loading));
      // A new tab has the focus in its address bar, where the keys of the Bot's next `input.act` would go.
      await page.bringToFront();
      return arrived;
    }
    case 'back':
      return arrive(page, page.goBack(loading));
    case 'forward':
      return arrive(page, page.goForward(loading));
    case 'reload':
      return arrive(page, page.reload(loading));
    case 'click': {
      const how = { ...limits, button: action.button, clickCount: action.count };
      return void (await withElement(scene, action, (element) => element.click(how)).catch(unlessLoading));
    }
    case 'hover':
      return void (await withElement(scene, action, (element) => element.hover(limits)));
    case 'fill':
      return void (await withElement(scene, action, (element) => element.fill(action.text, limits)).catch(
        withoutText(action.text),
      ));
    case 'select':
      return void (await withElement(scene, action, (element) => element.selectOption(action.options, limits)));
    case 'upload':
      return upload(scene, await find(action), action.paths);
    case 'press':
      if (namesElement(action)) return void (await (await find(action)).press(action.key, limits).catch(unlessLoading));
      return void (await page.keyboard.press(action.key));
    case 'scroll':
      return scroll(scene, namesElement(action) ? await find(action) : undefined, action);
    case 'text': {
      const all = await (namesElement(action) ? await find(action) : page.locator(':root')).innerText(limits);
      const end = action.offset + maxCharacters;
      return { text: all.slice(action.offset, end).toWellFormed(), truncated: all.length > end };
    }
    case 'wait':
      return action.text === undefined
        ? void (await delay(action.milliseconds ?? 0, limits.signal))
        : waitFor(scene, action.text);
  }
}

async function arrive(page: Page, navigation: Promise<Response | null>): Promise<Outcome> {
  try {
    return { httpStatus: (await navigation)?.status() };
  } catch (error) {
    // The URL led to a download or to no content, or a dialog kept the browser on the old page.
    if (/Download is starting|net::ERR_ABORTED|interrupted by another navigation/.test(messageOf(error))) return {};
    // Chromium's error page comes a little later, and would interrupt the next navigation.
    if (/net::ERR_/.test(messageOf(error)))
      await page.waitForEvent('framenavigated', { timeout: SECOND_MS }).catch(() => {});
    throw error;
  }
}

/** Ignores a timeout in which the input was delivered, and only the navigation that it caused is slow. */
function unlessLoading(error: unknown): void {
  if (!(error instanceof errors.TimeoutError && /waiting for scheduled navigations/.test(error.message))) throw error;
}

/** Removes the text from the error of a failed fill. Playwright quotes it there, and it may be a password. */
function withoutText(text: string): (error: Error) => never {
  return (error) => {
    error.message = error.message.replace(`fill("${text}")`, 'fill');
    throw error;
  };
}

async function upload({ page, connection, limits }: Scene, element: Locator, paths: string[]): Promise<undefined> {
  const opening = page.waitForEvent('filechooser', { timeout: limits.timeout });
  opening.catch(() => {});
  // A file input is often hidden, and then cannot be clicked as a person would.
  const isInput = await element.evaluate((input) => input.matches('input[type=file]'));
  await (isInput ? element.evaluate((input) => input.click()) : element.click(limits));
  const chooser = await opening.catch(() =>
    Promise.reject(invalidField('action', 'the element does not ask for a file')),
  );
  if (paths.length > 1 && !chooser.isMultiple()) throw invalidField('action.paths', 'the element takes only one file');
  await connection.transport.setFiles(paths);
}

/** The wheel turns over the element, or else over the middle of the page. */
async function scroll(
  { page, limits }: Scene,
  element: Locator | undefined,
  { dx, dy }: { dx: number; dy: number },
): Promise<undefined> {
  if (element) await element.hover(limits);
  else await page.mouse.move(...(await page.evaluate<[number, number]>('[innerWidth / 2, innerHeight / 2]')));
  if (dx === 0 && dy === 0) return;
  await page.mouse.wheel(dx, dy);
  await page.evaluate(SCROLLED).catch(() => {});
}

async function waitFor({ page, limits }: Scene, text: string): Promise<undefined> {
  for (
    const deadline = performance.now() + limits.timeout;
    performance.now() < deadline;
    await delay(POLL_MS, limits.signal)
  ) {
    const counts = page.frames().map((frame) =>
      frame
        .getByText(text)
        .filter({ visible: true })
        .count()
        .catch(() => 0),
    );
    if ((await Promise.all(counts.map((count) => within(SECOND_MS, count, () => 0)))).some(Boolean)) return;
  }
  throw new ComputerError('timeout', `${JSON.stringify(text)} did not appear in ${limits.timeout / SECOND_MS} s.`);
}

/** Throws a ComputerError with the first line of Playwright's error, and the last things that Playwright waited for. */
function explain(error: unknown): never {
  if (error instanceof ComputerError) throw error;
  const [first = '', ...log] = stripVTControlCharacters(messageOf(error)).split('\n');
  const what = first.replace(/^[\w.]+: (Error: )?/, '').slice(0, 500);
  const causes = log.filter((line) => /intercepts|is not |did not find|navigating to/.test(line));
  // An element is shown with its attributes, and a field's `value` may be a password.
  const steps = [
    ...new Set(
      causes.map((line) =>
        line
          .replace(/<(input|textarea)\b.*>/, '<$1>')
          .replace(/^[\s\d×-]+/, '')
          .slice(0, 300),
      ),
    ),
  ].slice(-LOG_LINES);
  const message = [what, ...steps].join('\n');
  const hint =
    steps.length === 0 || /navigating/.test(message) ? 'If the page hangs, close it with `closeTab`.' : undefined;
  if (error instanceof errors.TimeoutError) throw new ComputerError('timeout', message, { hint });
  if (/net::ERR_/.test(what))
    throw new ComputerError('provider-failure', `The page could not be loaded: ${what}`, {
      reason: 'navigation_failed',
    });
  throw new ComputerError(/crashed|closed/.test(what) ? 'provider-failure' : 'invalid-request', message);
}
