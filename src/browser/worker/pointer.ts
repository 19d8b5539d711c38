/** The actions of the mouse. */
import type { Page } from 'playwright-core';
import { namesElement } from '../../protocol/elements.js';
import { invalidField } from '../../protocol/errors.js';
import type { ActionOf, Spot } from '../../protocol/methods/browser-actions.js';
import type { Scene } from './connection.js';
import { type Element, findTarget } from './elements.js';
import { unlessLoading } from './explain.js';
import { locatorOf } from './page-script.js';
import { settling } from './settle.js';

/** Pages tell a drag from a click by several moves. */
const DRAG_STEPS = 8;

type Point = [x: number, y: number];
type Modifier = 'Alt' | 'Control' | 'Meta' | 'Shift';
type Clicking = Partial<Pick<ActionOf<'click'>, 'button' | 'count' | 'modifiers'>>;

const sizeOf = (page: Page) => page.evaluate<Point>('[innerWidth, innerHeight]');

async function pointOf({ tab: { page } }: Scene, { x, y }: Spot): Promise<Point> {
  const [width, height] = await sizeOf(page);
  if (x === undefined || y === undefined) return [width / 2, height / 2];
  if (x >= width || y >= height)
    throw invalidField('action', `${x},${y} is outside the viewport of ${width}×${height}`);
  return [x, y];
}

/** Returns a function that tells where on the screen a button has been pressed since. No action waits for it. */
export function watchPoint({ tab, connection: { transport } }: Scene): () => { x: number; y: number } | undefined {
  const before = transport.lastPress;
  let corner: Point | undefined;
  tab.page.evaluate<Point>('[screenX + (outerWidth - innerWidth) / 2, screenY + outerHeight - innerHeight]').then(
    (found) => {
      corner = found;
    },
    () => {},
  );
  return () => {
    const { lastPress } = transport;
    if (!corner || !lastPress || lastPress === before) return undefined;
    // The page can make the corner anything.
    return { x: (corner[0] + lastPress.x) | 0, y: (corner[1] + lastPress.y) | 0 };
  };
}

const targetOf = (scene: Scene, spot: Spot) => (namesElement(spot) ? findTarget(scene, spot) : undefined);

const seenOf = ({ frame, locator, standIn }: Element) => (standIn ? locatorOf(frame, standIn.id) : locator);

async function moveTo(scene: Scene, spot: Spot, element?: Element): Promise<void> {
  if (element) await seenOf(element).hover(scene.limits);
  else await scene.tab.page.mouse.move(...(await pointOf(scene, spot)));
}

async function holding({ keyboard }: Page, keys: string[], work: () => Promise<void>): Promise<void> {
  for (const key of keys) await keyboard.down(key);
  try {
    await work();
  } finally {
    for (const key of keys) await keyboard.up(key);
  }
}

export async function clickOn(
  scene: Scene,
  element: Element,
  { button, count, modifiers }: Clicking = {},
): Promise<void> {
  const { limits, connection } = scene;
  const { frame, option, standIn } = element;
  // The list of a `select` is not part of the page, so its options take no click.
  if (option) {
    const options = option.indexes.map((index) => ({ index }));
    await settling(scene, { frame }, () => locatorOf(frame, option.selectId).selectOption(options, limits));
    return;
  }
  const how = { button, clickCount: count, modifiers: modifiers as Modifier[], position: standIn?.position };
  await settling(scene, { frame, hasLanded: connection.transport.watchPresses('button') }, () =>
    seenOf(element)
      .click({ ...limits, ...how })
      .catch(unlessLoading),
  );
}

export async function click(scene: Scene, action: ActionOf<'click'>): Promise<void> {
  const element = await targetOf(scene, action);
  if (element) return clickOn(scene, element, action);
  const { page } = scene.tab;
  const point = await pointOf(scene, action);
  const how = { button: action.button, clickCount: action.count };
  await settling(scene, {}, () => holding(page, action.modifiers, () => page.mouse.click(...point, how)));
}

export async function hover(scene: Scene, action: ActionOf<'hover'>): Promise<void> {
  const element = await targetOf(scene, action);
  await settling(scene, { frame: element?.frame }, () => moveTo(scene, action, element));
}

export async function pressButton(scene: Scene, action: ActionOf<'mouse'>): Promise<void> {
  const element = await targetOf(scene, action);
  await settling(scene, { frame: element?.frame }, async () => {
    if (element || action.x !== undefined) await moveTo(scene, action, element);
    await scene.tab.page.mouse[action.down ? 'down' : 'up']({ button: action.button });
  });
}

export async function drag(scene: Scene, action: ActionOf<'drag'>): Promise<void> {
  const { mouse } = scene.tab.page;
  const [from, to] = [await targetOf(scene, action), await targetOf(scene, action.to ?? { exact: false })];
  const given = to || !action.to ? undefined : await pointOf(scene, action.to);
  const middleOf = async ({ locator }: Element): Promise<Point> => {
    await locator.scrollIntoViewIfNeeded(scene.limits);
    const box = await locator.boundingBox(scene.limits);
    if (!box) throw invalidField('action.to', 'the element is not visible');
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  let isDropped = false;
  const pull = async () => {
    const [x, y] = from ? await middleOf(from) : await pointOf(scene, action);
    await mouse.down();
    try {
      // The drag must have begun before the page scrolls to its end.
      if (to && action.via.length === 0) await mouse.move(x + DRAG_STEPS, y, { steps: 2 });
      for (const point of action.via) await mouse.move(point.x, point.y);
      const end: Point = to ? await middleOf(to) : (given ?? [x + action.dx, y + action.dy]);
      await mouse.move(...end, { steps: DRAG_STEPS });
      await mouse.move(...end);
      isDropped = true;
    } finally {
      await mouse.up();
    }
  };
  await settling(scene, { frame: from?.frame, hasLanded: () => isDropped }, async () => {
    await moveTo(scene, action, from);
    await holding(scene.tab.page, action.modifiers, pull);
  });
}

/** The wheel turns over the element or the point, or else over the middle of the page. */
export async function scroll(scene: Scene, action: ActionOf<'scroll'>): Promise<void> {
  const element = await targetOf(scene, action);
  const turns = action.dx !== 0 || action.dy !== 0;
  // The compositor scrolls first, and tells the page a few frames later.
  await settling(scene, { frame: element?.frame, suggests: turns }, async () => {
    if (element && !turns) return seenOf(element).scrollIntoViewIfNeeded(scene.limits);
    await moveTo(scene, action, element);
    if (turns) await scene.tab.page.mouse.wheel(action.dx, action.dy);
  });
}
