/** An id for each node that has been read. Holding an id does not keep its node alive. */

export const documentId = crypto.getRandomValues(new Uint32Array(1)).join();

const ids = new WeakMap<Node, string>();
const nodes = new Map<string, WeakRef<Node>>();
const collected = new FinalizationRegistry<string>((id) => nodes.delete(id));
let count = 0;

/** For the first text node of a run of words, the element that holds the whole run. */
export const holders = new WeakMap<Node, Element>();

export function idOf(node: Node): string {
  const known = ids.get(node);
  if (known) return known;
  const id = `${documentId}:${++count}`;
  ids.set(node, id);
  nodes.set(id, new WeakRef(node));
  collected.register(node, id);
  return id;
}

export function nodeOf(id: string): Node | undefined {
  const node = nodes.get(id)?.deref();
  return node?.isConnected ? node : undefined;
}
