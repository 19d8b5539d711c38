/** Sums up a folder's history as bursts of changes, so that a user can find the time to go back to. */
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import type { Burst } from '../../protocol/methods/workspace.js';
import { parentOf } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Version } from '../stored/facts.js';
import { keptWithin } from './kept-paths.js';
import { justBefore } from './past.js';

/** One command's changes are stored in several entries. A longer pause between two entries ends a burst. */
const PAUSE_MS_MAX = 2 * SECOND_MS;

/** Without this limit, a file that changes all the time would join everything into one burst. */
const BURST_MS_MAX = MINUTE_MS;

const PATHS_LISTED_MAX = 3;

/** The versions that were written at one time. */
interface Entry {
  timeMs: number;
  /** Entries of different kinds are never joined. So the time before a deletion is not hidden by a write before it. */
  kind: string;
  versions: Version[];
}

/** The newest bursts come first. */
export function recentChanges(
  catalogue: Catalogue,
  { path, removals, until, limit }: { path?: string; removals: boolean; until?: string; limit: number },
): Burst[] {
  const untilMs = until === undefined ? Infinity : Date.parse(until);
  const versions = keptWithin(catalogue, path)
    .flatMap((kept) => catalogue.histories.get(kept) ?? [])
    .filter(({ conflict, content }) => !conflict && !(removals && content));
  const bursts: { first: Entry; last: Entry; versions: Version[][] }[] = [];
  for (const entry of entriesOf(versions).filter(({ timeMs }) => timeMs <= untilMs)) {
    const burst = bursts.at(-1);
    if (burst && continues(entry, burst)) {
      burst.first = entry;
      burst.versions.push(entry.versions);
    } else if (bursts.length === limit) break;
    else bursts.push({ first: entry, last: entry, versions: [entry.versions] });
  }
  return bursts.flatMap((burst) => summaryOf(burst.versions.reverse().flat()) ?? []);
}

function continues({ kind, timeMs }: Entry, { first, last }: { first: Entry; last: Entry }): boolean {
  return kind === first.kind && first.timeMs - timeMs <= PAUSE_MS_MAX && last.timeMs - timeMs <= BURST_MS_MAX;
}

/** Newest first. */
function entriesOf(versions: Version[]): Entry[] {
  const byTime = new Map<string, Version[]>();
  for (const version of versions) {
    const others = byTime.get(version.writtenAt);
    if (others) others.push(version);
    else byTime.set(version.writtenAt, [version]);
  }
  return [...byTime]
    .map(([writtenAt, written]) => ({
      timeMs: Date.parse(writtenAt),
      kind: JSON.stringify([
        written[0]?.writer,
        written.some(({ content }) => content),
        written.some(({ content }) => !content),
      ]),
      versions: written,
    }))
    .sort((a, b) => b.timeMs - a.timeMs);
}

/** Takes a burst's versions, oldest first. A directory is not counted if something directly inside it changed. */
function summaryOf(versions: Version[]): Burst | undefined {
  const [first, last] = [versions[0], versions.at(-1)];
  if (!first || !last) return undefined;
  const outcomes = new Map(versions.map(({ path, content }) => [path, content]));
  const parents = new Set([...outcomes.keys()].map(parentOf));
  const counted = [...outcomes].filter(
    ([path, content]) => !parents.has(path) || (content && content.type !== 'directory'),
  );
  const written = counted.filter(([, content]) => content).length;
  return {
    before: justBefore(first),
    after: last.writtenAt,
    written,
    removed: counted.length - written,
    paths: counted.slice(0, PATHS_LISTED_MAX).map(([path]) => path),
    writer: last.writer,
  };
}
