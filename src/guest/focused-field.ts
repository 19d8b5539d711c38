/** Where the field with the focus is on the screen. No caret blinks here, so the pixels do not tell. */
import * as z from 'zod';
import { SECOND_MS } from '../base/units.js';
import type { Rectangle } from '../protocol/fields.js';
import type { WindowInfo } from '../protocol/methods/window.js';
import { intersection } from './accessibility/tree.js';
import { readWindow } from './accessibility/window-tree.js';
import type { Browser } from './browser/browser.js';
import type { Desktop } from './desktop/desktop.js';
import { listWindows } from './x/windows.js';

/** In the screen's pixels, from the middle of the viewport's bottom edge. A frame of another origin counts as the field. */
const IN_PAGE = `(() => {
  let [field, x, y] = [document.activeElement, -innerWidth / 2, -innerHeight];
  for (let inner; (inner = (field?.shadowRoot ?? field?.contentDocument)?.activeElement); field = inner) {
    if (!field.contentDocument) continue;
    const frame = field.getBoundingClientRect();
    [x, y] = [x + frame.x, y + frame.y];
  }
  if (document.hidden || !document.hasFocus() || !field?.matches(':read-write, iframe')) return;
  const box = field.getBoundingClientRect();
  return [x + box.x, y + box.y, box.width, box.height].map((length) => length * devicePixelRatio);
})()`;

const evaluated = z.object({ result: z.object({ value: z.tuple([z.number(), z.number(), z.number(), z.number()]) }) });

/** The page is asked, since Chromium's accessibility tree would slow it down for good. */
async function inBrowser({ pipe, tabs }: Browser, window: WindowInfo): Promise<Rectangle | undefined> {
  const ask = (sessionId: string) =>
    pipe
      .send('Runtime.evaluate', { expression: IN_PAGE, returnByValue: true }, { sessionId, timeoutMs: SECOND_MS })
      .then(evaluated.parse);
  // A person may have changed tabs, so all are asked, and the one that is shown answers.
  const [x, y, width, height] = (await Promise.any(tabs.sessionIds.map(ask))).result.value;
  const left = Math.round(window.x + window.width / 2 + x);
  return { x: left, y: Math.round(window.y + window.height + y), width: Math.round(width), height: Math.round(height) };
}

async function inApplication(
  desktop: Desktop,
  window: WindowInfo,
  signal: AbortSignal,
): Promise<Rectangle | undefined> {
  const { elements } = await readWindow(desktop, window, signal);
  return elements.findLast(({ flags }) => flags.focused && flags.editable)?.box;
}

/** Undefined if there is none, or its application does not say. */
export async function focusedField(
  desktop: Desktop,
  browser: Browser | undefined,
  signal: AbortSignal,
): Promise<Rectangle | undefined> {
  const window = (await listWindows(desktop.x)).find(({ focused }) => focused);
  if (!window) return undefined;
  const finding =
    browser && browser.pid === window.pid ? inBrowser(browser, window) : inApplication(desktop, window, signal);
  const box = await finding.catch(() => undefined);
  return box && intersection(box, { x: 0, y: 0, ...desktop.size });
}
