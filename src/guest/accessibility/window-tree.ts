/** Finds the accessibility tree of an X window, with its open menus. */
import { ComputerError } from '../../protocol/errors.js';
import type { Rectangle } from '../../protocol/fields.js';
import type { WindowInfo } from '../../protocol/methods/window.js';
import { parentsOf } from '../../snapshots/nodes.js';
import type { Desktop } from '../desktop/desktop.js';
import { listWindows } from '../x/windows.js';
import { Accessible, COORDINATES, isLate, unlessGone } from './accessible.js';
import { ROOT_PATH } from './bus.js';
import { type Element, intersection, Walk } from './tree.js';

export interface WindowTree {
  window: WindowInfo;
  elements: Element[];
  isCut: boolean;
}

function noTree({ title, app }: WindowInfo): ComputerError {
  const remedy = /office/i.test(app) ? ' LibreOffice has one with the Debian package libreoffice-gtk3.' : '';
  return new ComputerError('capability-unavailable', `The window ${JSON.stringify(title)} has no accessibility tree.`, {
    reason: 'no_accessibility_tree',
    hint: `Use screenshots.${remedy}`,
  });
}

const area = (box?: Rectangle) => (box ? box.width * box.height : 0);

/** From 0 to 3. A title and a size are all that GTK 4 says of a window. */
function likeness(window: WindowInfo, name: string, box: Rectangle): number {
  const overlap = (other: Rectangle) => area(intersection(window, other)) / Math.max(area(window), area(other));
  return Number(name === window.title) + overlap(box) + overlap({ ...box, x: window.x, y: window.y });
}

export async function readWindow(desktop: Desktop, window: WindowInfo, signal: AbortSignal): Promise<WindowTree> {
  try {
    return await read(desktop, window, signal);
  } catch (error) {
    if (!isLate(error)) throw error;
    throw new ComputerError(
      'timeout',
      `The application of the window ${JSON.stringify(window.title)} does not answer.`,
      {
        hint: 'It may be busy. Wait, or take a screenshot.',
      },
    );
  }
}

async function read({ accessibility, size, x }: Desktop, window: WindowInfo, signal: AbortSignal): Promise<WindowTree> {
  const [objects, managed] = await Promise.all([Accessible.windowsOf(accessibility, window.pid ?? 0), listWindows(x)]);
  const described = objects.map(async (object) => {
    await object.wake().catch(unlessGone(undefined));
    const [name, box, flags] = await Promise.all([object.name(), object.box(), object.states()]);
    return flags.showing ? [{ object, name, box, flags }] : [];
  });
  const tops = (await Promise.all(described.map((top) => top.catch(unlessGone([]))))).flat();
  const bestFor = (one: WindowInfo) =>
    tops
      .map((top) => ({ top, score: likeness(one, top.name, top.box) + (one.focused && top.flags.active ? 0.1 : 0) }))
      .filter(({ score }) => score > 1.2)
      .sort((a, b) => b.score - a.score)[0]?.top;
  const own = bestFor(window);
  if (!own) throw noTree(window);

  const application = own.object.at(['', ROOT_PATH]);
  const about = (name: string) => application?.property<string>('Application', name).catch(unlessGone(''));
  const isRelative = /^gtk 4/i.test(`${await about('ToolkitName')} ${await about('Version')}`);
  const origin = isRelative
    ? { coordinates: COORDINATES.window, ...window }
    : { coordinates: COORDINATES.screen, x: 0, y: 0 };
  const walk = new Walk(origin, { x: 0, y: 0, ...size }, signal);
  const elements = await walk.visit(own.object);
  if (elements.length < 2) throw noTree(window);

  // What the application shows besides its windows is its menus and lists.
  const taken = new Set(managed.filter(({ pid }) => pid === window.pid).map(bestFor));
  for (const popup of window.focused ? tops.filter((top) => !taken.has(top)) : []) {
    const [first, ...rest] = await walk.visit(popup.object).catch(unlessGone([]));
    if (first && rest.some(({ isTarget }) => isTarget))
      elements.push(first.role === 'window' ? { ...first, role: 'menu' } : first, ...rest);
  }
  return { window, elements: withMenuInFront(elements), isCut: walk.isCut };
}

/** While a menu is open, a click anywhere else only closes it. */
function withMenuInFront(elements: Element[]): Element[] {
  const parents = parentsOf(elements);
  const isInMenu = (index: number): boolean =>
    index >= 0 &&
    (['menu', 'menubar', 'menuitem'].includes(elements[index]?.role ?? '') || isInMenu(parents[index] ?? -1));
  const isOpen = elements.some(
    ({ isTarget }, index) => isTarget && ['menu', 'menuitem'].includes(elements[parents[index] ?? -1]?.role ?? ''),
  );
  return isOpen
    ? elements.map((element, index) => (isInMenu(index) ? element : { ...element, place: 'behind' }))
    : elements;
}
