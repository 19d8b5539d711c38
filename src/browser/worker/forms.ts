/** The actions that put words, choices and files into a page. */
import { delay, within } from '../../base/async.js';
import { namesElement } from '../../protocol/elements.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import type { ActionOf } from '../../protocol/methods/browser-actions.js';
import type { Outcome } from '../messages.js';
import type { Scene } from './connection.js';
import { type Element, findElement, findTarget } from './elements.js';
import { unlessLoading } from './explain.js';
import { ask } from './page-script.js';
import { clickOn } from './pointer.js';
import { settling } from './settle.js';

const OPTIONS_LISTED_MAX = 30;

/** The page learns only a few frames later that it has scrolled. */
const SCROLLING_KEYS = /(Home|End|PageUp|PageDown)$/;

export async function fill(scene: Scene, action: ActionOf<'fill'>): Promise<void> {
  const element = await findTarget(scene, action);
  scene.isPlain = element.isPlainField;
  if (element.isSelect) return choose(scene, element, [action.text]);
  const stir = { ...element, hasLanded: () => element.isUsable };
  await settling(scene, stir, () => element.locator.fill(action.text, scene.limits)).catch((error: Error) => {
    // Playwright quotes the text, which may be a password.
    error.message = error.message.replace(`fill("${action.text}")`, 'fill');
    throw error;
  });
}

export async function type(scene: Scene, action: ActionOf<'type'>): Promise<void> {
  const { page } = scene.tab;
  const element = namesElement(action) ? await findTarget(scene, action) : undefined;
  scene.isPlain = element?.isPlainField && !/[\t\n]./.test(action.text);
  const left = [...action.text.replaceAll('\r\n', '\n')].reverse();
  await settling(scene, { ...element, hasLanded: () => left.length === 0 }, async () => {
    if (element && !element.hasFocus) {
      await element.locator.focus(scene.limits);
      if (!(await ask(element.locator, 'traits', {}, scene.limits)).hasFocus)
        throw invalidField('action', 'the element does not take keys');
      await element.frame.evaluate("getSelection().modify('move', 'forward', 'documentboundary')");
    }
    while (left.length > 0) {
      scene.limits.signal.throwIfAborted();
      await page.keyboard.type(left.pop() ?? '');
    }
  });
}

export async function press(scene: Scene, action: ActionOf<'press'>): Promise<void> {
  const { limits, tab } = scene;
  const element = namesElement(action) ? await findTarget(scene, action) : undefined;
  const how = { delay: action.holdMs };
  let count = element ? 1 : 0;
  const wasPressed = scene.connection.transport.watchPresses('key');
  const hasLanded = () => wasPressed() && count === action.count;
  await settling(scene, { frame: element?.frame, suggests: SCROLLING_KEYS.test(action.key), hasLanded }, async () => {
    if (element)
      await element.locator
        .press(action.key, { ...limits, ...how, timeout: limits.timeout + how.delay })
        .catch(unlessLoading);
    while (count < action.count) {
      limits.signal.throwIfAborted();
      count++;
      await tab.page.keyboard.press(action.key, how);
    }
  });
}

export async function check(scene: Scene, action: ActionOf<'check'>): Promise<void> {
  const element = await findTarget(scene, action);
  let { checked } = element;
  if (checked === undefined) throw invalidField('action', 'the element is no checkbox, radio button or switch');
  // A box that is partly checked may go either way at its first click.
  for (let clicks = checked === 'mixed' ? 2 : 1; checked !== undefined && checked !== action.checked; clicks--) {
    if (clicks === 0)
      throw new ComputerError(
        'conflict',
        `The element was clicked, but is still ${action.checked ? 'un' : ''}checked.`,
      );
    await clickOn(scene, element);
    // A page may replace the box, or leave, in answer to the click.
    const now = await ask(element.locator, 'traits', {}, { ...scene.limits, timeout: 200 }).catch(() => undefined);
    checked = now?.checked;
  }
}

export async function select(scene: Scene, action: ActionOf<'select'>): Promise<void> {
  await choose(scene, await findTarget(scene, action), action.options);
}

async function choose(scene: Scene, { frame, locator, isUsable }: Element, options: string[]): Promise<void> {
  const choosing = () => locator.selectOption(options, scene.limits);
  await settling(scene, { frame, hasLanded: () => isUsable }, choosing).catch(async (error: Error) => {
    if (!error.message.includes('did not find some options')) throw error;
    const labels = await locator.evaluate((list): string[] => [...list.options].map(({ label }) => label));
    const listed = labels.slice(0, OPTIONS_LISTED_MAX).map((label) => JSON.stringify(label.trim().slice(0, 80)));
    const more = labels.length > listed.length ? ` and ${labels.length - listed.length} more` : '';
    throw new ComputerError('not-found', `The list has no such option. It has ${listed.join(', ')}${more}.`, {
      reason: 'element_missing',
    });
  });
}

export async function upload(scene: Scene, action: ActionOf<'upload'>): Promise<Outcome> {
  const { tab, connection, limits } = scene;
  const { frame, locator } = await findElement(scene, action);
  // A file input is often hidden, and then cannot be clicked as a person would.
  const isInput = await locator.evaluate((input) => input.matches('input[type=file]'));
  const open = () => (isInput ? locator.evaluate((input) => input.click()) : locator.click(limits));
  // While Playwright has a listener, no chooser comes on the screen.
  const intercept = () => {};
  tab.page.on('filechooser', intercept);
  const opening = connection.transport.nextChooser();
  const chooser = await open()
    .then(() => within(limits.timeout, opening, () => undefined))
    .finally(() => tab.page.off('filechooser', intercept));
  if (!chooser) throw invalidField('action', 'the element does not ask for a file');
  if (action.paths.length > 1 && !chooser.isMultiple)
    throw invalidField('action.paths', 'the element takes only one file');
  const { setFiles } = chooser;
  if (setFiles) return settling(scene, { frame }, () => setFiles(action.paths).then(() => ({})));
  // `showOpenFilePicker` takes files only from the real chooser.
  await delay(100, limits.signal);
  scene.hasLanded = () => true;
  await open();
  return { needsChooser: true };
}
