/** What a page or a window shows, as a list of nodes in reading order. */

export const MASK = '••••••••';

/** Why a person does not see a node: it is scrolled away to one side, or a modal dialog is in front of it. */
export type Place = 'above' | 'below' | 'behind';

export interface SnapshotNode {
  /** The same for as long as the element lasts. */
  id: string;
  /** A node's descendants are the deeper nodes that follow it. */
  depth: number;
  role: string;
  name?: string;
  /** A field's value, or the words of a node that has no children. */
  text?: string;
  states?: Record<string, string | number | true>;
  /** It can be clicked, filled or scrolled. */
  isTarget?: boolean;
  place?: Place;
}

/** The index that follows the last descendant of the node at `index`. */
export function endOf(nodes: SnapshotNode[], index: number): number {
  const depth = nodes[index]?.depth ?? 0;
  let end = index + 1;
  while ((nodes[end]?.depth ?? depth) > depth) end++;
  return end;
}

/** A node with its descendants. For a heading, all that follows it up to the next heading of its level or above. */
export function partOf(nodes: SnapshotNode[], index: number): SnapshotNode[] {
  const levelOf = (node?: SnapshotNode) => (node?.role === 'heading' ? Number(node.states?.level ?? 2) : Infinity);
  const level = levelOf(nodes[index]);
  if (level === Infinity) return nodes.slice(index, endOf(nodes, index));
  const end = nodes.findIndex((node, at) => at > index && levelOf(node) <= level);
  return nodes.slice(index, end < 0 ? undefined : end);
}

/** For each node the index of its parent, or -1. */
export function parentsOf(nodes: SnapshotNode[]): number[] {
  const path: number[] = [];
  return nodes.map(({ depth }, index) => {
    while ((nodes[path.at(-1) ?? -1]?.depth ?? -Infinity) >= depth) path.pop();
    return path[path.push(index) - 2] ?? -1;
  });
}

/** The nodes that pass the test, each under the nearest of its ancestors that passes too. */
export function pruned(nodes: SnapshotNode[], keeps: (node: SnapshotNode, index: number) => boolean): SnapshotNode[] {
  const depths: number[] = [];
  return nodes.flatMap((node, index) => {
    while ((depths.at(-1) ?? -Infinity) >= node.depth) depths.pop();
    return keeps(node, index) ? { ...node, depth: depths.push(node.depth) - 1 } : [];
  });
}

/** The nodes that pass the test, and their ancestors. */
export function withAncestors(
  nodes: SnapshotNode[],
  keeps: (node: SnapshotNode, index: number) => boolean,
): SnapshotNode[] {
  const parents = parentsOf(nodes);
  const kept = new Set<number>();
  nodes.forEach((node, index) => {
    if (!keeps(node, index)) return;
    for (let at = index; at >= 0 && !kept.has(at); at = parents[at] ?? -1) kept.add(at);
  });
  return nodes.filter((_, index) => kept.has(index));
}

/** Words as they are compared: in one Unicode form, with single spaces, and without the marks that take no room. */
export function spaced(text: string): string {
  return text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim()
    .normalize();
}

/** A field with such a name is for a secret, even while it shows its text. */
export const SECRET_FIELD =
  /pass(?!eng|port)|pwd|secret|token|api.?key|one-time|cc-|(?<![a-z])(pin|otp|cv[cv])(?![a-z])/i;
