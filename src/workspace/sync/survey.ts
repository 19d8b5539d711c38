import { inBatches } from '../../content/batches.js';
import { ancestorsOf, type Content, type Obstacle, sameContent } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { RootJournal } from '../stored/journal.js';
import type { Version } from '../stored/page.js';
import type { Listing, LiveRoot } from './live-root.js';
import type { AgreedFile, SyncBase } from './sync-base.js';

export interface Sides {
  root: LiveRoot;
  journal: RootJournal;
  syncBase: SyncBase;
  writable: boolean;
}

/** Some subtrees of a root, as the sync base, the Computer and the store have them. */
export interface Survey {
  agreed: Map<string, Content>;
  computer: Map<string, Content>;
  /** The store's files as the Computer should have them: in a read-only root, without write permission. */
  store: Map<string, Content>;
  stamps: Map<string, string | null>;
  /** The store's current versions. A path is pushed only if its version is still this one. */
  versions: Map<string, Version>;
  obstacles: Obstacle[];
  /** Paths that were pushed from this directory, but whose push was never recorded in the sync base. */
  recovered: string[];
}

const WRITE_BITS = 0o222;

/** Reads the state of the Computer and of the store. The guest hashes only the files whose stamp has changed. */
export async function survey({ root, journal, syncBase, writable }: Sides, wanted: string[]): Promise<Survey> {
  const listing = await scan(root, journal, syncBase, wanted);
  const known = syncBase.load(listing.scopes);
  const agreed = new Map([...known].map(([path, { content }]) => [path, content]));
  const { computer, stamps, obstacles } = await contentsOf(root, listing, known);
  const corrections: Parameters<SyncBase['record']>[0] = [];
  for (const [path, stamp] of stamps) {
    const content = computer.get(path);
    if (stamp !== null && sameContent(agreed.get(path), content)) corrections.push({ path, content, stamp });
  }

  const { catalogue } = journal;
  const versions = new Map<string, Version>();
  const store = new Map<string, Content>();
  const recovered: string[] = [];
  for (const path of new Set([...storedWithin(catalogue, listing.scopes), ...agreed.keys()])) {
    const version = catalogue.current.get(path);
    if (!version) continue;
    const { content, origin } = version;
    if (content) versions.set(path, version);
    if (content)
      store.set(
        path,
        writable || content.type === 'symlink' ? content : { ...content, mode: content.mode & ~WRITE_BITS },
      );
    if (!writable || origin !== syncBase.marker || sameContent(agreed.get(path), content)) continue;
    // The store's version was pushed from this same directory, so it belongs in the sync base.
    if (content) agreed.set(path, content);
    else agreed.delete(path);
    corrections.push({ path, content });
    recovered.push(path);
  }
  syncBase.record(corrections);
  return { agreed, computer, store, stamps, versions, obstacles, recovered };
}

function storedWithin(catalogue: Catalogue, scopes: string[]): string[] {
  return scopes.flatMap((scope) => [...ancestorsOf(scope), scope, ...catalogue.below(scope)]);
}

/** As in git, a tracked path stays in sync even if an ignore rule matches it. Such paths need a second scan. */
async function scan(root: LiveRoot, journal: RootJournal, syncBase: SyncBase, wanted: string[]): Promise<Listing> {
  const first = await root.scan(wanted, []);
  const ignored = first.obstacles.filter(({ reason }) => reason === 'ignored').map(({ path }) => path);
  const tracked = ignored.filter((path) => journal.catalogue.at(path) || syncBase.has(path));
  if (tracked.length === 0) return first;
  return root.scan(
    wanted,
    [...new Set([...storedWithin(journal.catalogue, tracked), ...syncBase.load(tracked).keys()])].filter(Boolean),
  );
}

async function contentsOf(root: LiveRoot, { entries, obstacles }: Listing, known: Map<string, AgreedFile>) {
  const computer = new Map<string, Content>();
  const stamps = new Map<string, string | null>();
  const toDescribe: string[] = [];
  for (const { path, stamp } of entries) {
    const file = known.get(path);
    if (stamp !== null && file?.stamp === stamp) computer.set(path, file.content);
    else toDescribe.push(path);
  }
  for (const batch of inBatches(toDescribe)) {
    const described = await root.describe(batch);
    obstacles.push(...described.obstacles);
    for (const { path, stamp, content } of described.entries) {
      computer.set(path, content);
      stamps.set(path, stamp);
    }
  }
  return { computer, stamps, obstacles };
}
