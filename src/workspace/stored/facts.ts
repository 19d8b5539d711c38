/** What a root's journal says. */
import * as z from 'zod';
import type { Page as PageOf } from '../../content/pages.js';
import { writer } from '../../protocol/roots.js';
import { storedContent } from '../../wire/chunks.js';

const version = z.object({
  is: z.literal('version'),
  path: z.string(),
  /** `ENTRY-RANDOM-INDEX`: the number of the journal entry, a random part, and the version's index in that entry. */
  generationId: z.string(),
  /** Absent in a tombstone. */
  content: storedContent.optional(),
  writtenAt: z.string(),
  /** The file's time on the Computer, to the microsecond. Without it, a restored file gets `writtenAt`. */
  modifiedAtMs: z.number().optional(),
  writer,
  /** The marker of the Computer's directory that this version was pushed from. See `SyncBase`. */
  origin: z.string().optional(),
  /** The losing side of a conflict: kept, but never current. */
  conflict: z.literal(true).optional(),
});
export type Version = z.infer<typeof version>;

/** A span of time in which the path may have had a version that has expired. See `Gaps`. */
const gap = z.object({ path: z.string(), fromMs: z.number(), untilMs: z.number() });
export type Gap = z.infer<typeof gap>;

export const fact = z.discriminatedUnion('is', [
  version,
  z.object({ is: z.literal('resolved'), generationId: z.string(), at: z.string() }),
  /** Gives a version a new time. Its bytes are the same, so it is still the same version. */
  z.object({ is: z.literal('touched'), generationId: z.string(), modifiedAtMs: z.number() }),
  z.object({ is: z.literal('expired'), generationId: z.string() }),
  /** Only in a snapshot: the highest number of any entry that has had a version expire. */
  z.object({ is: z.literal('horizon'), entry: z.int(), gaps: z.array(gap).optional() }),
]);
export type Fact = z.infer<typeof fact>;

export type Page = PageOf<Fact>;

/** Larger than the number of paths that a root may hold, so no entry reaches it. */
const VERSIONS_PER_ENTRY_MAX = 2 ** 21;

export function entryOf(generationId: string): number {
  return Number.parseInt(generationId, 10);
}

/** A number that sorts versions in the order of writing. NaN if the argument is not a generation id. */
export function orderOf(generationId: string): number {
  const [entry, , index] = generationId.split('-').map(Number);
  return Number(entry) * VERSIONS_PER_ENTRY_MAX + Number(index);
}
