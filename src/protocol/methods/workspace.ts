import { z } from 'zod';
import { bytes, id, text, time, userCall } from '../fields.js';
import { PAYLOAD_BYTES_MAX, SYNC_DETAIL_CHARACTERS_MAX, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';

export const root = z.strictObject({
  kind: z.string().min(1).max(64).describe("`bot-files` is a tenant's directory."),
  botId: id.optional().describe("The root's owner. By default the calling Bot."),
});
export type Root = z.infer<typeof root>;

const generation = z.object({
  generationId: z.string(),
  type: z.enum(['file', 'symlink', 'directory']),
  contentHash: z.string().describe("SHA-256, in hex. A link's content is its target."),
  size: z.int(),
  mode: z.int(),
  writtenAt: time,
  writer: z.object({ kind: z.enum(['unattributed']) }),
});
export type Generation = z.infer<typeof generation>;

export const syncSummary = z.object({
  status: z.enum(['ok', 'unavailable', 'refused', 'skipped']),
  detail: z.string().max(SYNC_DETAIL_CHARACTERS_MAX),
  pulled: z.int().describe('Written to the Computer from the store.'),
  pushed: z.int().describe('Stored from the Computer, deletions included.'),
  restored: z.int().describe('Edits undone in read-only roots.'),
  removed: z.int().describe('Removed from the Computer, because the store no longer has them.'),
  adopted: z.int().describe('Found equal on both sides without having been agreed.'),
  conflicts: z.int().describe("Changed on both sides. The Computer's version is preserved in the store."),
  failures: z.int(),
});
export type SyncSummary = z.infer<typeof syncSummary>;

export const workspaceMethods = {
  'workspace.read': method({
    summary: 'Read a durable file from the store. Never wakes the Computer.',
    scope: 'workspace',
    needs: 'user',
    params: userCall.extend({
      root,
      path: text.max(4096).describe('Relative to the root. A path that is not normalised is `refused`.'),
      offset: z.int().min(0).default(0),
      length: z.int().min(0).max(PAYLOAD_BYTES_MAX).optional().describe('Needed for a file larger than its maximum.'),
    }),
    result: z.discriminatedUnion('status', [
      z.object({ status: z.literal('ok'), bytes, generation }),
      z.object({ status: z.enum(['not-found', 'refused', 'unavailable']), detail: z.string() }),
    ]),
  }),
  'sync.reconcile': method({
    summary: 'Compare every durable root with the store now. Never wakes the Computer; failures are in the summary.',
    scope: 'workspace',
    needs: 'user',
    deadlineMs: () => WAKE_MS_MAX,
    params: userCall.extend({ reason: z.enum(['open', 'signal', 'turn-end']).default('turn-end') }),
    result: syncSummary,
  }),
};
