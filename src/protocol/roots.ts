/** How callers name durable roots and the versions in them. */
import * as z from 'zod';
import { id, time } from './fields.js';

export const root = z.strictObject({
  kind: z.string().min(1).max(64).describe("From the layout. `bot-files` is a tenant's directory."),
  botId: id.optional().describe("The owner of a Bot's root. By default the calling Bot."),
  projectId: id.optional(),
  packageId: id.optional(),
  rootId: id.optional(),
});
export type Root = z.infer<typeof root>;

export const writer = z.object({
  kind: z.enum(['unattributed', 'bot', 'user', 'admin']).describe('The kind of token. A shell is `unattributed`.'),
  botId: z.string().optional(),
  tokenId: z.string().optional(),
});
export type Writer = z.infer<typeof writer>;

export const generation = z.object({
  path: z.string(),
  generationId: z.string(),
  type: z.enum(['file', 'symlink', 'directory', 'tombstone']),
  contentHash: z.string().describe("SHA-256, in hex. A link's content is its target."),
  size: z.int(),
  mode: z.int(),
  writtenAt: time,
  writer,
  conflict: z.enum(['open', 'resolved']).optional().describe("Marks the Computer's side of a conflict."),
});
export type Generation = z.infer<typeof generation>;
