import type { Expired } from '../../protocol/methods/workspace.js';
import { parentOf } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import type { Version } from '../stored/facts.js';
import { Decline } from './answers.js';

/** How many expired paths a refusal names. */
const PATHS_NAMED_MAX = 5;

/** What was at a path: a version with content, nothing, or something that can no longer be told. */
export type Found = Version | undefined | 'expired';

/** A root as it was at one time. It is valid only until the catalogue changes. */
export class Past {
  readonly #catalogue: Catalogue;
  readonly #atMs: number;
  readonly #directories = new Map([['', true]]);

  constructor(catalogue: Catalogue, at: string) {
    requirePast(catalogue, at);
    this.#catalogue = catalogue;
    this.#atMs = Date.parse(at);
  }

  at(path: string): Found {
    if (!this.#mayBeDirectory(parentOf(path))) return undefined;
    const { histories, gaps } = this.#catalogue;
    let found: Version | undefined;
    for (const version of histories.get(path) ?? []) {
      if (version.conflict) continue;
      if (Date.parse(version.writtenAt) > this.#atMs) break;
      found = version;
    }
    if (found) return found.content && found;
    return gaps.covers(path, this.#atMs) || gaps.coversUnnamed(this.#atMs) ? 'expired' : undefined;
  }

  /** Declines unless something is known to have been at the path. */
  require(path: string): Version {
    const found = this.at(path);
    if (found === 'expired') throw new Decline('expired', describe({ count: 1, paths: [path], unnamed: false }));
    if (!found) throw new Decline('not-found', `Nothing was stored at ${JSON.stringify(path)} at that time.`);
    return found;
  }

  /** What is missing from a directory, given the paths in it that were found expired. Undefined if nothing is. */
  expiredIn(directory: string, paths: string[]): Expired | undefined {
    const unnamed = this.#catalogue.gaps.coversUnnamed(this.#atMs) && this.#mayBeDirectory(directory);
    return unnamed || paths.length > 0 ? { count: paths.length, paths, unnamed } : undefined;
  }

  #mayBeDirectory(path: string): boolean {
    let may = this.#directories.get(path);
    if (may === undefined) {
      const found = this.at(path);
      may = found === 'expired' || found?.content?.type === 'directory';
      this.#directories.set(path, may);
    }
    return may;
  }
}

/** Declines a time at which the root had no state: one in the future, or before anything was stored. */
export function requirePast({ earliestMs, latestMs }: Catalogue, at: string): void {
  const nowMs = Math.max(Date.now(), latestMs);
  if (Date.parse(at) > nowMs) throw new Decline('refused', `${at} is in the future. It is now ${isoOf(nowMs)}.`);
  if (earliestMs === Infinity) throw new Decline('not-found', 'Nothing has been stored in this root.');
  if (Date.parse(at) < earliestMs)
    throw new Decline('not-found', `This root did not exist at ${at}. It was first stored at ${isoOf(earliestMs)}.`);
}

/** Declines an answer with parts missing, unless the caller has asked for one. */
export function requireWhole(expired: Expired | undefined, partial: boolean): void {
  if (expired && !partial) throw new Decline('expired', `${describe(expired)} Use \`partial\` for the rest.`);
}

function describe({ count, paths }: Expired): string {
  if (count === 0) return 'Files from that time may have expired.';
  const named = paths.slice(0, PATHS_NAMED_MAX).map((path) => JSON.stringify(path));
  const more = count > named.length ? ` and ${count - named.length} more` : '';
  return `The history of ${named.join(', ')}${more} has expired for that time.`;
}

export function isoOf(timeMs: number): string {
  return new Date(timeMs).toISOString();
}

/** The time that names the state just before this version was written. */
export function justBefore({ writtenAt }: Pick<Version, 'writtenAt'>): string {
  return isoOf(Date.parse(writtenAt) - 1);
}
