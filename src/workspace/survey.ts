import { FILE_BATCH_MAX } from '../wire/calls.js';
import { ancestorsOf, type Content, isWithin, type Obstacle, sameContent } from '../wire/files.js';
import type { Agreement } from './agreement.js';
import type { Journal, Version } from './journal.js';
import type { LiveRoot } from './live-root.js';

/** The three states of some subtrees of a root. */
export interface Survey {
  agreed: Map<string, Content>;
  computer: Map<string, Content>;
  store: Map<string, Content>;
  stamps: Map<string, string | null>;
  /** What a push must find unchanged. */
  versions: Map<string, Version>;
  obstacles: Obstacle[];
  /** Pushes from this directory that reached the store without being recorded as agreed. */
  recovered: number;
}

export function* inBatches<T>(items: T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += FILE_BATCH_MAX) yield items.slice(start, start + FILE_BATCH_MAX);
}

/** Looks at both sides. Only files whose stamp has changed are read. */
export async function survey(
  root: LiveRoot,
  journal: Journal,
  agreement: Agreement,
  wanted: string[],
): Promise<Survey> {
  const { scopes, entries, obstacles } = await root.scan(wanted);
  const known = agreement.load(scopes);
  const agreed = new Map([...known].map(([path, { content }]) => [path, content]));
  const computer = new Map<string, Content>();
  const stamps = new Map<string, string | null>();
  const corrections: Parameters<Agreement['record']>[0] = [];

  const doubtful: string[] = [];
  for (const { path, stamp } of entries) {
    const file = known.get(path);
    if (stamp !== null && file?.stamp === stamp) computer.set(path, file.content);
    else doubtful.push(path);
  }
  for (const batch of inBatches(doubtful)) {
    const described = await root.describe(batch);
    obstacles.push(...described.obstacles);
    for (const { path, stamp, content } of described.entries) {
      computer.set(path, content);
      stamps.set(path, stamp);
      if (stamp !== null && sameContent(agreed.get(path), content)) corrections.push({ path, content, stamp });
    }
  }

  const tops = new Set(scopes);
  const above = new Set(scopes.flatMap(ancestorsOf));
  const versions = new Map([...journal.current].filter(([path]) => above.has(path) || isWithin(path, tops)));
  const store = new Map<string, Content>();
  let recovered = 0;
  for (const [path, { content, origin }] of versions) {
    if (content) store.set(path, content);
    if (origin !== agreement.marker || sameContent(agreed.get(path), content)) continue;
    // The store's version came from this very directory, so both sides did once have it.
    if (content) agreed.set(path, content);
    else agreed.delete(path);
    corrections.push({ path, content });
    recovered++;
  }
  agreement.record(corrections);
  return { agreed, computer, store, stamps, versions, obstacles, recovered };
}
