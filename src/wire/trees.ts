/** A Computer's files as a Merkle tree, in which an unchanged file or directory keeps its hash. */
import * as z from 'zod';
import { MiB } from '../base/units.js';
import { storedContent } from './chunks.js';
import { HOME, OWN_DIRECTORY, WORKSPACE } from './guest.js';

/** A directory whose listing is larger cannot be checkpointed. That takes some 400,000 entries. */
export const LISTING_BYTES_MAX = 64 * MiB;

/** The top listing has one entry for each of these. */
export const TOPS = { home: HOME, workspace: WORKSPACE };

/** A directory's content is its listing. */
export const treeEntry = storedContent.extend({
  name: z
    .string()
    .max(1024)
    .regex(/^(?!\.\.?$)[^/\0]+$/),
  /** To the microsecond. */
  modifiedAtMs: z.number().optional(),
  /** Marks a durable root, or a directory in one, that is listed only for the unsynced paths below it. */
  isPartial: z.boolean().optional(),
});
export type TreeEntry = z.infer<typeof treeEntry>;

/** Where a root's unsynced paths wait until the sync has restored the root. */
export const GRAFTS = `${HOME}/${OWN_DIRECTORY}/grafts`;

/**
 * Moves `from` to `to`, in the root at `mount`, if `to` is free or holds the bytes with the hash `replaces`.
 * Without `from`, it removes `to`. With `replacesUpToMs`, it replaces a directory that has no file newer than that.
 */
export const graft = z.object({
  mount: z.string(),
  from: z.string().optional(),
  to: z.string(),
  replaces: z.string().optional(),
  replacesUpToMs: z.number().optional(),
});
export type Graft = z.infer<typeof graft>;

const listing = z
  .array(treeEntry)
  .refine((entries) => entries.every(({ name }, index) => (entries[index - 1]?.name ?? '') < name));

export function encodeListing(entries: TreeEntry[]): Buffer {
  return Buffer.from(JSON.stringify(entries));
}

export function decodeListing(bytes: Uint8Array): TreeEntry[] {
  return listing.parse(JSON.parse(Buffer.from(bytes).toString()));
}
