import * as z from 'zod';
import { userCall } from '../fields.js';
import { SYNC_DETAIL_CHARACTERS_MAX, SYNC_PATHS_LISTED_MAX, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { root } from '../roots.js';

const outcome = z.object({
  status: z
    .enum(['ok', 'unavailable', 'refused', 'skipped'])
    .describe('`refused`: trying again cannot help. `skipped`: the Computer is not running.'),
  detail: z.string().max(SYNC_DETAIL_CHARACTERS_MAX),
});

const unsynced = z.object({
  root: root.optional(),
  path: z.string().describe('Empty where the whole root is meant.'),
  reason: z.enum(['failed', 'limit-exceeded', 'displaced', 'busy', 'special', 'ignored']),
  detail: z.string(),
});
export type Unsynced = z.infer<typeof unsynced>;

export const syncSummary = outcome.extend({
  pulled: z.int().describe('Written to the Computer from the store.'),
  pushed: z.int().describe('Stored from the Computer.'),
  restored: z.int().describe('Edits undone in read-only roots.'),
  removed: z.int().describe('Deletions carried, in either direction.'),
  adopted: z.int().describe('Found equal on both sides without having been agreed.'),
  conflicts: z.int().describe("Changed on both sides. The Computer's version is preserved in the store."),
  failures: z.int().describe('Should have been carried, and were not.'),
  leftOut: z.int().describe('Ignored, or with nothing to store, such as a socket.'),
  unsynced: z.array(unsynced).describe(`The first ${SYNC_PATHS_LISTED_MAX} failures, and as many of those left out.`),
});
export type SyncSummary = z.infer<typeof syncSummary>;

const signal = z
  .string()
  .optional()
  .describe('Opaque. Absent while the Computer is not running, or its watcher is off or has failed.');

const syncCall = userCall.extend({
  reason: z.enum(['open', 'signal', 'turn-end']).default('turn-end').describe('For the log.'),
});

export const syncMethods = {
  'sync.reconcile': method({
    summary: 'Compare every durable root with the store now. Never wakes the Computer; failures are in the summary.',
    scope: 'workspace',
    needs: 'user',
    deadlineMs: () => WAKE_MS_MAX,
    params: syncCall.extend({ root: root.optional().describe('Only this root, which is mounted if it is new.') }),
    result: syncSummary.extend({ signal }),
  }),
  'sync.signal': method({
    summary: 'Read a value that changes whenever a durable file does on the Computer. Scans nothing and never wakes.',
    scope: 'workspace',
    needs: 'user',
    params: syncCall,
    result: outcome.extend({ signal }),
  }),
};
