/**
 * Brings back the paths of durable roots that the sync does not store, such as `node_modules`. They are unpacked beside
 * the roots, and grafted into a root only once the sync has restored it. Put there earlier, they would look like edits,
 * since the root's own ignore rules would still be missing.
 */
import type { Computer } from '../computers/computer.js';
import type { Backend } from '../computers/link/backend.js';
import type { Standby } from '../computers/link/guests.js';
import type { ContentReader } from '../content/reader.js';
import { ancestorsOf } from '../wire/files.js';
import { familyOf, isStoreDirectory } from '../wire/groups.js';
import { HOME } from '../wire/guest.js';
import { GRAFTS, type Graft } from '../wire/trees.js';
import { keptWithin } from '../workspace/files/kept-paths.js';
import type { RootAddress } from '../workspace/layout.js';
import type { Catalogue } from '../workspace/stored/catalogue.js';
import type { Version } from '../workspace/stored/facts.js';
import type { UserStores } from '../workspace/stored/user-stores.js';
import type { Workspace } from '../workspace/workspace.js';
import type { StoredCheckpoint } from './checkpoint-store.js';
import { childrenOf, type Placed, unpack } from './unpack.js';

type Verdict = 'graft' | 'descend' | 'drop';

export class Grafts {
  readonly #users: UserStores;
  readonly #workspace: Workspace;
  readonly #attempts = new WeakMap<Backend, Promise<void>>();

  constructor(users: UserStores, workspace: Workspace) {
    this.#users = users;
    this.#workspace = workspace;
  }

  /** Unpacks the unsynced paths of these checkpoints into a standby. Where two have a path, the first one wins. */
  async stage(
    computer: Computer,
    standby: Standby,
    checkpoints: StoredCheckpoint[],
    signal?: AbortSignal,
  ): Promise<void> {
    const { link, volumeSetId } = standby;
    const user = this.#users.of(computer.record.userId, computer.record.forkId);
    const { reader } = user.content;
    const roots = (await this.#workspace.rootsOf(computer)).filter(({ access }) => access === 'read-write');
    const grafts = new Map<string, Graft>();
    for (const checkpoint of checkpoints) {
      const stagedAt = (path: string) => `${GRAFTS}/${checkpoint.checkpointId}${path}`;
      const [tops, excluded] = [[] as Placed[], [] as string[]];
      for (const [{ key, mount }, top] of await partialRoots(reader, checkpoint, roots)) {
        const journal = user.journal(key);
        await journal.refresh();
        tops.push({ ...top, path: stagedAt(top.path) });
        const versionAt = (path: string) => journal.catalogue.current.get(path.slice(top.path.length + 1));
        const [seen, logs] = [new Set<string>(), [] as string[]];
        await descend(reader, top, (entry) => {
          const [to, from] = [entry.path, stagedAt(entry.path)];
          const members = membersOf(journal.catalogue, entry, to.slice(top.path.length + 1));
          if (members) {
            if (grafts.has(to) || members.some(({ writtenAt }) => writtenAt > checkpoint.createdAt))
              excluded.push(from);
            else grafts.set(to, { mount, from, to, replacesUpToMs: members.reduce(laterOf, 0) });
            return false;
          }
          const family = familyOf(to.slice(1)).map((path) => `/${path}`);
          const isSuperseded =
            grafts.has(to) || family.some((path) => (versionAt(path)?.writtenAt ?? '') > checkpoint.createdAt);
          const verdict = judge(entry, versionAt(to), isSuperseded);
          seen.add(to);
          if (verdict === 'drop') excluded.push(from);
          if (verdict === 'graft') grafts.set(to, { mount, from, to, replaces: versionAt(to)?.content?.hash });
          if (verdict === 'graft') logs.push(...family.slice(1));
          return verdict === 'descend';
        });
        // A stored log that the Computer no longer had would damage the newer database.
        for (const to of logs) {
          const replaces = versionAt(to)?.content?.hash;
          if (replaces && !seen.has(to) && !grafts.has(to)) grafts.set(to, { mount, to, replaces });
        }
      }
      if (tops.length > 0) await unpack({ link, reader, checkpoint, excluded, signal }, tops);
    }
    if (grafts.size === 0) return;
    await link.call('tree.plan', { grafts: [...grafts.values()] }, { signal });
    computer.volumeSets.note(volumeSetId, { hasGrafts: true });
  }

  /** Syncs the roots and makes the grafts, if the volumes have any. Those of a root that fails to sync go on waiting. */
  finish(computer: Computer, backend: Backend): Promise<void> {
    const { volumeSets } = computer;
    const attempt = async () => {
      const { current } = volumeSets;
      if (!current?.hasGrafts) return;
      await this.#workspace.hooks.sync(backend, { last: false });
      const unreadyMounts = this.#workspace.unsyncedOf(backend)?.failedMounts;
      if (unreadyMounts && (await backend.link.call('tree.graft', { unreadyMounts })).isDone)
        volumeSets.note(current.id, { hasGrafts: undefined });
    };
    const next = Promise.resolve(this.#attempts.get(backend)).then(attempt, attempt);
    this.#attempts.set(backend, next);
    return next;
  }

  /** For a Bot's call, which waits for one attempt, and goes ahead even if that fails. */
  async tried(computer: Computer, backend: Backend): Promise<void> {
    if (computer.volumeSets.current?.hasGrafts)
      await (this.#attempts.get(backend) ?? this.finish(computer, backend)).catch(() => {});
  }
}

/**
 * If the entry is all of a directory that is one stored group, such as `.git`, the newest stored version of each path in
 * it. Such a directory is grafted whole or not at all.
 */
function membersOf(catalogue: Catalogue, entry: Placed, path: string): Version[] | undefined {
  const isWhole = entry.type === 'directory' && !entry.isPartial && catalogue.at(path)?.content?.type === 'directory';
  if (!isWhole || !isStoreDirectory(path, (inside) => catalogue.at(inside) !== undefined)) return undefined;
  return keptWithin(catalogue, path).flatMap((member) => catalogue.current.get(member) ?? []);
}

function laterOf(timeMs: number, { modifiedAtMs, writtenAt }: Version): number {
  return Math.max(timeMs, Math.ceil(modifiedAtMs ?? Date.parse(writtenAt)));
}

/** `version` is the newest that the store has at the entry's path. No durable file is ever rolled back. */
function judge(entry: Placed, version: Version | undefined, isSuperseded: boolean): Verdict {
  const isDirectory = entry.type === 'directory';
  if (entry.isPartial || (isDirectory && version?.content?.type === 'directory')) return 'descend';
  if (isSuperseded) return 'drop';
  if (!version?.content) return 'graft';
  if (isDirectory || version.content.type === 'directory') return 'drop';
  // This is an edit that could not be stored, unless the Computer had failed to get the store's version.
  const isEdit = (entry.modifiedAtMs ?? 0) >= Math.floor(version.modifiedAtMs ?? Date.parse(version.writtenAt));
  return isEdit ? 'graft' : 'drop';
}

/** The roots in which the checkpoint has unsynced paths, each with its entry. */
async function partialRoots(reader: ContentReader, { home }: StoredCheckpoint, roots: RootAddress[]) {
  const byPath = new Map(roots.map((root) => [`${HOME}/${root.mount}`, root]));
  const ways = new Set([...byPath.keys()].flatMap(ancestorsOf));
  const found: [RootAddress, Placed][] = [];
  await descend(reader, { ...home, path: HOME }, (entry) => {
    const root = byPath.get(entry.path);
    if (root && entry.isPartial) found.push([root, entry]);
    return entry.type === 'directory' && ways.has(entry.path);
  });
  return found;
}

/** Visits the entries of `top`, and of each directory for which `visit` returns true. */
async function descend(reader: ContentReader, top: Placed, visit: (entry: Placed) => boolean): Promise<void> {
  for (let level = [top], next: Placed[] = []; level.length > 0; [level, next] = [next, []])
    for await (const entries of childrenOf(reader, level))
      for (const entry of entries) if (visit(entry)) next.push(entry);
}
