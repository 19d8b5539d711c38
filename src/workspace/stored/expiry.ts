import { Reach } from '../../content/reach.js';
import type { ContentReader } from '../../content/reader.js';
import type { Catalogue } from './catalogue.js';
import type { Version } from './facts.js';

/** An old version expires once it exceeds any of these limits. An existing file and an open conflict never expire. */
export interface Retention {
  /** How long a version is kept after it was replaced, deleted or resolved. */
  historyMs: number;
  /** How many old versions are kept for each path. */
  versionsMax: number;
  /** How much a User's old versions may hold together. The oldest expire first. */
  bytesMax: number;
}

interface Old {
  version: Version;
  since: number;
  /** How many old versions of its path are newer. A current tombstone and a resolved conflict are not ranked. */
  rank: number;
}

function* oldVersionsOf(catalogue: Catalogue): Generator<Old> {
  for (const history of catalogue.histories.values()) {
    let successor: Version | undefined;
    let rank = 0;
    let newestSince = Infinity;
    for (const version of history.toReversed()) {
      if (version.conflict) {
        const at = catalogue.resolvedAt(version.generationId);
        if (at) yield { version, since: Date.parse(at), rank: -1 };
        continue;
      }
      // If a version outlived the tombstone after it, the deleted file would return. So a version never counts as
      // younger than its successor, even if the clock has gone back.
      newestSince = Math.min(newestSince, Date.parse((successor ?? version).writtenAt));
      if (successor) yield { version, since: newestSince, rank: rank++ };
      else if (!version.content) yield { version, since: newestSince, rank: -1 };
      else newestSince = Infinity;
      successor = version;
    }
  }
}

function newestFirst(catalogues: Catalogue[]): Old[] {
  return catalogues.flatMap((catalogue) => [...oldVersionsOf(catalogue)]).sort((a, b) => b.since - a.since);
}

function fullSizes(catalogues: Catalogue[]): Map<Version, number> {
  return new Map(newestFirst(catalogues).map(({ version }) => [version, version.content?.size ?? 0]));
}

/** What each old version holds. A version in several chunks does not count those that a newer version has too. */
export async function measureOld(catalogues: Catalogue[], reader: ContentReader): Promise<Map<Version, number>> {
  const sizes = fullSizes(catalogues);
  const cut = [...sizes.keys()].filter(({ content }) => content?.chunks);
  if (cut.length === 0) return sizes;
  const reach = new Reach(reader);
  const versions = catalogues.flatMap((catalogue) => [...catalogue.versions.values()]);
  await reach.add(versions.flatMap((one) => (one.content?.chunks && !sizes.has(one) ? one.content : [])));
  for (const version of cut) {
    const before = reach.listedBytes;
    await reach.add(version.content ? [version.content] : []);
    sizes.set(version, reach.listedBytes - before);
  }
  return sizes;
}

/** The versions that are due to expire. One that has become old since `sizes` was measured counts for nothing yet. */
export function expiring(
  catalogues: Catalogue[],
  { historyMs, versionsMax, bytesMax }: Retention,
  now: number,
  sizes = fullSizes(catalogues),
): Set<Version> {
  const due = new Set<Version>();
  let bytes = 0;
  for (const { version, since, rank } of newestFirst(catalogues)) {
    const isOverdue = now - since >= historyMs || rank >= versionsMax;
    if (!isOverdue) bytes += sizes.get(version) ?? 0;
    if (isOverdue || bytes > bytesMax) due.add(version);
  }
  return due;
}
