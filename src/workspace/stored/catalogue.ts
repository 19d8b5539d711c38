import { isDeepStrictEqual } from 'node:util';
import type { Reference } from '../../content/reach.js';
import { parentOf } from '../../wire/files.js';
import { entryOf, type Fact, type Page, type Version } from './facts.js';
import { Gaps, gapsBehind } from './gaps.js';
import { Histories } from './histories.js';

/**
 * A large root's memory is mostly versions. An object literal takes less than an object that was built field by field, and
 * the versions of one entry can share the values that they repeat.
 */
function compacted(version: Version, previous: Version | undefined): Version {
  const { is, path, generationId, content, modifiedAtMs, conflict } = version;
  const isAlike =
    version.writtenAt === previous?.writtenAt &&
    version.origin === previous.origin &&
    isDeepStrictEqual(version.writer, previous.writer);
  const { writtenAt, origin, writer } = isAlike ? previous : version;
  const small = content &&
    !content.chunks && { type: content.type, hash: content.hash, size: content.size, mode: content.mode };
  return { is, path, generationId, content: small || content, writtenAt, modifiedAtMs, writer, origin, conflict };
}

/** The state of one root, built in memory by applying the pages of its journal in order. */
export class Catalogue {
  /** The highest owner epoch of any page. */
  epoch = 0;
  /** The generation id of the last version that was written, even if that version has since expired. */
  newest?: string;
  /** The number of paths that exist. */
  entries = 0;
  /** The number of files and symbolic links that exist. */
  files = 0;
  /** The total size of those files and links, plus the size of the open conflicts. */
  bytes = 0;
  /** The times of the root's first and last changes, even if their versions have since expired. */
  earliestMs = Infinity;
  latestMs = 0;
  readonly gaps = new Gaps();
  /** By id, in the order of writing. */
  readonly #versions = new Map<string, Version>();
  readonly #history = new Histories();
  readonly #current = new Map<string, Version>();
  /** The paths that exist, by their directory. */
  readonly #children = new Map<string, Set<string>>();
  readonly #open = new Map<string, Version>();
  readonly #resolvedAt = new Map<string, string>();
  #horizon = 0;
  #sorted?: string[];
  #sortedKept?: string[];

  get versions(): ReadonlyMap<string, Version> {
    return this.#versions;
  }

  get histories(): Omit<Histories, 'add' | 'remove'> {
    return this.#history;
  }

  /** The newest version of each path, tombstones included. */
  get current(): ReadonlyMap<string, Version> {
    return this.#current;
  }

  /** The highest number of any entry that has had a version expire. */
  get horizon(): number {
    return this.#horizon;
  }

  get openConflicts(): ReadonlyMap<string, Version> {
    return this.#open;
  }

  /** The paths that exist. */
  get sortedPaths(): readonly string[] {
    this.#sorted ??= [...this.below('')].sort();
    return this.#sorted;
  }

  /** The paths that have a history, deleted ones too. */
  get sortedKeptPaths(): readonly string[] {
    this.#sortedKept ??= [...this.#history.keys()].sort();
    return this.#sortedKept;
  }

  /** The current version, unless that is a tombstone. */
  at(path: string): Version | undefined {
    const version = this.#current.get(path);
    return version?.content && version;
  }

  childrenOf(directory: string): Iterable<string> {
    return this.#children.get(directory) ?? [];
  }

  /** Parents come before their children. */
  *below(directory: string): Generator<string> {
    for (const child of this.childrenOf(directory)) {
      yield child;
      if (this.#children.has(child)) yield* this.below(child);
    }
  }

  resolvedAt(generationId: string): string | undefined {
    return this.#resolvedAt.get(generationId);
  }

  /** Whether this version was ever written to this journal. False for a copy of the journal from before that write. */
  hasSeen(generationId: string): boolean {
    return this.#versions.has(generationId) || entryOf(generationId) <= this.#horizon;
  }

  includes(facts: Fact[]): boolean {
    const version = facts.find((fact) => fact.is === 'version');
    return version !== undefined && this.#versions.has(version.generationId);
  }

  *references(): Generator<Reference> {
    for (const { content } of this.#versions.values()) if (content) yield content;
  }

  apply({ epoch, facts }: Page): void {
    this.epoch = Math.max(this.epoch, epoch);
    this.#noteGaps(facts);
    for (const fact of facts) {
      if (fact.is === 'version') this.#add(compacted(fact, this.#versions.get(this.newest ?? '')));
      else if (fact.is === 'resolved') this.#resolve(fact.generationId, fact.at);
      else if (fact.is === 'touched') this.#touch(fact.generationId, fact.modifiedAtMs);
      else if (fact.is === 'expired') this.#expire(fact.generationId);
      else this.#horizon = fact.entry;
    }
  }

  /** The whole catalogue as a single page. */
  snapshot(): Page {
    const facts: Fact[] = [
      { is: 'horizon', entry: this.#horizon, gaps: this.gaps.all },
      ...this.#versions.values(),
      ...[...this.#resolvedAt].map(([generationId, at]) => ({ is: 'resolved' as const, generationId, at })),
    ];
    return { epoch: this.epoch, facts };
  }

  #noteGaps(facts: Fact[]): void {
    const expiring = new Set(facts.flatMap((fact) => (fact.is === 'expired' ? fact.generationId : [])));
    for (const path of new Set([...expiring].flatMap((id) => this.#versions.get(id)?.path ?? [])))
      this.gaps.noteExpiry(this.#history.get(path) ?? [], expiring);
    const horizon = facts.find((fact) => fact.is === 'horizon');
    if (!horizon) return;
    const versions = facts.filter((fact) => fact.is === 'version');
    for (const gap of horizon.gaps ?? gapsBehind(horizon.entry, versions)) {
      this.gaps.add(gap);
      this.#noteTimes(gap.fromMs, gap.untilMs);
    }
  }

  #noteTimes(fromMs: number, untilMs = fromMs): void {
    this.earliestMs = Math.min(this.earliestMs, fromMs);
    this.latestMs = Math.max(this.latestMs, untilMs);
  }

  #add(version: Version): void {
    const { path, generationId, content } = version;
    this.newest = generationId;
    this.#noteTimes(Date.parse(version.writtenAt));
    this.#versions.set(generationId, version);
    if (!this.#history.has(path)) this.#sortedKept = undefined;
    this.#history.add(version);
    this.bytes += content?.size ?? 0;
    if (version.conflict) return void this.#open.set(generationId, version);

    const old = this.#current.get(path)?.content;
    this.#current.set(path, version);
    this.bytes -= old?.size ?? 0;
    if (old && old.type !== 'directory') this.files--;
    if (content && content.type !== 'directory') this.files++;
    if (Boolean(old) === Boolean(content)) return;
    this.#sorted = undefined;
    this.entries += content ? 1 : -1;
    const parent = parentOf(path);
    const siblings = this.#children.get(parent) ?? new Set();
    if (content) this.#children.set(parent, siblings.add(path));
    else if (siblings.delete(path) && siblings.size === 0) this.#children.delete(parent);
  }

  #touch(generationId: string, modifiedAtMs: number): void {
    const version = this.#versions.get(generationId);
    if (version) version.modifiedAtMs = modifiedAtMs;
  }

  #resolve(generationId: string, at: string): void {
    const version = this.#open.get(generationId);
    if (!version) return;
    this.#open.delete(generationId);
    this.#resolvedAt.set(generationId, at);
    this.bytes -= version.content?.size ?? 0;
  }

  /** An existing file or an open conflict never expires, so the counts need no update. */
  #expire(generationId: string): void {
    const version = this.#versions.get(generationId);
    if (!version) return;
    this.#horizon = Math.max(this.#horizon, entryOf(generationId));
    this.#versions.delete(generationId);
    this.#resolvedAt.delete(generationId);
    this.#history.remove(version);
    this.#sortedKept = undefined;
    if (this.#current.get(version.path) === version) this.#current.delete(version.path);
  }
}
