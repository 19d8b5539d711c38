/** Reads what a window shows into the nodes of a snapshot. */
import type { Rectangle } from '../../protocol/fields.js';
import { MASK, type SnapshotNode, spaced } from '../../snapshots/nodes.js';
import { type Accessible, type Reference, type States, unlessGone } from './accessible.js';
import { visibleCells } from './cells.js';
import type { Role } from './roles.js';

const OBJECTS_MAX = 8000;
const DEPTH_MAX = 60;

/** An object with more children than this is asked only for those in view. */
const CHILDREN_MAX = 400;

/** A snapshot prints no more of one text. The action `text` has the rest. */
const TEXT_CHARACTERS_MAX = 100_000;

const LABELLED_BY = 2;

const TARGETS = new Set<Role>([
  ...(['button', 'cell', 'checkbox', 'columnheader', 'combobox', 'link', 'menuitem', 'menuitemcheckbox'] as const),
  ...(['menuitemradio', 'option', 'radio', 'slider', 'spinbutton', 'switch', 'tab', 'terminal', 'textbox'] as const),
  ...(['treeitem', 'password', 'scrollbar'] as const),
]);
const WITH_TEXT = new Set<Role>([
  'cell',
  'heading',
  'paragraph',
  'spinbutton',
  'status',
  'terminal',
  'text',
  'textbox',
]);
const WITH_VALUE = new Set<Role>(['progressbar', 'slider']);

export const CELL_NAME = /^[A-Z]{1,3}\d+$/;

export interface Element extends SnapshotNode {
  object: Accessible;
  /** The part of it that is on the screen. */
  box: Rectangle;
  flags: States;
  /** An empty cell can be named, but is not printed. */
  isBlank?: boolean;
  isMenuTitle?: boolean;
}

/** How a toolkit's coordinates become the screen's. */
export interface Origin {
  coordinates: number;
  x: number;
  y: number;
}

export function intersection(a: Rectangle, b: Rectangle): Rectangle | undefined {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const [width, height] = [Math.min(a.x + a.width, b.x + b.width) - x, Math.min(a.y + a.height, b.y + b.height) - y];
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

export class Walk {
  readonly #origin: Origin;
  readonly #screen: Rectangle;
  readonly #signal: AbortSignal;
  readonly #visited = new Set<string>();

  constructor(origin: Origin, screen: Rectangle, signal: AbortSignal) {
    this.#origin = origin;
    this.#screen = screen;
    this.#signal = signal;
  }

  get isCut(): boolean {
    return this.#visited.size >= OBJECTS_MAX;
  }

  /** The depths of the elements count from 0. */
  async visit(object: Accessible, clip = this.#screen, level = 0, id = object.id): Promise<Element[]> {
    this.#signal.throwIfAborted();
    if (this.isCut || level > DEPTH_MAX || this.#visited.has(id)) return [];
    this.#visited.add(id);
    const flags = await object.states();
    if (!flags.showing) return [];
    const [role, name, own, count] = await Promise.all([
      object.role(),
      object.name(),
      this.#boxOf(object),
      object.childCount(),
    ]);
    const box = own && intersection(own, role === 'menu' || role === 'window' ? this.#screen : clip);
    if (role === 'separator' || (!box && count === 0)) return [];
    // An open menu and a tab's page lie outside their parents.
    const inner = ['menu', 'menuitem', 'combobox', 'tab'].includes(role) ? this.#screen : (box ?? clip);
    const [text, { children, shows }] = await Promise.all([
      valueIn(object, role, count),
      this.#childrenOf(object, { role, count, box: inner, level }),
    ]);
    const label = name || (TARGETS.has(role) && role !== 'cell' ? await labelOf(object).catch(unlessGone('')) : '');
    const element = box && elementOf({ id, object, box, flags, depth: 0, role, name: spaced(label), text }, children);
    if (!element) return children;
    if (shows) element.states = { ...element.states, shows };
    const isEcho = ({ role, name, text }: Element) =>
      role === 'text' && [element.name, element.text].includes(text ?? name);
    // LibreOffice also reports its own menu bar, which the toolkit's has replaced, where the toolbar now is.
    const isGhost = (child: Element) => role === 'generic' && child.depth === 0 && child.isMenuTitle;
    const kept = children.filter(
      (child) => !isEcho(child) && !isGhost(child) && !(element.isTarget && child.role === 'img'),
    );
    return [element, ...kept.map((child) => ({ ...child, depth: child.depth + 1 }))];
  }

  async #childrenOf(
    object: Accessible,
    { role, count, box, level }: { role: Role; count: number; box: Rectangle; level: number },
  ): Promise<{ children: Element[]; shows?: string }> {
    if (count === 0 || role === 'password') return { children: [] };
    const visit = (child: Accessible, id?: string) => this.visit(child, box, level + 1, id).catch(unlessGone([]));
    // A spreadsheet's count has overflowed, or is in the billions.
    if (count > 0 && count <= CHILDREN_MAX)
      return { children: (await Promise.all((await object.children()).map((child) => visit(child)))).flat() };
    const { x, y, coordinates } = this.#origin;
    const cells = await visibleCells(object, { ...box, x: box.x - x, y: box.y - y }, coordinates, count);
    const children = (await Promise.all(cells.map(({ cell, id }) => visit(cell, id)))).flat();
    const names = children.filter((child) => child.role === 'cell').map(({ name }) => name ?? '');
    const isSheet = names.length > 0 && names.every((name) => CELL_NAME.test(name));
    if (!isSheet) return { children };
    for (const cell of children) cell.isBlank = !cell.text && !cell.flags.focused;
    return { children, shows: `${names[0]}:${names.at(-1)}` };
  }

  async #boxOf(object: Accessible): Promise<Rectangle | undefined> {
    const box = await object.box(this.#origin.coordinates).catch(unlessGone(undefined));
    return box && { ...box, x: box.x + this.#origin.x, y: box.y + this.#origin.y };
  }
}

export async function wholeText(object: Accessible, charactersMax = Infinity): Promise<string> {
  const count = await object.property<number>('Text', 'CharacterCount');
  const text = count > 0 ? await object.call<string>('Text', 'GetText', 'ii', 0, Math.min(count, charactersMax)) : '';
  // This character stands for a child object.
  return text.replaceAll('\ufffc', '');
}

/** What a person would call a control that has no name: the label beside it, or its tooltip. */
async function labelOf(object: Accessible): Promise<string> {
  const relations = await object.call<[number, Reference[]][]>('Accessible', 'GetRelationSet');
  const [label] = relations.find(([type]) => type === LABELLED_BY)?.[1] ?? [];
  return (label && (await object.at(label)?.name())) || object.property<string>('Accessible', 'Description');
}

async function valueIn(object: Accessible, role: Role, childCount: number): Promise<string | undefined> {
  const read = async () => {
    if (role === 'password') return (await object.property<number>('Text', 'CharacterCount')) > 0 ? MASK : undefined;
    if (WITH_VALUE.has(role))
      return String(Number((await object.property<number>('Value', 'CurrentValue')).toPrecision(6)));
    return WITH_TEXT.has(role) && (childCount === 0 || role !== 'status')
      ? wholeText(object, TEXT_CHARACTERS_MAX)
      : undefined;
  };
  return (await read().catch(unlessGone(undefined)))?.trimEnd() || undefined;
}

/** Undefined for an object that only arranges others. */
function elementOf(found: Element & { role: Role }, children: Element[]): Element | undefined {
  const { flags, box, name, text } = found;
  const isMenuTitle = found.role === 'menu' && Boolean(name);
  const role = isMenuTitle ? 'menuitem' : found.role === 'password' ? 'textbox' : found.role;
  const isTarget = TARGETS.has(role) || (role === 'paragraph' && flags.editable);
  if (role === 'text') return text || name ? { ...found, name: undefined, text: text ?? name } : undefined;
  if (!isTarget && !text && !name && (role === 'generic' || children.length === 0)) return undefined;
  if (role === 'generic' && children.length === 0 && !flags.focusable) return undefined;
  const marks = {
    ...{ active: flags.focused, checked: flags.checked, pressed: flags.pressed, expanded: flags.expanded },
    selected: flags.selected,
    disabled: isTarget && !flags.enabled && !flags.sensitive,
    modal: flags.modal,
  };
  const states: SnapshotNode['states'] = Object.fromEntries(
    Object.entries(marks).flatMap(([state, isSet]) => (isSet ? [[state, true]] : [])),
  );
  if (isTarget || children.length === 0) states.at = [box.x, box.y, box.width, box.height].join();
  return {
    ...found,
    role,
    isTarget,
    isMenuTitle,
    states,
    name: name || undefined,
    text: text === name ? undefined : text,
  };
}
