/** What is new to a reader who has seen an earlier snapshot. */
import { describe } from './lines.js';
import type { SnapshotNode } from './nodes.js';

/** With more than this share of the viewport new, the whole viewport is as short, and easier to read. */
const NEW_SHARE_MAX = 0.6;

const FAR_NODES_MAX = 12;
const GONE_NAMED_MAX = 6;
const GONE_CHARACTERS_MAX = 50;

export interface Changes {
  /** The ids of the nodes to print. */
  news: Set<string>;
  notes: string[];
}

/** Losing the focus is no news. */
function signatureOf({ role, name, text, states: { active: _, ...states } = {} }: SnapshotNode): string {
  return JSON.stringify([role, name, text, states]);
}

const saysSomething = ({ name, text, isTarget }: SnapshotNode) => Boolean(name || text || isTarget);

/** Undefined if so much is new that a list of changes would not help. */
export function changesBetween(before: SnapshotNode[], after: SnapshotNode[]): Changes | undefined {
  const unmatched = new Map(before.map((node) => [node.id, node]));
  const earlier = after.map(({ id }) => {
    const old = unmatched.get(id);
    unmatched.delete(id);
    return old;
  });
  // Pages often replace an element with its like. That matters only for a target, whose ref is then a new one.
  const likes = new Map<string, SnapshotNode[]>();
  for (const old of [...unmatched.values()].reverse()) {
    const signature = signatureOf(old);
    if (!likes.get(signature)?.push(old)) likes.set(signature, [old]);
  }

  const moved = movedAmong(before, after);
  const near: string[] = [];
  const far: string[] = [];
  after.forEach((node, index) => {
    const same = earlier[index];
    const old = same ?? likes.get(signatureOf(node))?.pop();
    if (old) unmatched.delete(old.id);
    if (node.place === 'behind' || !saysSomething(node)) return;
    const hasChanged = !old || moved.has(node.id) || signatureOf(old) !== signatureOf(node);
    const hasGainedFocus = node.states?.active && !old?.states?.active;
    const isNews = hasChanged || (!node.place && (old.place || hasGainedFocus || (node.isTarget && !same)));
    if (isNews) (node.place ? far : near).push(node.id);
  });
  if (near.length > NEW_SHARE_MAX * after.filter((node) => !node.place && saysSomething(node)).length) return undefined;

  const notes = [goneNote([...unmatched.values()].filter(saysSomething))];
  if (far.length > FAR_NODES_MAX) notes.push(`${far.length - FAR_NODES_MAX} more changed outside the viewport.`);
  return { news: new Set([...near, ...far.slice(0, FAR_NODES_MAX)]), notes: notes.filter(Boolean) };
}

/** The nodes that have stayed but have another neighbour, such as a card that was dragged and the heading before it. */
function movedAmong(before: SnapshotNode[], after: SnapshotNode[]): Set<string> {
  const staying = (nodes: SnapshotNode[], others: SnapshotNode[]) => {
    const ids = new Set(others.filter(saysSomething).map(({ id }) => id));
    return nodes.flatMap((node) => (saysSomething(node) && ids.has(node.id) ? node.id : []));
  };
  const [old, now] = [staying(before, after), staying(after, before)];
  const predecessors = new Map(old.map((id, index) => [id, old[index - 1]]));
  return new Set(
    now.flatMap((id, index) => (predecessors.get(id) === now[index - 1] ? [] : [now[index - 1] ?? id, id])),
  );
}

function goneNote(gone: SnapshotNode[]): string {
  if (gone.length === 0) return '';
  const short = (words?: string) => words?.slice(0, GONE_CHARACTERS_MAX).toWellFormed();
  const named = gone
    .slice(0, GONE_NAMED_MAX)
    .map(({ id, depth, role, name, text }) =>
      describe({ id, depth, role, name: short(name || text) }, { charactersMax: GONE_CHARACTERS_MAX }),
    );
  return `Gone: ${named.join(', ')}${gone.length > named.length ? ` and ${gone.length - named.length} more` : ''}.`;
}
