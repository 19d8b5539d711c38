/** Searching a snapshot by words, as a person searches a page. */
import { endOf, parentsOf, type SnapshotNode, spaced } from './nodes.js';

/** A match in a row or an item this small is shown with all of it, since its buttons are often what is wanted. */
const CONTEXT_NODES_MAX = 16;
const CONTEXT_ROLES = ['row', 'listitem', 'article', 'generic', 'paragraph', 'heading'];

const RANKED_MAX = 20;

export interface Found {
  /** The indexes of the nodes to print. */
  indexes: Set<number>;
  note: string;
}

export function search(nodes: SnapshotNode[], query: string): Found {
  const phrase = spaced(query).toLowerCase();
  const contents = nodes.map(({ name, text, states }) =>
    spaced([name, text, states?.hint, states?.placeholder].filter(Boolean).join(' ')).toLowerCase(),
  );
  const [, state = ''] = /^\[(\w+)\]$/.exec(phrase) ?? [];
  const isMatch = (content: string, index: number) =>
    content.includes(phrase) || Object.hasOwn(nodes[index]?.states ?? {}, state);
  const whole = contents.flatMap((content, index) => (isMatch(content, index) ? index : []));
  if (whole.length > 0) return { indexes: withContext(nodes, whole), note: `Matches: ${whole.length}.` };
  const best = byWords(
    nodes.map(({ role }, index) => `${role} ${contents[index]}`),
    phrase,
  );
  const note = best.length > 0 ? 'Nothing has the whole phrase. These come nearest, by its words.' : 'Nothing matches.';
  return { indexes: withContext(nodes, best), note };
}

/** A word counts for more the rarer it is. */
function byWords(contents: string[], phrase: string): number[] {
  const scores = contents.map(() => 0);
  for (const word of new Set(phrase.match(/[\p{L}\p{N}]{2,}/gu))) {
    const holders = contents.flatMap((content, index) => (content.includes(word) ? index : []));
    for (const index of holders) scores[index] = (scores[index] ?? 0) + Math.log(1 + contents.length / holders.length);
  }
  const ranked = [...scores.entries()].filter(([, score]) => score > 0).sort(([, a], [, b]) => b - a);
  const least = (ranked[0]?.[1] ?? 0) / 2;
  return ranked.slice(0, RANKED_MAX).flatMap(([index, score]) => (score > least ? index : []));
}

function withContext(nodes: SnapshotNode[], matches: number[]): Set<number> {
  const parents = parentsOf(nodes);
  const indexes = new Set(matches);
  for (const match of matches) {
    for (let at = match; at >= 0 && match - at < CONTEXT_NODES_MAX; at = parents[at] ?? -1) {
      const size = endOf(nodes.slice(at, at + CONTEXT_NODES_MAX + 1), 0);
      if (size > CONTEXT_NODES_MAX) break;
      if (!CONTEXT_ROLES.includes(nodes[at]?.role ?? '')) continue;
      for (let step = 0; step < size; step++) indexes.add(at + step);
      break;
    }
  }
  return indexes;
}
