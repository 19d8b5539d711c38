/**
 * The format of a journal's entries and snapshots. Each is a page: a JSON header line with the hash of the rest, and
 * then one fact on each line.
 */
import * as z from 'zod';
import { type Place, place } from '../../content/place.js';
import { writer } from '../../protocol/roots.js';
import { damaged, type ObjectStore, readWhole } from '../../stores/object-store.js';
import { content, hashOf } from '../../wire/files.js';

const version = z.object({
  is: z.literal('version'),
  path: z.string(),
  /** `ENTRY-RANDOM-INDEX`: the number of the journal entry, a random part, and the version's index in that entry. */
  generationId: z.string(),
  /** Absent in a tombstone. */
  content: content.optional(),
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

const fact = z.discriminatedUnion('is', [
  version,
  place,
  z.object({ is: z.literal('resolved'), generationId: z.string(), at: z.string() }),
  /** Gives a version a new time. Its bytes are the same, so it is still the same version. */
  z.object({ is: z.literal('touched'), generationId: z.string(), modifiedAtMs: z.number() }),
  z.object({ is: z.literal('expired'), generationId: z.string() }),
  /** Only in a snapshot: the highest number of any entry that has had a version expire. */
  z.object({ is: z.literal('horizon'), entry: z.int(), gaps: z.array(gap).optional() }),
]);
export type Fact = z.infer<typeof fact>;

export interface Page {
  /** The epoch of the owner that wrote the page. */
  epoch: number;
  facts: Fact[];
}

const header = z.object({ epoch: z.int(), sha256: z.string() });

const NEWLINE = 10;

/** Larger than the number of paths that a root may hold, so no entry reaches it. */
const VERSIONS_PER_ENTRY_MAX = 2 ** 21;

export function encodePage({ epoch, facts }: Page): Uint8Array {
  const body = Buffer.concat(facts.map((one) => Buffer.from(`${JSON.stringify(one)}\n`)));
  return Buffer.concat([Buffer.from(`${JSON.stringify({ epoch, sha256: hashOf(body) })}\n`), body]);
}

export function decodePage(key: string, bytes: Buffer): Page {
  try {
    let start = bytes.indexOf(NEWLINE) + 1;
    const { epoch, sha256 } = header.parse(JSON.parse(bytes.toString('utf8', 0, start)));
    if (hashOf(bytes.subarray(start)) !== sha256) throw new Error('It does not match its hash.');
    const facts: Fact[] = [];
    for (let end = bytes.indexOf(NEWLINE, start); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      facts.push(fact.parse(JSON.parse(bytes.toString('utf8', start, end))));
      start = end + 1;
    }
    return { epoch, facts };
  } catch (cause) {
    throw damaged(key, cause);
  }
}

/** The places in a page. None if there is no such page. */
export async function readPlaces(store: ObjectStore, key: string): Promise<Place[]> {
  const body = await readWhole(store, key);
  return body ? decodePage(key, body).facts.filter((one) => one.is === 'place') : [];
}

export function entryOf(generationId: string): number {
  return Number.parseInt(generationId, 10);
}

/** A number that sorts versions in the order of writing. NaN if the argument is not a generation id. */
export function orderOf(generationId: string): number {
  const [entry, , index] = generationId.split('-').map(Number);
  return Number(entry) * VERSIONS_PER_ENTRY_MAX + Number(index);
}
