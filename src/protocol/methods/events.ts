import * as z from 'zod';
import { HOUR_MS, SECOND_MS } from '../../base/units.js';
import { anyCall, empty, id, time } from '../fields.js';
import { method } from '../method.js';
import { generation, root } from '../roots.js';
import { computerState, loss, rebindReason } from './computer.js';
import { helpEnd, helpRequest, lease } from './control.js';
import { killedFor } from './exec.js';
import { destination, refusalReason } from './network.js';
import { run } from './run.js';

const leaseEnd = z.enum(['released', 'expired', 'displaced', 'forced']);
export type LeaseEnd = z.infer<typeof leaseEnd>;

const eventBody = z.discriminatedUnion('type', [
  z.object({ type: z.literal('watching') }),
  z.object({ type: z.literal('heartbeat') }),
  z.object({ type: z.literal('computer.state'), state: computerState, loss: loss.optional() }),
  z.object({ type: z.literal('computer.assigned'), providerId: z.string(), assignmentGeneration: z.int() }),
  z.object({ type: z.literal('computer.rebound'), backendGeneration: z.int(), reason: rebindReason }),
  z.object({ type: z.literal('run.started'), run }),
  z.object({ type: z.literal('run.finished'), run }),
  z.object({ type: z.literal('lease.granted'), lease }),
  z.object({ type: z.literal('lease.ended'), lease, how: leaseEnd }),
  z.object({ type: z.literal('help.requested'), request: helpRequest }),
  z.object({
    type: z.literal('help.ended'),
    request: helpRequest,
    outcome: helpEnd,
  }),
  z.object({
    type: z.literal('workspace.stored'),
    root,
    entries: z.array(generation.pick({ path: true, generationId: true, type: true, conflict: true })),
  }),
  z.object({
    type: z.literal('process.exited'),
    processId: z.string(),
    exitCode: z.int(),
    signal: z.string().optional(),
    killedFor,
  }),
  destination.extend({ type: z.literal('network.reached') }),
  destination.extend({ type: z.literal('network.refused'), reason: refusalReason }),
]);
export type EventBody = z.infer<typeof eventBody>;

/** The types of what happens, without those that only describe a stream. */
export const eventType = z
  .enum(eventBody.options.map(({ shape }) => shape.type.value))
  .exclude(['watching', 'heartbeat']);

const event = z
  .object({
    cursor: z.int(),
    at: time,
    userId: z.string().optional(),
    botId: z.string().optional(),
    forkId: z.string().optional(),
  })
  .and(eventBody);
export type Event = z.infer<typeof event>;

export const eventMethods = {
  'events.watch': method({
    summary: "Stream events: everyone's, a User's, or those that concern one Bot. The first item is always `watching`.",
    scope: 'events',
    needs: 'daemon',
    endless: true,
    params: anyCall.extend({
      userId: id.optional(),
      botId: id.optional(),
      cursor: z
        .int()
        .min(0)
        .optional()
        .describe('Begin after this event; 0 is the oldest that is kept. By default, now.'),
      heartbeatMs: z
        .int()
        .min(100)
        .max(HOUR_MS)
        .default(15 * SECOND_MS)
        .describe('After this much silence comes a `heartbeat`, whose `cursor` can be resumed from. The SDKs hide it.'),
    }),
    item: event,
    result: empty,
    streaming: { window: 64, resumesBy: ['cursor'], hiddenType: 'heartbeat' },
  }),
};
