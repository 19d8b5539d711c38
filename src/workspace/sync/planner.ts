import { ancestorsOf, type Content, isWithin, sameContent } from '../../wire/files.js';
import { type Groups, isTransient, leadersByName } from '../../wire/groups.js';

type Tree = ReadonlyMap<string, Content>;

export interface Situation {
  /**
   * The sync base: what both sides held at the last sync. It is empty for a new directory, so nothing looks deleted.
   */
  agreed: Tree;
  computer: Tree;
  store: Tree;
  /** Paths that could not be read on the Computer. They and all below them are left alone. */
  blocked: ReadonlySet<string>;
  writable: boolean;
  groups: Groups;
}

/**
 * - `agree`: both sides are the same already.
 * - `push`: the store gets what the Computer has, or a tombstone.
 * - `pull`: the Computer gets what the store has, or loses the path.
 * - `restore`: as `pull`, to undo a change in a read-only root that left no new bytes there.
 * - `conflict`: as `pull`, once what the Computer has is preserved in the store.
 */
export type Verdict = 'agree' | 'push' | 'pull' | 'restore' | 'conflict';

export interface Move {
  verdict: Verdict;
  path: string;
  /** What the Computer has now. */
  found?: Content;
  /** What both sides are to have. */
  wanted?: Content;
}

/**
 * Decides what to do at each path where the sync base, the Computer and the store differ. Parents come before their
 * children.
 */
export function plan(situation: Situation): Move[] {
  const { agreed, computer, store, blocked, writable, groups } = situation;
  const paths = [...new Set([...agreed.keys(), ...computer.keys(), ...store.keys()])].sort();
  const moves = new Map<string, Move>();
  const decide = (path: string, verdict: Verdict) =>
    moves.set(path, {
      verdict,
      path,
      found: computer.get(path),
      wanted: (verdict === 'push' ? computer : store).get(path),
    });

  for (const path of paths) {
    if (isWithin(path, blocked)) continue;
    decide(path, judge(agreed.get(path), computer.get(path), store.get(path), writable));
  }

  // Halves of a group from both sides would not fit together. So the store keeps all of its side. That does not go for
  // files that merely have a writer in common, since a job's output must not be rolled back for a new input.
  const leaderOf = leadersByName((path) => computer.has(path) || store.has(path));
  const incoming = [...moves.values()].filter(({ verdict }) => verdict === 'pull' || verdict === 'conflict');
  const diverged = new Set(incoming.flatMap(({ path }) => (groups.of(path) ? leaderOf(path) : [])));
  for (const { path, verdict, found } of moves.values()) {
    if (verdict !== 'push' || !groups.of(path) || !diverged.has(leaderOf(path))) continue;
    if (found || !isTransient(path, (other) => store.has(other))) decide(path, found ? 'conflict' : 'pull');
  }

  // Each path was judged on its own, but a path that remains needs its ancestors to remain directories.
  const staying = [...moves.values()].filter((move) => move.wanted).map((move) => move.path);
  for (const path of [...staying, ...blocked]) {
    const inStore = store.has(path);
    const above = ancestorsOf(path).filter((ancestor) => moves.has(ancestor));
    const displaced = above.some((ancestor) => isLeaf(store.get(ancestor)) && isLeaf(moves.get(ancestor)?.wanted));
    if (displaced && moves.has(path)) decide(path, 'conflict');
    if (displaced) continue;
    for (const ancestor of above) {
      if (moves.get(ancestor)?.wanted?.type === 'directory') continue;
      if (inStore) decide(ancestor, computer.has(ancestor) ? 'conflict' : 'pull');
      else if (writable) decide(ancestor, 'push');
    }
  }
  return [...moves.values()].filter(
    ({ verdict, path, found }) => verdict !== 'agree' || !sameContent(agreed.get(path), found),
  );
}

function judge(
  agreed: Content | undefined,
  found: Content | undefined,
  stored: Content | undefined,
  writable: boolean,
): Verdict {
  if (sameContent(found, stored)) return 'agree';
  if (sameContent(found, agreed)) return 'pull';
  if (!writable)
    return isLeaf(found) && ![agreed, stored].some((one) => one?.hash === found?.hash) ? 'conflict' : 'restore';
  if (sameContent(stored, agreed)) return 'push';
  // Both sides have changed. If the Computer has a deletion or a directory, it has no bytes to preserve.
  if (!found || (found.type === 'directory' && !isLeaf(stored))) return 'pull';
  return 'conflict';
}

export function isLeaf(content: Content | undefined): boolean {
  return content !== undefined && content.type !== 'directory';
}
