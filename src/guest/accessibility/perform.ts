/** Acts on a window's elements with the real pointer and keyboard, so that the fence applies as to any input. */
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, invalidField, messageOf } from '../../protocol/errors.js';
import type { DesktopAction } from '../../protocol/methods/desktop.js';
import type { WindowInfo } from '../../protocol/methods/window.js';
import { lookUp } from '../../snapshots/lookup.js';
import { SECRET_FIELD, spaced } from '../../snapshots/nodes.js';
import { endedAsCut, excerpt } from '../../snapshots/views.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import type { Step } from '../../wire/input.js';
import { keysymsOfChord, keysymsOfText } from '../../wire/keysyms.js';
import type { Turn } from '../gate.js';
import { botTargetCheck } from '../input/bot-target-check.js';
import { activate, listWindows } from '../x/windows.js';
import { type Accessible, unlessGone } from './accessible.js';
import { findElement, within } from './find.js';
import type { Reader } from './reader.js';
import { textIn } from './text.js';
import type { Element } from './tree.js';
import type { WindowTree } from './window-tree.js';

const BUTTONS = { left: 1, middle: 2, right: 3 };
const SETTLE = { quietMs: 150, timeoutMs: 3 * SECOND_MS };

const TITLE_BAR_PIXELS = 30;
const OPTIONS_MAX = 2000;

interface Scene extends WindowTree {
  element: Element;
  turn: Turn;
  send(...steps: Step[]): Promise<unknown>;
}

const chord = (keys: string, repeat = 1): Step => ({ type: 'chord', keysyms: keysymsOfChord(keys), repeat, holdMs: 0 });

const middleOf = ({ box }: Pick<Element, 'box'>) => ({ x: box.x + (box.width >> 1), y: box.y + (box.height >> 1) });

function clickOn(element: Pick<Element, 'box'>, buttons = [BUTTONS.left], hold: number[] = []): Step {
  return { type: 'click', at: middleOf(element), buttons, hold };
}

const covered = (what: string) =>
  new ComputerError('conflict', `${what} is in front of this element.`, { reason: 'element_covered' });

/** A dialog that is not modal stays above its window, and would get the click. `stack` is from the top down. */
function coverOf(stack: WindowInfo[], { windowId }: WindowInfo, steps: Step[]): WindowInfo | undefined {
  const points = steps.flatMap((step) => (step.type === 'click' && step.at) || []);
  const holdsOne = ({ x, y, width, height, minimized }: WindowInfo) =>
    !minimized &&
    points.some((at) => at.x >= x && at.x < x + width && at.y >= y - TITLE_BAR_PIXELS && at.y < y + height);
  const top = stack.find((one) => one.windowId === windowId || holdsOne(one));
  return top?.windowId === windowId ? undefined : top;
}

export async function perform(
  reader: Reader,
  params: CallParams<'desktop.perform'>,
  turn: Turn,
): Promise<CallResult<'desktop.perform'>> {
  const { action, maxCharacters, dialogsSeen } = params;
  const { x, windowManager, inputRunner, hold, dialogs } = reader.desktop;
  const { element, ...tree } = await findElement(reader, action, params.windowId, turn);
  if (action.type === 'text') {
    const part = excerpt(await textIn(tree.elements, element), action.offset, maxCharacters);
    const after = await reader.snapshotAfter(params, turn);
    const accessibilitySnapshot = after.nextOffset
      ? endedAsCut(after.accessibilitySnapshot)
      : after.accessibilitySnapshot;
    return { ...after, accessibilitySnapshot, ...part };
  }
  const send = async (...steps: Step[]) => {
    const over =
      !tree.elements.some(({ place }) => place === 'behind') && coverOf(await listWindows(x), tree.window, steps);
    if (over) throw covered(`The window ${JSON.stringify(over.title)}`).with({ hint: 'Close it, or move it aside.' });
    const check = hold.targetCheck ?? botTargetCheck(x, dialogs, { steps, dialogsSeen, isPinned: true });
    return inputRunner.act({ steps, settle: SETTLE }, turn, check);
  };
  if (element.place === 'behind') throw covered('An open menu').with({ hint: 'Close it with Escape.' });
  if (element.states?.disabled)
    throw new ComputerError('conflict', 'The element is disabled.', { reason: 'element_disabled' });
  const { windowId, focused } = tree.window;
  const front = focused ? tree.window : (await activate(x, windowManager, windowId, turn)).window;
  if (front.windowId !== windowId) throw covered(`The dialog ${JSON.stringify(front.title)}`);
  const isPlain =
    action.type === 'fill' && !SECRET_FIELD.test(element.name ?? '') && (await element.object.role()) !== 'password';
  await act({ ...tree, element, turn, send }, action);
  return { ...(await reader.snapshotAfter(params, turn)), acted: { ...middleOf(element), isPlain } };
}

async function act(scene: Scene, action: Exclude<DesktopAction, { type: 'text' }>): Promise<unknown> {
  const { element, send, turn } = scene;
  switch (action.type) {
    case 'click':
      return send(clickOn(element, Array(action.count).fill(BUTTONS[action.button])));
    case 'fill':
      return fill(scene, action.text);
    case 'select':
      return select(scene, action.options);
    case 'focus':
      if (element.role === 'cell') return send(clickOn(element));
      await send({ type: 'wait', milliseconds: 0 });
      turn.guard();
      if (!(await element.object.call<boolean>('Component', 'GrabFocus').catch(unlessGone(false))))
        throw invalidField('action', 'the element does not take the focus');
      return delay(SETTLE.quietMs, turn.signal);
  }
}

async function fill({ elements, element, send, turn }: Scene, text: string): Promise<unknown> {
  const field = within(elements, element).find(({ flags }) => flags.editable);
  if (!field || (field !== element && element.role !== 'combobox'))
    throw invalidField('action', 'the element takes no text');
  const isCell = field.role === 'cell';
  if (!isCell && (field.flags.multiLine || field.role === 'paragraph')) {
    // Typing would set off an editor's own indenting and completing, and Ctrl+A would select more than a paragraph.
    await send(clickOn(field));
    turn.guard();
    if (!(await field.object.call<boolean>('EditableText', 'SetTextContents', 's', text).catch(unlessGone(false))))
      throw invalidField('action', 'the element does not let its text be replaced; click it and type');
    return delay(SETTLE.quietMs, turn.signal);
  }
  if (/[\t\r\n]/.test(text)) throw invalidField('action.text', 'the element takes one line, without tabs');
  let keysyms: number[];
  try {
    keysyms = keysymsOfText(text);
  } catch (error) {
    throw invalidField('action.text', messageOf(error));
  }
  await send(clickOn(field));
  if (isCell && !(await field.object.states()).focused)
    throw new ComputerError('conflict', 'The sheet has moved under the click, so nothing was typed.', {
      retryable: true,
    });
  // Delete takes away what the application has offered to complete the text with.
  const typing: Step[] = [{ type: 'type', keysyms }, chord('Delete')];
  return isCell ? send(...typing, ...(text ? [chord('Return')] : [])) : send(chord('ctrl+a'), ...typing);
}

async function select({ elements, element, send, turn }: Scene, options: string[]): Promise<unknown> {
  const missing = (option: string, names: (string | undefined)[]) => {
    const listed = names
      .filter(Boolean)
      .slice(0, 30)
      .map((name) => JSON.stringify(name?.slice(0, 80)));
    const message = `The list has no option ${JSON.stringify(option)}. It has ${listed.join(', ') || 'none'}.`;
    return new ComputerError('not-found', message, { reason: 'element_missing' });
  };
  if (element.role !== 'combobox') {
    const items = within(elements, element).slice(1);
    const clicks = options.map((name, index) => {
      const item = items.find((one) => one === lookUp(items, { name })[0]);
      if (!item)
        throw missing(
          name,
          items.map((one) => one.name ?? one.text),
        );
      return clickOn(item, undefined, index > 0 ? keysymsOfChord('ctrl') : []);
    });
    return send(...clicks);
  }
  const [wanted = '', ...more] = options;
  if (more.length > 0) throw invalidField('action.options', 'the element takes only one');
  const names = await optionsOf(element.object);
  const index = names.findIndex((name) => spaced(name).toLowerCase() === spaced(wanted).toLowerCase());
  if (index < 0) throw missing(wanted, names);
  await send({ type: 'wait', milliseconds: 0 });
  turn.guard();
  if (await element.object.call<boolean>('Selection', 'SelectChild', 'i', index).catch(unlessGone(false)))
    return delay(SETTLE.quietMs, turn.signal);
  // Qt's boxes choose only from their open list. The arrow is at the right.
  await send(clickOn({ box: { ...element.box, x: element.box.x + element.box.width - 16, width: 16 } }));
  return send(
    chord('PageUp', Math.min(names.length, 200)),
    ...(index > 0 ? [chord('Down', index)] : []),
    chord('Return'),
  );
}

async function optionsOf(box: Accessible): Promise<string[]> {
  for (const child of await box.children()) {
    const [role, count] = await Promise.all([child.role(), child.childCount()]);
    if (['menu', 'listbox'].includes(role) && count <= OPTIONS_MAX)
      return Promise.all((await child.children()).map((option) => option.name()));
  }
  return [];
}
