import { entryOf, type Gap, type Version } from './facts.js';

/** The key of the gap that stands for every path of which no version is left. */
const UNNAMED = '';

/**
 * The times for which a root's history is missing, because versions have expired. Without them, a file whose old
 * versions have expired would look like a file that did not exist yet.
 *
 * A path's versions expire oldest first, so one span for each path is enough. Once a path has no version left, its span
 * is merged into a single span for the root. So the gaps never outnumber the paths, and keep no deleted file's name.
 */
export class Gaps {
  readonly #byPath = new Map<string, Gap>();

  get all(): Gap[] {
    return [...this.#byPath.values()];
  }

  /** Whether a version of this path that has expired may have been current at that time. */
  covers(path: string, atMs: number): boolean {
    const gap = this.#byPath.get(path);
    return gap !== undefined && gap.fromMs <= atMs && atMs < gap.untilMs;
  }

  /** Whether paths may have existed at that time of which not even the name is left. */
  coversUnnamed(atMs: number): boolean {
    return this.covers(UNNAMED, atMs);
  }

  add({ path, fromMs, untilMs }: Gap): void {
    const old = this.#byPath.get(path) ?? { fromMs, untilMs };
    this.#byPath.set(path, { path, fromMs: Math.min(old.fromMs, fromMs), untilMs: Math.max(old.untilMs, untilMs) });
  }

  /** Takes one path's history, before the versions with the ids `expiring` are removed from it. */
  noteExpiry(history: readonly Version[], expiring: ReadonlySet<string>): void {
    const chain = history.filter(({ conflict }) => !conflict);
    for (const [index, { path, generationId, content, writtenAt }] of chain.entries()) {
      const untilMs = Date.parse(chain[index + 1]?.writtenAt ?? writtenAt);
      if (content && expiring.has(generationId)) this.add({ path, fromMs: Date.parse(writtenAt), untilMs });
    }
    const gap = chain[0] && this.#byPath.get(chain[0].path);
    if (!gap || chain.some(({ generationId }) => !expiring.has(generationId))) return;
    this.#byPath.delete(gap.path);
    this.add({ ...gap, path: UNNAMED });
  }
}

/**
 * The gap of a snapshot that has only a horizon, and so does not say which paths lost versions. Each of those versions
 * was replaced by a version in the snapshot, or by one that was written no later than the entry `horizon`.
 */
export function gapsBehind(horizon: number, versions: Version[]): Gap[] {
  if (horizon === 0) return [];
  const isBounded = versions.some(({ generationId }) => entryOf(generationId) >= horizon);
  const latestMs = versions.reduce((latest, { writtenAt }) => Math.max(latest, Date.parse(writtenAt)), 0);
  return [{ path: UNNAMED, fromMs: 0, untilMs: isBounded ? latestMs : Math.max(latestMs, Date.now()) }];
}
