/** Naming a node by what a snapshot prints for it. */
import { ComputerError } from '../protocol/errors.js';
import { describe } from './lines.js';
import { endOf, type SnapshotNode, spaced } from './nodes.js';

const CANDIDATES_MAX = 8;
const CANDIDATE_CHARACTERS_MAX = 120;

/** A node without words of its own is named by those of its descendants, if it has no more than this many. */
const CONTENT_NODES_MAX = 50;

const FIELD_ROLES = 'checkbox combobox listbox radio searchbox slider spinbutton switch textbox'.split(' ');

export interface NodeQuery {
  role?: string;
  name?: string;
  label?: string;
  exact?: boolean;
}

/** A reader cannot tell whether plain words have an element to themselves. */
const kindOf = (role: string) => (role === 'text' ? 'generic' : role);

function hasRole({ role }: SnapshotNode, query: NodeQuery): boolean {
  if (query.label !== undefined) return FIELD_ROLES.includes(role);
  return query.role === undefined || kindOf(query.role) === kindOf(role);
}

/** The nodes that match best. More than one means that the query is ambiguous. */
export function lookUp(nodes: SnapshotNode[], query: NodeQuery): SnapshotNode[] {
  const wanted = spaced(query.name ?? query.label ?? '');
  const lower = wanted.toLowerCase();
  const fitOf = (words: unknown): number => {
    const own = typeof words === 'string' ? spaced(words) : '';
    if (own === wanted) return 3;
    if (query.exact) return 0;
    return own.toLowerCase() === lower ? 2 : Number(own.toLowerCase().includes(lower));
  };
  const rankOf = (node: SnapshotNode, index: number): number[] => {
    if (!hasRole(node, query)) return [0];
    const { name, text, states, isTarget, place } = node;
    const byName = wanted ? Math.max(fitOf(name), fitOf(states?.hint), fitOf(states?.placeholder)) : 1;
    const content = query.role && !name && !text ? contentOf(nodes, index) : text;
    const fit = Math.max(byName, query.label === undefined && wanted ? fitOf(content) : 0);
    // In order of weight.
    return [fit > 0, place !== 'behind', fit > 1, isTarget, byName === fit, fit > 2].map((holds) => (holds ? 1 : 0));
  };
  const scores = nodes.map((node, index) => {
    const rank = rankOf(node, index);
    return rank[0] ? rank.reduce((score, bit) => 2 * score + bit) : 0;
  });
  const best = scores.reduce((most, score) => Math.max(most, score), 1);
  return nodes.filter((_, index) => scores[index] === best);
}

function contentOf(nodes: SnapshotNode[], index: number): string {
  const part = nodes.slice(index, index + CONTENT_NODES_MAX + 1);
  const end = endOf(part, 0);
  return end > CONTENT_NODES_MAX
    ? ''
    : part
        .slice(1, end)
        .flatMap(({ name, text }) => name ?? text ?? [])
        .join(' ');
}

/** The error for a query with no match or with several. It lists candidates, each with a ref. */
export function mismatch(
  nodes: SnapshotNode[],
  query: NodeQuery,
  matches: SnapshotNode[],
  refOf: (id: string) => string,
): ComputerError {
  const wanted =
    query.label === undefined
      ? [query.role, query.name && JSON.stringify(query.name)].filter(Boolean).join(' ')
      : `the label ${JSON.stringify(query.label)}`;
  const line = (node: SnapshotNode) =>
    `\n- ${describe(node, { charactersMax: CANDIDATE_CHARACTERS_MAX, ref: refOf(node.id) })}`;
  if (matches.length === 0) {
    const near = nearest(nodes, query).map(line).join('');
    return new ComputerError('not-found', `No element matches ${wanted}.${near && ` The nearest are:${near}`}`, {
      reason: 'element_missing',
    });
  }
  const lines = matches.slice(0, CANDIDATES_MAX).map((node) => line(node) + whereIs(nodes, node));
  return new ComputerError('conflict', `${matches.length} elements match ${wanted}:${lines.join('')}`, {
    reason: 'element_ambiguous',
    hint: 'Give more of the name, or a `ref`.',
  });
}

/** The words that come before a node tell it from its twins. */
function whereIs(nodes: SnapshotNode[], node: SnapshotNode): string {
  const index = nodes.indexOf(node);
  const before = nodes.findLast((other, at) => at < index && !other.isTarget && (other.name || other.text));
  const words = (before?.name || before?.text)?.slice(0, CANDIDATE_CHARACTERS_MAX / 2).toWellFormed();
  return words ? ` after ${JSON.stringify(words)}` : '';
}

/** Ranked by the letter pairs that their words share with the query, and by role. */
function nearest(nodes: SnapshotNode[], query: NodeQuery): SnapshotNode[] {
  const pairsOf = (text = '') =>
    new Set([...` ${text.toLowerCase()}`].map((letter, index, all) => letter + (all[index + 1] ?? ' ')));
  const wanted = pairsOf(query.name ?? query.label);
  const scoreOf = (node: SnapshotNode) => {
    const own = pairsOf((node.name ?? node.text ?? '').slice(0, CANDIDATE_CHARACTERS_MAX));
    const likeness = (2 * [...own].filter((pair) => wanted.has(pair)).length) / (own.size + wanted.size);
    return likeness + ((query.role ?? query.label) && hasRole(node, query) ? 0.4 : 0);
  };
  return nodes
    .filter(({ place }) => place !== 'behind')
    .map((node) => ({ node, score: scoreOf(node) }))
    .filter(({ score }) => score >= 0.4)
    .sort((a, b) => b.score - a.score)
    .slice(0, CANDIDATES_MAX)
    .map(({ node }) => node);
}
