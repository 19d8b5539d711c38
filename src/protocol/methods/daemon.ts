import * as z from 'zod';
import { HOUR_MS, SECOND_MS } from '../../base/units.js';
import { errorBody } from '../error-body.js';
import { anyCall, empty, force, id, time } from '../fields.js';
import { method } from '../method.js';
import { computerState } from './computer.js';

const warning = z.object({
  name: z.string(),
  message: z.string(),
  hint: z.string().optional(),
  blocking: z.boolean().describe('Whether it keeps the daemon from serving Computers.'),
  providerId: z.string().optional().describe('For a warning about one provider.'),
  effects: z.array(z.string()).optional().describe('Further warnings that this one explains, and stands for.'),
});
export type Warning = z.infer<typeof warning>;

const named = z.object({ userId: z.string(), forkId: z.string().optional() });

const outdated = named.extend({ parts: z.array(z.enum(['image', 'guest', 'recipe'])) });
export type Outdated = z.infer<typeof outdated>;

const auditEntry = z.object({
  sequence: z.int(),
  at: time,
  method: z.string(),
  tokenId: z.string(),
  tokenLabel: z.string().optional(),
  userId: z.string().optional(),
  botId: z.string().optional(),
  forkId: z.string().optional(),
  details: z
    .record(z.string(), z.union([z.string(), z.boolean()]))
    .describe('Ids and flags, such as `ownerId` and `purge`.'),
  outcome: z.string().describe('`ok`, an error code, or `unknown` while it runs and after a crash.'),
});
export type AuditEntry = z.infer<typeof auditEntry>;

export const daemonMethods = {
  'daemon.status': method({
    summary: "Report the daemon's version, health and Computers.",
    scope: 'admin',
    needs: 'daemon',
    params: anyCall,
    result: z.object({
      version: z.string(),
      instanceId: z.string(),
      url: z.string().describe('Where people reach it.'),
      startedAt: time,
      providers: z.array(z.string()),
      ready: z.boolean(),
      warnings: z.array(warning),
      computers: z.partialRecord(computerState, z.int()).describe('How many are in each state.'),
      runningMax: z.int(),
      outdated: z
        .array(outdated)
        .describe('Those whose container is older than these parts. A rebind renews the image and the guest.'),
    }),
  }),
  'daemon.drain': method({
    summary: 'Refuse new work, and hibernate every Computer. It lasts until `daemon.resume` or a restart.',
    scope: 'admin',
    needs: 'daemon',
    mutates: true,
    audited: true,
    deadlineMs: () => Infinity,
    params: anyCall.extend({
      graceMs: z
        .int()
        .min(0)
        .max(HOUR_MS)
        .default(30 * SECOND_MS)
        .describe('How long to wait for busy and leased Computers.'),
      checkpoint: z
        .boolean()
        .default(false)
        .describe('Also checkpoint each, so that a host without its volumes restores all of its files.'),
      force,
    }),
    result: z.object({ hibernated: z.int(), failures: z.array(named.extend({ error: errorBody })) }),
  }),
  'daemon.resume': method({
    summary: 'Take work again after a drain.',
    scope: 'admin',
    needs: 'daemon',
    mutates: true,
    audited: true,
    params: anyCall,
    result: empty,
  }),
  'audit.list': method({
    summary: 'List who took over, rebound or destroyed what, newest first.',
    scope: 'admin',
    needs: 'daemon',
    params: anyCall.extend({
      userId: id.optional(),
      before: z.int().optional().describe('Only those with a lower `sequence`.'),
      limit: z.int().min(1).max(1000).default(100),
    }),
    result: z.object({ entries: z.array(auditEntry) }),
  }),
};
