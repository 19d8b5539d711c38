import * as z from 'zod';
import { anyCall, displaySize, empty, force, id, rowLimit, tenantCall, time, userCall } from '../fields.js';
import { gitAccess } from '../git.js';
import { installed } from '../installed.js';
import { WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { recipe, recipeView } from '../recipe.js';
import { checkpoint, reprovision } from './checkpoint.js';
import { helpRequest, lease } from './control.js';
import { run } from './run.js';
import { syncSummary } from './sync.js';

const assignment = z.object({ providerId: z.string(), generation: z.int() });

const tenant = z.object({
  botId: z.string(),
  directory: z.string().describe('Relative to `/home/box`.'),
  display: z.string().describe('The value of `DISPLAY`, such as `:1`.'),
});

export const computerState = z.enum([
  'unprovisioned',
  'starting',
  'running',
  'paused',
  'updating',
  'stopping',
  'hibernated',
  'lost',
  'destroyed',
]);
export type ComputerState = z.infer<typeof computerState>;

export const rebindReason = z.enum([
  'provisioned',
  'woken',
  'recovered',
  'rebound',
  'reassigned',
  'reprovisioned',
  'restored',
  'updated',
  'forked',
]);
export type RebindReason = z.infer<typeof rebindReason>;

const lineageEntry = z.object({ backendGeneration: z.int(), reason: rebindReason, recipeRevision: z.int(), at: time });
export type LineageEntry = z.infer<typeof lineageEntry>;

export const loss = z.object({
  at: time,
  cause: z.enum(['out-of-memory', 'disk-full', 'exited', 'unresponsive', 'vanished', 'start-failed']),
  detail: z.string(),
});
export type Loss = z.infer<typeof loss>;

const problem = z.object({
  name: z.enum(['start', 'recipe', 'reprovision', 'crash', 'sync', 'checkpoint']),
  message: z.string(),
  hint: z.string().optional(),
  at: time.optional(),
});
export type Problem = z.infer<typeof problem>;

const attachment = z.object({
  attachmentId: z.string(),
  botId: z.string(),
  tokenId: z.string(),
  backendGeneration: z.int(),
  at: time,
});
export type Attachment = z.infer<typeof attachment>;

const computer = z.object({
  computerId: z.string(),
  userId: z.string(),
  forkId: z.string().optional(),
  state: computerState,
  assignment,
  backendGeneration: z.int(),
  containerId: z.string().optional(),
  lastLoss: loss.optional().describe('Why a backend last ended without being asked to.'),
  checkpointFailure: z.string().optional().describe('Why the last automatic checkpoint failed, if it did.'),
  recipe: recipeView,
  connectivity: z
    .enum(['none', 'direct', 'gateway'])
    .optional()
    .describe('How its container reaches other hosts. Absent while it has none.'),
  tenants: z.array(tenant.extend({ desktopRunning: z.boolean() })),
  leases: z.array(lease),
  helpRequests: z.array(helpRequest),
  activeRuns: z.int(),
  problems: z.array(problem).describe('What has failed and not worked since, and a crash in the last 24 hours.'),
  sync: z.object({
    status: z
      .enum(['live', 'failing', 'stored', 'unstored'])
      .describe('`live` and `failing` while it has a backend. Otherwise, whether its last sync was whole.'),
    detail: z.string().optional(),
    behindMs: z
      .int()
      .optional()
      .describe('The age of the oldest change that may not be stored yet. Absent if no guest is there to tell.'),
  }),
});
export type ComputerOverview = z.infer<typeof computer>;
export type ComputerDescription = Omit<ComputerOverview, 'activeRuns' | 'sync' | 'problems'>;

/** A lifecycle command may have to start a backend and sync all of its files. */
const deadlineMs = () => WAKE_MS_MAX;

export const computerMethods = {
  'computer.open': method({
    summary:
      "Provision or wake the User's Computer, with the Bot's directory and, if there is room for one, its desktop.",
    scope: 'computer',
    needs: 'tenant',
    wantsDesktop: ({ startDesktop }) => startDesktop,
    dependsOn: ['backendGeneration'],
    deadlineMs,
    params: tenantCall.extend({
      git: gitAccess.optional(),
      startDesktop: z
        .boolean()
        .default(true)
        .describe('If false, the desktop starts with the first call that uses it.'),
    }),
    result: z.object({
      attachmentId: z.string(),
      assignment,
      backendGeneration: z.int(),
      tenant,
      cwd: z.string().describe('Where commands start.'),
      screen: displaySize,
      sync: syncSummary.describe(
        "A full sync of the Bot's roots and the User's. Failures here may mean that files are missing.",
      ),
      capabilities: z
        .array(z.string())
        .describe('What this Computer can do. On Kubernetes it lacks `pause` and `packages`.'),
    }),
  }),
  'computer.assign': method({
    summary:
      'Give the User a provider and a recipe. The Computer is synced and stopped, or moved with its files to another provider; older handles go stale.',
    scope: 'admin',
    needs: 'user',
    anyDaemon: true,
    primaryOnly: true,
    mutates: true,
    audited: true,
    // A move has no deadline, since its time depends on the files.
    deadlineMs: () => Infinity,
    params: userCall.extend({
      providerId: id.optional().describe('By default the current provider, or else the default one.'),
      configuration: recipe.optional().describe('The recipe. By default the current one is kept.'),
      force: force.describe(
        'Go on even if some durable files could not be stored. If the old provider cannot run the Computer, move with only what is in the store.',
      ),
    }),
    result: assignment,
  }),
  'computer.rebind': method({
    summary: 'Replace the container and void all work in flight. Volumes and durable files stay.',
    scope: 'lifecycle',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    params: userCall,
    result: z.object({ backendGeneration: z.int() }),
  }),
  'computer.get': method({
    summary: "Describe the User's Computer. Never wakes it.",
    scope: 'computer',
    needs: 'user',
    params: userCall.extend({ limit: rowLimit }),
    result: computer.extend({
      lineage: z.array(lineageEntry).describe('Newest first, as are the lists that follow.'),
      attachments: z.array(attachment).describe('Calls of `computer.open`.'),
      installed: installed.describe('What has been added to the image. It is as last seen while the Computer sleeps.'),
      runs: z.array(run),
      checkpoints: z.array(checkpoint).optional().describe('Absent while the store cannot be read.'),
      reprovisions: z.array(reprovision),
    }),
  }),
  'computer.list': method({
    summary: 'Describe the Computers, a page at a time. Wakes none.',
    scope: 'admin',
    needs: 'daemon',
    params: anyCall.extend({
      limit: z.int().min(1).max(1000).default(1000),
      cursor: id.optional().describe('The `cursor` of the page before.'),
      awake: z
        .boolean()
        .default(false)
        .describe('Only those that have a container, are in transition, or are in `userIds`.'),
      userIds: z
        .array(id)
        .max(1000)
        .optional()
        .describe("Only these Users' Computers, beside those that `awake` gives."),
    }),
    result: z.object({
      computers: z.array(computer),
      cursor: z.string().optional().describe('Absent on the last page.'),
    }),
  }),
  'computer.hibernate': method({
    summary:
      'End processes, sync, make a checkpoint, and remove the container. Volumes stay, and any use wakes the Computer.',
    scope: 'lifecycle',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    whileDraining: 'served',
    params: userCall.extend({ force }),
    result: z.object({ state: computerState }),
  }),
  'computer.destroy': method({
    summary:
      'Sync, make a checkpoint, and remove the container and its volumes. The next Computer has only the durable files.',
    scope: 'lifecycle',
    needs: 'user',
    primaryOnly: true,
    mutates: true,
    audited: true,
    deadlineMs,
    whileDraining: 'served',
    params: userCall.extend({
      force,
      purge: z
        .boolean()
        .default(false)
        .describe('Delete the User: files, checkpoints, forks, recipe, tokens, links and events.'),
    }),
    result: z.object({
      state: computerState,
      checkpointId: z
        .string()
        .optional()
        .describe(
          'Has the files that were on the volumes. Absent after a purge, if there were no files, or if `force` went on without them.',
        ),
    }),
  }),
  'desktop.close': method({
    summary: "Stop the Bot's display and its windows, which frees a place for another Bot. Never wakes the Computer.",
    scope: 'input',
    needs: 'user',
    dependsOn: ['controlEpoch'],
    mutates: true,
    recorded: true,
    params: tenantCall,
    result: empty,
  }),
};
