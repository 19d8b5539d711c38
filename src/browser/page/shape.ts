/** Turns an element and what was found in it into as few nodes as say all that a person sees. */
import { type Place, type SnapshotNode, spaced } from '../../snapshots/nodes.js';
import { isEditor, typedIn } from './fields.js';
import { idOf } from './ids.js';
import { givenNameOf } from './names.js';
import { hintOf, NAMED_BY_CONTENT, SEEN_EMPTY, TARGETS } from './roles.js';
import { amountOf, statesOf } from './states.js';
import { textOf } from './text.js';

/** Options past these count as out of view, as they would be in the open list. */
const OPTIONS_SHOWN = 12;

/** A row with a longer cell keeps its cells apart. */
const CELL_CHARACTERS_MAX = 120;

const CELLS = ['cell', 'gridcell', 'columnheader', 'rowheader'];

export interface Item extends Omit<SnapshotNode, 'depth'> {
  element: Element;
  children: Item[];
}

export interface Found {
  element: Element;
  role: string;
  place?: Place;
  isClickable?: boolean;
  scrolls?: boolean;
  children: Item[];
}

const holdsTarget = ({ isTarget, role, children }: Item): boolean =>
  isTarget || role === 'iframe' || children.some(holdsTarget);

const wordsIn = (items: Item[]): string =>
  spaced(items.map(({ name, text, children }) => `${name ?? ''} ${text ?? ''} ${wordsIn(children)}`).join(' '));

export function shape({ element, role, place, isClickable, scrolls, children }: Found): Item | undefined {
  const states = statesOf(element, role);
  const isControl = TARGETS.has(role);
  if (scrolls && role !== 'textbox') states.scrollable = true;
  else if (isClickable && !isControl) states.clickable = true;
  const isTarget = isControl || isClickable || scrolls || undefined;
  const item: Item = { id: idOf(element), element, role, name: givenNameOf(element), isTarget, place, children };
  fill(item, Boolean(states.clickable));
  if (!item.name && !item.text) item.name = spaced(element.getAttribute('title') ?? '');
  if (item.text === item.name && typedIn(element) === undefined) item.text = undefined;
  if (states.placeholder === item.name) delete states.placeholder;
  const hasWords = Boolean(item.name || item.text) || item.children.length > 0;
  if (isTarget && !item.name && (isControl || !hasWords) && item.children.length === 0 && hintOf(element))
    states.hint = hintOf(element);
  if (element instanceof HTMLSelectElement && element.length > OPTIONS_SHOWN) states.options = element.length;
  if (Object.keys(states).length > 0) item.states = states;
  return hasWords || isTarget || SEEN_EMPTY.has(role) ? item : undefined;
}

/** Moves the item's content into its name or its text, where nothing is lost by that. */
function fill(item: Item, isClickable: boolean): void {
  const { element, role, children } = item;
  const isTextBox = isEditor(element) || ['textbox', 'searchbox'].includes(role);
  const value = typedIn(element) ?? (isTextBox ? textOf(element) : amountOf(element));
  const [first] = children;
  if (value !== undefined) {
    Object.assign(item, { text: value, children: isTextBox ? [] : [...children, ...optionsOf(item)] });
  } else if ((NAMED_BY_CONTENT.has(role) || isClickable) && !children.some(holdsTarget)) {
    Object.assign(item, { [item.name || isClickable ? 'text' : 'name']: wordsIn(children), children: [] });
  } else if (children.length === 1 && first?.role === 'text') {
    Object.assign(item, { text: first.text, children: [] });
  } else if (role === 'row' && children.length > 0 && children.every(isPlainCell)) {
    Object.assign(item, { text: children.map(({ text }) => text ?? '').join(' | '), children: [] });
  }
}

function isPlainCell({ role, name, text = '', states, isTarget, children }: Item): boolean {
  const isBare = !name && !states && !isTarget && children.length === 0;
  return CELLS.includes(role) && isBare && text.length <= CELL_CHARACTERS_MAX && !text.includes('|');
}

function optionsOf({ element, place }: Item): Item[] {
  if (!(element instanceof HTMLSelectElement)) return [];
  return [...element.options]
    .filter(({ hidden }) => !hidden)
    .map((option, index) => ({
      ...{ id: idOf(option), element: option, role: 'option', name: spaced(option.label), children: [] },
      states: statesOf(option, 'option'),
      place: place ?? (index < OPTIONS_SHOWN ? undefined : 'below'),
    }));
}
