/** Store format 1, which kept files in the clear. No code outside this folder knows it. */
import * as z from 'zod';
import { damaged } from '../stores/object-store.js';
import { hashOf } from '../wire/files.js';
import { fact } from '../workspace/stored/facts.js';

/** The bytes with this hash are `size` bytes at `offset` in a blob. */
const place = z.object({ is: z.literal('place'), hash: z.string(), size: z.int(), blob: z.string(), offset: z.int() });
export type Place = z.infer<typeof place>;

const header = z.object({ epoch: z.int(), sha256: z.string() });
const oldFact = z.discriminatedUnion('is', [place, ...fact.options]);

/** A journal's entry or snapshot, or an index of the checkpoints. */
export interface OldPage {
  epoch: number;
  facts: z.infer<typeof oldFact>[];
}

const NEWLINE = 10;

/** The first line has the hash of the rest, and each other line is one fact. */
export function decodeOldPage(key: string, bytes: Buffer): OldPage {
  try {
    let start = bytes.indexOf(NEWLINE) + 1;
    const { epoch, sha256 } = header.parse(JSON.parse(bytes.toString('utf8', 0, start)));
    if (hashOf(bytes.subarray(start)) !== sha256) throw new Error('It does not match its hash.');
    const facts: OldPage['facts'] = [];
    for (let end = bytes.indexOf(NEWLINE, start); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
      facts.push(oldFact.parse(JSON.parse(bytes.toString('utf8', start, end))));
      start = end + 1;
    }
    return { epoch, facts };
  } catch (cause) {
    throw damaged(key, cause);
  }
}

export function emptyOldPage(epoch: number): Buffer {
  return Buffer.from(`${JSON.stringify({ epoch, sha256: hashOf(new Uint8Array()) })}\n`);
}

const OF_ROOT =
  /^(users\/\w+\/(?:forks\/[^/]+\/)?)(?:roots\/([^/]+)\.json|journals\/([^/]+)\/(?:entries|snapshots)\/\d+\.jsonl)$/;
const OF_USER = /^users\/\w+\/(blobs|checkpoints\/(records|indexes|blobs))\//;

/** A root's key, and the prefix of the User or the fork that has it. */
export interface RootName {
  space: string;
  key: string;
}

/** The root whose record or journal this object belongs to. */
export function rootOf(objectKey: string): RootName | undefined {
  const [, space, ofRecord, ofJournal] = OF_ROOT.exec(objectKey) ?? [];
  const key = ofRecord ?? ofJournal;
  return space && key ? { space, key } : undefined;
}

/** False for claims, marks and logins, which are the same in both formats. */
export function isOld(objectKey: string): boolean {
  return OF_ROOT.test(objectKey) || OF_USER.test(objectKey);
}
