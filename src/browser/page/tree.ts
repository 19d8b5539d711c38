/** Reads a document into the nodes of a snapshot. */
import type { Place, SnapshotNode } from '../../snapshots/nodes.js';
import type { About, Box, Reading } from '../page-commands.js';
import { isOftenHidden } from './fields.js';
import { documentId, holders, idOf } from './ids.js';
import { frontModal, isBehind, MODALS } from './modal.js';
import { type Clips, measure, type Placed, placeOf, viewportClips } from './places.js';
import { childrenOf, generatedWords, isFrame, isInline, isShown, isWithin, wordsOf } from './rendered.js';
import { hasOwnName, isClickable, roleOf, TARGETS } from './roles.js';
import { type Item, shape } from './shape.js';

/** Reading stops at either of these. */
const ELEMENTS_MAX = 300_000;
const CHARACTERS_MAX = 8_000_000;

interface Surroundings {
  clips: Clips;
  cursor: string;
  /** In a link or a button, all is clickable. */
  isInTarget: boolean;
  /** A label's words are its control's name, and are not printed twice. */
  isMuted: boolean;
  isInert: boolean;
}

/** The items in one element. Adjacent words become one item. */
class Content {
  readonly items: Item[] = [];
  #run?: { first: Node; last: Node; holder: Element; words: string; clips: Clips; isInert: boolean };

  write(words: string, source: Node, holder: Element, { clips, isInert }: Surroundings): void {
    if (!this.#run && words.trim()) this.#run = { first: source, last: source, holder, words: '', clips, isInert };
    const run = this.#run;
    if (!run) return;
    run.words += run.words.endsWith(' ') && words === ' ' ? '' : words;
    if (!words.trim()) return;
    run.last = source;
    while (!isWithin(source, run.holder) && run.holder.parentElement) run.holder = run.holder.parentElement;
  }

  add(...items: Item[]): void {
    this.end();
    this.items.push(...items);
  }

  end(): void {
    if (!this.#run) return;
    const { first, last, holder, words, clips, isInert } = this.#run;
    this.#run = undefined;
    holders.set(first, holder);
    const place = isInert ? 'behind' : (clips.settled ?? placeOfRange(first, last, clips.flowing));
    // Generated words have no node of their own, and borrow their element's.
    const id = first instanceof Text ? idOf(first) : `${idOf(first)}+${this.items.length}`;
    this.items.push({ id, element: holder, role: 'text', text: words.trim(), place, children: [] });
  }
}

const range = new Range();

function placeOfRange(first: Node, last: Node, clip: Box): Place | undefined {
  range.selectNode(first);
  if (last.getRootNode() === first.getRootNode()) range.setEndAfter(last);
  return placeOf(range.getBoundingClientRect(), clip);
}

class Walk {
  readonly frames: Reading['frames'] = {};
  readonly modals: Element[] = [];
  #elements = 0;
  #characters = 0;

  get isCut(): boolean {
    return this.#elements > ELEMENTS_MAX || this.#characters > CHARACTERS_MAX;
  }

  visit(element: Element, into: Content, around: Surroundings): void {
    this.#elements++;
    const style = getComputedStyle(element);
    if (style.display === 'none' || this.isCut || labelStandsIn(element)) return;
    if (element.localName === 'br') {
      into.write('\n', element, element, around);
      return;
    }
    const placed = measure(element, style, around.clips);
    if (placed.isFolded) return;
    const isInert = (around.isInert && !element.matches(':modal')) || element.hasAttribute('inert');
    const place = isInert ? 'behind' : placed.place;
    const isVisible = style.visibility === 'visible';
    const clickable = isVisible && !around.isInTarget && isClickable(element, style, around.cursor);
    const role = isVisible ? this.#roleOf(element, placed, clickable) : undefined;
    const control = element instanceof HTMLLabelElement && isVisible ? element.control : null;
    const inside: Surroundings = {
      ...{ clips: placed.inner, cursor: style.cursor, isInert },
      isInTarget: role ? ['link', 'button'].includes(role) : around.isInTarget,
      isMuted: control ? namesIt(control) : around.isMuted && !TARGETS.has(role ?? ''),
    };
    if (isOftenHidden(control) && standInOf(control) === element) {
      const item = shape({ element: control, role: roleOf(control) ?? 'button', place, children: [] });
      if (item) into.add(item);
    }
    const isApart = !isInline(style);
    // The words of an inline block flow with those around it, but with a space on each side.
    const separate = () =>
      style.display.startsWith('inline') ? into.write(' ', element, element, around) : into.end();
    if (!role) {
      if (isApart) separate();
      const start = into.items.length;
      this.#visitChildren(element, style, into, inside);
      if (isApart) separate();
      if (isApart && isCard(element, into.items, start)) {
        const children = into.items.splice(start);
        into.add({ id: idOf(element), element, role: 'generic', place, children });
      }
      return;
    }
    const content = new Content();
    this.#visitChildren(element, style, content, inside);
    content.end();
    const item = shape({
      element,
      role,
      place,
      isClickable: clickable,
      scrolls: placed.scrolls,
      children: content.items,
    });
    if (item && (item.children.length > 0 || hasSize(placed) || item.name || item.text)) into.add(item);
    else if (isApart) separate();
  }

  #roleOf(element: Element, { box, inner, scrolls }: Placed, clickable: boolean): string | undefined {
    if (element.matches(MODALS)) this.modals.push(element);
    if (isFrame(element) && box) {
      const { left, top, right, bottom } = inner.flowing;
      const [x, y] = [box.left + element.clientLeft, box.top + element.clientTop];
      this.frames[idOf(element)] = { left: left - x, top: top - y, right: right - x, bottom: bottom - y };
    }
    return roleOf(element) ?? (clickable || scrolls || hasOwnName(element) ? 'generic' : undefined);
  }

  #visitChildren(element: Element, style: CSSStyleDeclaration, into: Content, inside: Surroundings): void {
    const isSilent = inside.isMuted || style.visibility !== 'visible';
    const write = (words: string, source: Node) => {
      this.#characters += words.length;
      if (words && !isSilent) into.write(words, source, element, inside);
    };
    write(generatedWords(element, '::before'), element);
    for (const child of childrenOf(element, style)) {
      if (child instanceof Element) this.visit(child, into, inside);
      else if (child instanceof Text) write(wordsOf(child, style), child);
    }
    write(generatedWords(element, '::after'), element);
  }
}

const hasSize = ({ box }: Placed) => !box || (box.width > 0 && box.height > 0);

const standInOf = ({ labels }: HTMLInputElement) => [...(labels ?? [])].find(isShown);

/** Such a control is printed where its label is. */
const labelStandsIn = (element: Element) => isOftenHidden(element) && standInOf(element) !== undefined;

const namesIt = (control: Element) => !hasOwnName(control) && (isOftenHidden(control) || isShown(control));

/** One of several like boxes, such as products. Without the box, it would be unclear whose button is whose. */
function isCard(element: Element, items: Item[], start: number): boolean {
  const isLike = (other: Element | null) =>
    other?.localName === element.localName && other.className === element.className;
  if (items.length - start < 2 || !(isLike(element.nextElementSibling) || isLike(element.previousElementSibling)))
    return false;
  return items.slice(start).some(({ isTarget }) => isTarget);
}

export function read(view?: Box): Reading {
  const walk = new Walk();
  const content = new Content();
  const around = { clips: viewportClips(view), cursor: 'auto', isInTarget: false, isMuted: false, isInert: false };
  if (document.documentElement) walk.visit(document.documentElement, content, around);
  content.end();
  const modal = frontModal(walk.modals);
  const nodes: SnapshotNode[] = [];
  const flatten = ({ element, children, ...node }: Item, depth: number) => {
    const isHidden = modal && (node.place ? !isWithin(element, modal) : isBehind(element, modal));
    nodes.push({ ...node, name: node.name || undefined, text: node.text || undefined, depth });
    if (isHidden) Object.assign(nodes.at(-1) ?? {}, { place: 'behind' });
    for (const child of children) flatten(child, depth + 1);
  };
  for (const item of content.items) flatten(item, 0);
  const { frames, isCut } = walk;
  return { ...about(), nodes, isCut, frames };
}

export function about(): About {
  const { title, readyState, contentType } = document;
  return { documentId, title, isLoading: readyState === 'loading', isPdf: contentType === 'application/pdf' };
}
