import * as z from 'zod';
import { errorBody } from '../error-body.js';
import { empty, force, id, label, rowLimit, time, userCall } from '../fields.js';
import { gitAccess } from '../git.js';
import { method } from '../method.js';
import { recipe } from '../recipe.js';

export const checkpoint = z.object({
  checkpointId: z.string(),
  parentId: z
    .string()
    .optional()
    .describe('The one that was last made or restored on the same Computer, apart from automatic ones.'),
  label: z.string().optional(),
  reason: z.enum(['requested', 'automatic', 'destroy', 'reprovision', 'restore', 'fork', 'check', 'drain', 'move']),
  createdAt: time,
  backendGeneration: z.int(),
  entries: z.int().describe('Files, links and directories.'),
  bytes: z.int(),
  storedBytes: z.int().describe('What it added to the store.'),
  skipped: z.int().describe('FIFOs and sockets, which it cannot hold.'),
});
export type Checkpoint = z.infer<typeof checkpoint>;

export const reprovision = z.object({
  key: z.string(),
  status: z.enum(['running', 'succeeded', 'failed']),
  startedAt: time,
  endedAt: time.optional(),
  checkpointId: z.string().optional(),
  backendGeneration: z.int().optional().describe('The one that it committed.'),
  error: errorBody.optional(),
});
export type Reprovision = z.infer<typeof reprovision>;

/** These methods have no deadline: their time depends on the files, and each step has its own limit. */
const deadlineMs = () => Infinity;

export const checkpointMethods = {
  'checkpoint.create': method({
    summary:
      'Store `/workspace` and the home directory, less what the durable roots store. Processes stand still meanwhile.',
    scope: 'checkpoints',
    needs: 'user',
    mutates: true,
    deadlineMs,
    capability: 'checkpoints',
    params: userCall.extend({ label: label.optional() }),
    result: checkpoint,
  }),
  'checkpoint.list': method({
    summary: "List the Computer's checkpoints, newest first. Never wakes it.",
    scope: 'checkpoints',
    needs: 'user',
    anyDaemon: true,
    params: userCall.extend({ limit: rowLimit }),
    result: z.object({ checkpoints: z.array(checkpoint) }),
  }),
  'checkpoint.restore': method({
    summary: 'Rebind the Computer to new volumes that hold a checkpoint. The durable roots are not rolled back.',
    scope: 'lifecycle',
    needs: 'user',
    primaryOnly: true,
    mutates: true,
    audited: true,
    deadlineMs,
    params: userCall.extend({
      checkpointId: id,
      force: force.describe('Go on even if the present files cannot be synced or checkpointed.'),
    }),
    example: { checkpointId: 'checkpoint' },
    result: z.object({
      backendGeneration: z.int(),
      replacedCheckpointId: z.string().optional().describe('Holds what the Computer had until now.'),
    }),
  }),
  'checkpoint.delete': method({
    summary: 'Delete a checkpoint, and the bytes that no other needs.',
    scope: 'lifecycle',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    params: userCall.extend({ checkpointId: id }),
    example: { checkpointId: 'checkpoint' },
    result: empty,
  }),
  'computer.reprovision': method({
    summary:
      'Build a new backend from the recipe, carry the files over, and switch to it. If that fails, the old one goes on.',
    scope: 'lifecycle',
    alsoNeeds: ({ configuration }) => configuration && 'admin',
    needs: 'user',
    primaryOnly: true,
    mutates: true,
    audited: true,
    deadlineMs,
    params: userCall.extend({
      key: id.optional().describe('A repeat with this key gets the first outcome, success or failure.'),
      configuration: recipe
        .optional()
        .describe('A new recipe, which holds only if this succeeds. Needs the scope `admin`.'),
      git: gitAccess.optional(),
      force,
    }),
    result: reprovision.extend({ replayed: z.boolean() }),
  }),
};
