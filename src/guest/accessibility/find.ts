/** Finds the element that an action names. */
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { lookUp, mismatch, type NodeQuery } from '../../snapshots/lookup.js';
import { endOf } from '../../snapshots/nodes.js';
import { goneRef } from '../../snapshots/refs.js';
import type { Turn } from '../gate.js';
import { CELL_NAME, type Element } from './tree.js';
import type { WindowTree } from './window-tree.js';

/** How long an element that is named may take to appear. */
const PATIENCE_MS = 2 * SECOND_MS;
const POLL_MS = 200;

interface Source {
  resolve(ref: string): { windowId: number; id: string };
  read(windowId: number | undefined, turn: Turn): Promise<WindowTree>;
  refsIn(window: WindowTree['window']): (id: string) => string;
}

export const within = (elements: Element[], element: Element) =>
  elements.slice(elements.indexOf(element), endOf(elements, elements.indexOf(element)));

export async function findElement(
  reader: Source,
  query: NodeQuery & { ref?: string },
  windowId: number | undefined,
  turn: Turn,
): Promise<WindowTree & { element: Element }> {
  const ref = query.ref === undefined ? undefined : reader.resolve(query.ref);
  const isWhole = !ref && query.role === undefined && query.name === undefined;
  for (const deadline = performance.now() + PATIENCE_MS; ; await delay(POLL_MS, turn.signal)) {
    const tree = await reader.read(ref?.windowId ?? windowId, turn);
    const { elements } = tree;
    const matches = ref
      ? elements.filter(({ id }) => id === ref.id)
      : isWhole
        ? elements.slice(0, 1)
        : (cellsNamed(elements, query) ?? lookUp(elements, query));
    const element = elements.find((one) => one === matches[0]);
    if (element && matches.length === 1) return { ...tree, element };
    if (ref) throw goneRef();
    if (element || performance.now() > deadline) throw mismatch(elements, query, matches, reader.refsIn(tree.window));
  }
}

/** In a spreadsheet, `A1` names that cell, and neither `A19` nor a cell with those words. */
function cellsNamed(elements: Element[], { role, name = '' }: NodeQuery): Element[] | undefined {
  const [shows, wanted] = [elements.find(({ states }) => states?.shows)?.states?.shows, name.toUpperCase()];
  if (!shows || (role ?? 'cell') !== 'cell' || !CELL_NAME.test(wanted)) return undefined;
  const cells = elements.filter((one) => one.role === 'cell' && one.name === wanted);
  if (cells.length > 0) return cells;
  if (!role && elements.some((one) => one.name === name)) return undefined;
  throw new ComputerError('not-found', `The cell ${wanted} is not in view. The sheet shows ${shows}.`, {
    reason: 'element_missing',
    hint: 'Scroll, or type its name and Enter into the Name Box.',
  });
}
