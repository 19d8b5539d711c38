import * as z from 'zod';
import { id, label, rowLimit, tenantCall, text, time, userCall } from '../fields.js';
import { DIFF_BYTES_MAX, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';

const outcome = z.enum(['finished', 'failed', 'cancelled']);
const status = z.enum(['active', ...outcome.options]);
const mode = z.enum(['read', 'write']);

export const run = z.object({
  runId: z.string(),
  label: z.string().optional(),
  botId: z.string(),
  mode,
  isolation: z.enum(['shared', 'isolated']),
  workspaceDir: z.string(),
  status,
  reason: z.string().optional(),
  startedAt: time,
  finishedAt: time.optional(),
  prunedAt: time.optional(),
});
export type Run = z.infer<typeof run>;

const checkout = z.object({
  name: z.string(),
  path: z.string(),
  headSha: z.string().optional().describe('Of the shared checkout when the run began. Absent if that had no commit.'),
  snapshotSha: z
    .string()
    .optional()
    .describe('In a write run: a commit of all that it began with, uncommitted changes included.'),
});

const receipt = run.extend({
  actor: z.object({ botId: z.string(), tokenId: z.string() }),
  computerId: z.string(),
  backendGeneration: z.int(),
  attachmentId: z.string().describe("The actor's latest `computer.open` before the run."),
  workspaceRef: z.string().optional().describe("The branch of a write run's worktrees."),
  baseSnapshot: z.array(checkout),
  finalSnapshot: z
    .array(
      checkout.extend({
        headSha: z.string().optional().describe('The commit that the worktree was at.'),
        snapshotSha: z
          .string()
          .optional()
          .describe('A commit of all its files: `headSha`, unless some were uncommitted.'),
      }),
    )
    .optional()
    .describe('As a write run ended. Absent if its worktrees could not be read then.'),
  outcome: outcome.optional(),
  durationMs: z.int().optional(),
  events: z.array(z.object({ type: z.enum(['started', 'rebound', ...outcome.options, 'pruned']), at: time })),
});
export type RunReceipt = z.infer<typeof receipt>;

const ofRun = userCall.extend({ runId: id });

export const runMethods = {
  'run.start': method({
    summary: 'Begin a task. A `read` run shares `/workspace`; a `write` run gets a worktree of each repository in it.',
    scope: 'runs',
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    mutates: true,
    deadlineMs: () => WAKE_MS_MAX,
    capability: 'runs',
    recorded: true,
    params: tenantCall.extend({
      mode,
      label: label.optional(),
      ignoredFiles: z
        .boolean()
        .default(true)
        .describe('Give each worktree a copy of what git ignores, such as `node_modules`.'),
    }),
    example: { mode: 'read' },
    result: z.object({
      run,
      workspace: z.object({ workspaceRoot: z.string(), repositories: z.array(checkout), defaultCwd: z.string() }),
    }),
  }),
  'run.finish': method({
    summary:
      'End a run, keeping its files. The first finish wins: a repeat is `replayed`, another outcome a `conflict`.',
    scope: 'runs',
    needs: 'user',
    mutates: true,
    whileDraining: 'served',
    deadlineMs: () => WAKE_MS_MAX,
    recorded: true,
    params: ofRun.extend({ outcome: outcome.default('finished'), reason: text.max(500).optional() }),
    example: { runId: 'run' },
    result: z.object({ run, replayed: z.boolean() }),
  }),
  'run.diff': method({
    summary:
      'What a write run has changed since it began, committed or not, as a patch for `git apply`. Wakes the Computer.',
    scope: 'runs',
    needs: 'user',
    whileDraining: 'refused',
    deadlineMs: () => WAKE_MS_MAX,
    answerBytesMax: () => DIFF_BYTES_MAX,
    params: ofRun,
    example: { runId: 'run' },
    result: z.object({ diff: z.string(), truncated: z.boolean().describe('It was cut at 1 MiB.') }),
  }),
  'run.receipt': method({
    summary: 'Who ran it, where, on what, and how it ended. Never wakes the Computer.',
    scope: 'runs',
    needs: 'user',
    params: ofRun,
    example: { runId: 'run' },
    result: receipt,
  }),
  'run.list': method({
    summary: "List the Computer's runs, newest first. Never wakes it.",
    scope: 'runs',
    needs: 'user',
    params: userCall.extend({ status: status.optional(), limit: rowLimit }),
    result: z.object({ runs: z.array(run) }),
  }),
  'run.prune': method({
    summary: "Delete a finished run's files. Its receipt stays, and so does its branch if it made commits.",
    scope: 'runs',
    needs: 'user',
    mutates: true,
    deadlineMs: () => WAKE_MS_MAX,
    params: ofRun,
    example: { runId: 'run' },
    result: z.object({ run }),
  }),
};
