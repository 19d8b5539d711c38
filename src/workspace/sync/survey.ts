import { ancestorsOf, type Content, sameContent } from '../../wire/files.js';
import { isTransient } from '../../wire/groups.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Version } from '../stored/facts.js';
import type { RootJournal } from '../stored/journal.js';
import type { Listing, LiveRoot } from './live-root.js';
import { type Reading, read } from './reading.js';
import type { SyncBase } from './sync-base.js';

export interface Sides {
  root: LiveRoot;
  journal: RootJournal;
  syncBase: SyncBase;
  writable: boolean;
  /** Paths that changed under an earlier read. */
  restless: ReadonlySet<string>;
}

/** Some subtrees of a root, as the sync base, the Computer and the store have them. */
export interface Survey extends Omit<Reading, 'known'> {
  agreed: Map<string, Content>;
  /** The store's files as the Computer should have them: in a read-only root, without write permission. */
  store: Map<string, Content>;
  /** The store's current versions. A path is pushed only if its version is still this one. */
  versions: Map<string, Version>;
  /** Paths that were pushed from this directory, but whose push was never recorded in the sync base. */
  recovered: string[];
  /** Files that have the stored content, but another time. Their stamps are recorded once that time is stored. */
  touched: Set<string>;
}

const WRITE_BITS = 0o222;

export function mountedForm(content: Content, writable: boolean): Content {
  return writable || content.type === 'symlink' ? content : { ...content, mode: content.mode & ~WRITE_BITS };
}

/** Reads the state of the Computer and of the store. Undefined if the Computer has more than `entriesMax` there. */
export async function survey(sides: Sides, wanted: string[], entriesMax?: number): Promise<Survey | undefined> {
  const { journal, syncBase, writable } = sides;
  const listing = await scan(sides, wanted, entriesMax);
  if (!listing) return undefined;
  const { known, ...reading } = await read(sides, listing);
  const { computer, stamps, times } = reading;
  const { catalogue } = journal;
  const agreed = new Map([...known].map(([path, { content }]) => [path, content]));
  const touched = new Set<string>();
  const corrections: Parameters<SyncBase['record']>[0] = [];
  for (const [path, stamp] of stamps) {
    const [content, version, time] = [computer.get(path), catalogue.at(path), times.get(path)];
    if (writable && time !== undefined && version && sameContent(version.content, content) && time !== timeOf(version))
      touched.add(path);
    else if (stamp !== null && sameContent(agreed.get(path), content)) corrections.push({ path, content, stamp });
  }

  const has = (path: string) => computer.has(path) || catalogue.at(path) !== undefined;
  const versions = new Map<string, Version>();
  const store = new Map<string, Content>();
  const recovered: string[] = [];
  for (const path of new Set([...storedWithin(catalogue, reading.scopes), ...agreed.keys()])) {
    const version = catalogue.current.get(path);
    if (!version) continue;
    const { content, origin } = version;
    if (content) versions.set(path, version);
    if (content) store.set(path, mountedForm(content, writable));
    // The guest lists no transient file. So if one is stored, it looks deleted on the Computer, and is never restored.
    if (writable && content?.type === 'file' && !computer.has(path) && isTransient(path, has))
      agreed.set(path, content);
    if (!writable || origin !== syncBase.marker || sameContent(agreed.get(path), content)) continue;
    // The store's version was pushed from this same directory, so it belongs in the sync base.
    if (content) agreed.set(path, content);
    else agreed.delete(path);
    corrections.push({ path, content });
    recovered.push(path);
  }
  syncBase.record(corrections);
  return { ...reading, agreed, store, versions, recovered, touched };
}

/** The time that a restored file gets. */
function timeOf({ modifiedAtMs, writtenAt }: Version): number {
  return modifiedAtMs ?? Date.parse(writtenAt);
}

function storedWithin(catalogue: Catalogue, scopes: string[]): string[] {
  return scopes.flatMap((scope) => [...ancestorsOf(scope), scope, ...catalogue.below(scope)]);
}

/** As in git, a tracked path stays in sync even if an ignore rule matches it. Such paths need a second scan. */
async function scan(
  { root, journal, syncBase }: Sides,
  wanted: string[],
  entriesMax?: number,
): Promise<Listing | undefined> {
  const first = await root.scan(wanted, [], entriesMax);
  const ignored = first?.obstacles.filter(({ reason }) => reason === 'ignored').map(({ path }) => path) ?? [];
  const tracked = ignored.filter((path) => journal.catalogue.at(path) || syncBase.at(path));
  if (tracked.length === 0) return first;
  return root.scan(
    wanted,
    [...new Set([...storedWithin(journal.catalogue, tracked), ...syncBase.load(tracked).keys()])].filter(Boolean),
  );
}
