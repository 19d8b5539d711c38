/** Which of a snapshot's nodes are printed, and how much is said about each. */
import { changesBetween } from './changes.js';
import { describe, isCut } from './lines.js';
import { type Place, parentsOf, pruned, type SnapshotNode, spaced, withAncestors } from './nodes.js';
import { search } from './search.js';

const FULL_CHARACTERS_MAX = 2000;
const BRIEF_CHARACTERS_MAX = 600;

/** Besides targets, a brief view gives these a ref, since their part of the page may be asked for. */
const PARTS = new Set(
  'alertdialog article complementary dialog form grid heading iframe main navigation region table tabpanel'.split(' '),
);

/** Without a name, these say nothing about a single child. */
const WRAPPERS = new Set('cell generic gridcell group list listitem paragraph row'.split(' '));

export interface ViewRequest {
  view: 'page' | 'viewport' | 'changes';
  maxCharacters: number;
  find?: string;
  /** How many lines to skip. */
  offset?: number;
  /** How many levels to print. */
  depth?: number;
  /** Only targets, headings, and what holds them. */
  interactive?: boolean;
}

export interface Presented {
  snapshot: string;
  truncated: boolean;
  nextOffset?: number;
}

interface Selection {
  nodes: SnapshotNode[];
  notes: string[];
}

export interface Reader {
  refOf(id: string): string;
  /** The nodes as they were when this reader last looked. */
  before?: SnapshotNode[];
  /** What the snapshot's source has to say about it. */
  notes?: string[];
  /** What hides the nodes that are `behind`. */
  front?: string;
}

export function present(all: SnapshotNode[], request: ViewRequest, reader: Reader): Presented {
  const { view, find, interactive, depth = Infinity } = request;
  const selection = select(all, request, reader);
  let { nodes } = selection;
  if (interactive) nodes = withAncestors(nodes, ({ isTarget, role }) => isTarget || role === 'heading');
  const isFull = view === 'page' && !interactive && find === undefined;
  nodes = isFull ? pruned(nodes, () => true) : unwrapped(nodes);
  const notes = [...(reader.notes ?? []), ...selection.notes];
  const shallow = nodes.filter((node) => node.depth < depth);
  if (shallow.length < nodes.length) notes.push(`${nodes.length - shallow.length} deeper lines are left out.`);
  const printed = print({ nodes: shallow, notes }, request, reader);
  // Changes are told only once, so they cannot be read in parts.
  const isInParts = view === 'changes' && (printed.nextOffset !== undefined || Boolean(request.offset));
  return isInParts ? present(all, { ...request, view: 'viewport' }, reader) : printed;
}

function select(
  all: SnapshotNode[],
  { view, find }: ViewRequest,
  { before, front: cover = 'A modal dialog' }: Reader,
): Selection {
  const count = (place: Place) => all.filter((node) => node.place === place).length;
  const modal = count('behind') > 0 ? [`${cover} hides ${count('behind')} lines behind it.`] : [];
  const front = withAncestors(all, ({ place }) => place !== 'behind');
  if (find !== undefined) {
    const { indexes, note } = search(front, find);
    return { nodes: withAncestors(front, (_, index) => indexes.has(index)), notes: [note, ...modal] };
  }
  if (view === 'page') return { nodes: front, notes: modal };
  const changes = view === 'changes' && before && changesBetween(before, all);
  if (changes) {
    const isSame = changes.news.size + changes.notes.length === 0;
    return {
      nodes: withAncestors(front, ({ id }) => changes.news.has(id)),
      notes: [isSame ? 'Nothing has changed.' : 'Only what is new or has changed.', ...changes.notes],
    };
  }
  const sides = (['above', 'below'] as const).flatMap((side) => (count(side) > 0 ? `${count(side)} ${side}` : []));
  return {
    nodes: withAncestors(front, ({ place }) => !place),
    notes: [...modal, ...(sides.length > 0 ? [`Lines out of view: ${sides.join(', ')}.`] : [])],
  };
}

function unwrapped(nodes: SnapshotNode[]): SnapshotNode[] {
  const childCounts = new Map<number, number>();
  for (const parent of parentsOf(nodes)) childCounts.set(parent, (childCounts.get(parent) ?? 0) + 1);
  return pruned(
    nodes,
    ({ role, name, text, states, isTarget }, index) =>
      !WRAPPERS.has(role) || Boolean(name || text || states || isTarget) || (childCounts.get(index) ?? 0) > 1,
  );
}

/** Stops only between lines. */
function print({ nodes, notes }: Selection, request: ViewRequest, { refOf }: Reader): Presented {
  const { view, find, offset = 0, maxCharacters } = request;
  const hasAll = view === 'page' || find !== undefined;
  const charactersMax = view === 'page' && find === undefined ? FULL_CHARACTERS_MAX : BRIEF_CHARACTERS_MAX;
  const around = find && spaced(find).toLowerCase();
  const lines: string[] = [];
  let room = maxCharacters + 1;
  const add = (line: string) => {
    room -= line.length + 1;
    return room >= 0 && lines.push(line) > 0;
  };
  for (const note of notes) add(`# ${note}`);
  let truncated = room < 0;
  for (const [index, node] of nodes.slice(offset).entries()) {
    const { url: _, ...briefStates } = node.states ?? {};
    const hasRef = hasAll || node.isTarget || PARTS.has(node.role) || isCut(node, charactersMax);
    const ref = hasRef ? refOf(node.id) : undefined;
    const lineOf = (charactersMax: number) =>
      `${'  '.repeat(node.depth)}- ${describe(hasAll ? node : { ...node, states: briefStates }, { around, ref, charactersMax })}`;
    const roomBefore = room;
    if (!add(lineOf(charactersMax))) {
      if (index > 0) return { snapshot: lines.join('\n'), truncated: true, nextOffset: offset + index };
      // Each answer must get further, so its first line is shortened until it fits.
      let most = charactersMax;
      while (most > 1 && lineOf(most).length >= roomBefore) most >>= 1;
      if (lineOf(most).length < roomBefore) lines.push(lineOf(most));
      return {
        snapshot: lines.join('\n'),
        truncated: true,
        nextOffset: offset + 1 < nodes.length ? offset + 1 : undefined,
      };
    }
    truncated ||= isCut(node, charactersMax);
  }
  return { snapshot: lines.join('\n'), truncated };
}

/** For a snapshot that is cut, in an answer whose `truncated` is about a text. The note takes the last line's room. */
export function endedAsCut(snapshot: string): string {
  return `${snapshot.slice(0, snapshot.lastIndexOf('\n') + 1)}# Cut`;
}

/** The part of a text that one answer holds. */
export function excerpt(
  all: string,
  offset: number,
  maxCharacters: number,
): { text: string; truncated: boolean; nextOffset?: number } {
  const limit = offset + maxCharacters;
  const splitsPair = maxCharacters > 1 && /[\udc00-\udfff]/.test(all.charAt(limit));
  const end = splitsPair ? limit - 1 : limit;
  const truncated = all.length > end;
  return { text: all.slice(offset, end).toWellFormed(), truncated, nextOffset: truncated ? end : undefined };
}
