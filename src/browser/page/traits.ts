/** What the worker must know about an element to act on it as a person would. */
import { spaced } from '../../snapshots/nodes.js';
import type { Traits } from '../page-commands.js';
import { checkedOf, isOftenHidden, isPlainField } from './fields.js';
import { holders, idOf, nodeOf } from './ids.js';
import { frontModal, isBehind, MODALS } from './modal.js';
import { elementAt, isShown, isWithin } from './rendered.js';

const SUGGESTING = '[role=combobox], [role=searchbox], [type=search], [aria-autocomplete], [autocomplete=off]';

export function elementOf(id: string, words?: string): Element | undefined {
  const node = nodeOf(id.replace(/\+\d+$/, ''));
  const element = node instanceof Text ? holders.get(node) : node;
  if (!(element instanceof Element)) return undefined;
  const wanted = spaced(words ?? (node instanceof Text ? node.data : '')).toLowerCase();
  return wanted ? smallestWith(element, wanted) : element;
}

function smallestWith(element: Element, words: string): Element {
  const contentOf = (child: Element) => spaced(child.textContent ?? '').toLowerCase();
  const having = [...element.children].filter((child) => contentOf(child).includes(words) && isShown(child));
  const hasOwn = [...element.childNodes].some(
    (child) => child instanceof Text && spaced(child.data).toLowerCase() === words,
  );
  const best = having.find((child) => contentOf(child) === words) ?? having[0];
  return best && !hasOwn ? smallestWith(best, words) : element;
}

export function traitsOf(element: Element): Traits {
  const select = element instanceof HTMLOptionElement ? element.closest('select') : null;
  const standIn = standInOf(element);
  const modal = frontModal([...document.querySelectorAll(MODALS)]);
  const seen = select ?? (standIn && elementOf(standIn.id)) ?? element;
  return {
    id: idOf(element),
    isBehind: modal !== undefined && !isWithin(modal, seen) && isBehind(seen, modal),
    isSelect: element instanceof HTMLSelectElement,
    isPlainField: isPlainField(element),
    hasFocus: element.matches(':focus-within') || element.contains(document.activeElement),
    suggests: element.matches(SUGGESTING),
    isUsable: isShown(element) && !element.matches(':disabled, [readonly], [aria-disabled=true]'),
    checked: checkedOf(element),
    option: select ? { selectId: idOf(select), indexes: indexesAfterClick(select, element) } : undefined,
    standIn,
  };
}

/** In a list that takes several options, a click adds or removes one. */
function indexesAfterClick({ options, multiple }: HTMLSelectElement, clicked: Element): number[] {
  return [...options].flatMap((option, index) => ((option === clicked) !== (multiple && option.selected) ? index : []));
}

/** The label of a control that no click can reach, and a point on it that is not on a link. */
function standInOf(element: Element): Traits['standIn'] {
  const label = isOftenHidden(element) ? [...(element.labels ?? [])].find(isShown) : undefined;
  if (!label) return undefined;
  const own = element.getBoundingClientRect();
  if (elementAt(own.left + own.width / 2, own.top + own.height / 2) === element) return undefined;
  const box = label.getBoundingClientRect();
  const covers = ({ left, top, right, bottom }: DOMRect, x: number, y: number) =>
    x >= left && x <= right && y >= top && y <= bottom;
  const links = [...label.querySelectorAll('a[href], button')].flatMap((link) => [...link.getClientRects()]);
  const points = [...label.getClientRects()].flatMap(({ left, top, width, height }) =>
    [Math.min(6, width / 2), width / 2, width - 3].map((x) => [left + x, top + Math.min(10, height / 2)] as const),
  );
  const [x, y] = points.find((point) => !links.some((link) => covers(link, ...point))) ?? [];
  const position = links.length > 0 && x && y ? { x: x - box.left, y: y - box.top } : undefined;
  return { id: idOf(label), position };
}
