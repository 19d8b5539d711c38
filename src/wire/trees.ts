/** A Computer's files as a Merkle tree, in which an unchanged file or directory keeps its hash. */
import * as z from 'zod';
import { MiB } from '../base/units.js';
import { storedContent } from './chunks.js';
import { HOME, WORKSPACE } from './guest.js';

/** A directory whose listing is larger cannot be checkpointed. That takes some 400,000 entries. */
export const LISTING_BYTES_MAX = 64 * MiB;

/** The top listing has one entry for each of these. */
export const TOPS = { home: HOME, workspace: WORKSPACE };

/** A directory's content is its listing, and it has no `modifiedAtMs`. */
export const treeEntry = storedContent.extend({
  name: z
    .string()
    .max(1024)
    .regex(/^(?!\.\.?$)[^/\0]+$/),
  modifiedAtMs: z.int().optional(),
});
export type TreeEntry = z.infer<typeof treeEntry>;

const listing = z
  .array(treeEntry)
  .refine((entries) => entries.every(({ name }, index) => (entries[index - 1]?.name ?? '') < name));

export function encodeListing(entries: TreeEntry[]): Buffer {
  return Buffer.from(JSON.stringify(entries));
}

export function decodeListing(bytes: Uint8Array): TreeEntry[] {
  return listing.parse(JSON.parse(Buffer.from(bytes).toString()));
}
