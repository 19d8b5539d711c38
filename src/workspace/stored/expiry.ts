import { sizeOfAll } from '../../wire/chunks.js';
import type { Catalogue } from './catalogue.js';
import type { Version } from './facts.js';

/** An old version expires once it exceeds any of these limits. An existing file and an open conflict never expire. */
export interface Retention {
  /** How long a version is kept after it was replaced, deleted or resolved. */
  historyMs: number;
  /** How many old versions are kept for each path. */
  versionsMax: number;
  /** The total size of a User's old versions. The oldest expire first. */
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

/** The versions that are due to expire. */
export function expiring(
  catalogues: Catalogue[],
  { historyMs, versionsMax, bytesMax }: Retention,
  now: number,
): Set<Version> {
  const due = new Set<Version>();
  let bytes = 0;
  const newestFirst = catalogues
    .flatMap((catalogue) => [...oldVersionsOf(catalogue)])
    .sort((a, b) => b.since - a.since);
  for (const { version, since, rank } of newestFirst) {
    const isOverdue = now - since >= historyMs || rank >= versionsMax;
    if (!isOverdue) bytes += version.content?.size ?? 0;
    if (isOverdue || bytes > bytesMax) due.add(version);
  }
  return due;
}

/** The total size of the old versions. They may share bytes, so their expiry frees at most this much. */
export function oldBytesIn(catalogues: Catalogue[]): number {
  return sizeOfAll(
    catalogues.flatMap((one) => [...oldVersionsOf(one)].flatMap(({ version }) => version.content ?? [])),
  );
}
