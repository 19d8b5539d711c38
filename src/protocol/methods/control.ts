import * as z from 'zod';
import { HOUR_MS, SECOND_MS } from '../../base/units.js';
import { id, tenantCall, text, time, userCall } from '../fields.js';
import { CALL_MS_DEFAULT, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';

export const leaseScope = z.enum(['bot', 'desktop-gui']);
const holder = z.enum(['human', 'agent']);
const ttlMs = z.int().min(SECOND_MS).max(HOUR_MS);

export const lease = z.object({
  id: z.string(),
  scope: leaseScope,
  botId: z.string().optional().describe('For the scope `bot`.'),
  viaBotId: z.string().optional().describe('For the scope `desktop-gui`: the Bot at whose desktop it was taken.'),
  ownerId: z.string(),
  holder,
  suspendProcesses: z.boolean(),
  ttlMs: z.int(),
  expiresAt: time,
});
export type Lease = z.infer<typeof lease>;

/** The Bot whose desktop the holder is at, if that is known. */
export function desktopOf({ botId, viaBotId }: Lease): string | undefined {
  return botId ?? viaBotId;
}

export const helpRequest = z.object({ id: z.string(), botId: z.string(), reason: z.string(), expiresAt: time });
export type HelpRequest = z.infer<typeof helpRequest>;

export const helpEnd = z.enum(['handed-back', 'expired', 'unanswered', 'withdrawn']);
export type HelpEnd = z.infer<typeof helpEnd>;

const HELP_MS_MAX = 24 * HOUR_MS;
const ofRequest = tenantCall.extend({ requestId: z.string().max(64) });
const helped = z.object({
  outcome: z
    .enum([...helpEnd.options, 'pending'])
    .describe('`expired`: a human came, but the lease or the time ran out before a hand-back.'),
});

/** Telling the guest of a change may have to wait for a lifecycle command. */
const deadlineMs = () => WAKE_MS_MAX;

export const controlMethods = {
  'control.acquire': method({
    summary: "Take a lease. Answers once the Bot's input has stopped and drained. The same owner gets the same lease.",
    scope: 'control',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    capability: 'control',
    params: userCall
      .extend({
        scope: leaseScope.default('bot').describe("One Bot's desktop, or all of the User's."),
        ownerId: id.describe('Shown to those whom the lease keeps out.'),
        holder,
        ttlMs: ttlMs.default(90 * SECOND_MS),
        suspendProcesses: z.boolean().default(false).describe('Stop the background processes in its scope meanwhile.'),
      })
      .refine(({ scope, botId }) => scope !== 'bot' || botId !== undefined, {
        path: ['botId'],
        message: 'is required for the scope bot',
      }),
    alsoNeeds: (params) => (params.holder === 'human' ? 'human' : undefined),
    example: { ownerId: 'owner', holder: 'agent' },
    result: lease,
  }),
  'control.renew': method({
    summary: 'Extend a lease from now. The control epoch stays.',
    scope: 'control',
    needs: 'user',
    params: userCall.extend({ leaseId: id, ttlMs: ttlMs.optional().describe("By default the lease's own.") }),
    example: { leaseId: 'lease' },
    result: lease,
  }),
  'control.release': method({
    summary: 'Hand a lease back. One that has already ended is no error.',
    scope: 'control',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs,
    params: userCall
      .extend({
        force: z
          .boolean()
          .default(false)
          .describe('Needs the scope `admin`. Without `leaseId`, ends every lease that covers `botId`, or the User.'),
      })
      .refine(({ force, leaseId }) => force || leaseId !== undefined, { path: ['leaseId'], message: 'is required' }),
    alsoNeeds: ({ force }) => (force ? 'admin' : undefined),
    example: { leaseId: 'lease' },
    result: z.object({ released: z.int().describe('How many leases ended.') }),
  }),
  'control.request': method({
    summary: "Ask for a human, and wait until one has taken this Bot's desktop and handed it back.",
    scope: 'control',
    needs: 'user',
    recorded: true,
    params: tenantCall.extend({
      reason: text.trim().min(1).max(2000),
      timeoutMs: z.int().min(1).max(HELP_MS_MAX),
      wait: z
        .boolean()
        .default(true)
        .describe('If false, answer at once. The request then outlives the call, and a restart of the daemon.'),
    }),
    deadlineMs: ({ timeoutMs }) => timeoutMs + CALL_MS_DEFAULT,
    example: { reason: 'help', timeoutMs: 1 },
    result: helped.extend({ requestId: z.string() }),
  }),
  'control.awaitRequest': method({
    summary: 'Wait for the end of a request for help. Cancelling this leaves the request as it is.',
    scope: 'control',
    needs: 'user',
    params: ofRequest.extend({
      timeoutMs: z.int().min(0).max(HELP_MS_MAX).optional().describe('Then the outcome is `pending`.'),
    }),
    deadlineMs: ({ timeoutMs = HELP_MS_MAX }) => timeoutMs + CALL_MS_DEFAULT,
    example: { requestId: 'request' },
    result: helped,
  }),
  'control.withdrawRequest': method({
    summary: 'End a request for help. One that has ended keeps its outcome.',
    scope: 'control',
    needs: 'user',
    params: ofRequest,
    example: { requestId: 'request' },
    result: helped,
  }),
};
