import { z } from 'zod';
import { tenantCall, text } from '../fields.js';
import { MINUTE_MS } from '../limits.js';
import { method } from '../method.js';

const point = { x: z.int(), y: z.int() };
const button = z.enum(['left', 'middle', 'right', 'back', 'forward']).default('left');
const modifiers = z.array(z.string().max(64)).max(8).default([]).describe('Keys to hold meanwhile, such as `shift`.');
const notches = z.int().min(-1000).max(1000).default(0);

const action = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('move'), ...point, modifiers }),
  z.strictObject({ type: z.literal('click'), ...point, button, count: z.int().min(1).max(10).default(1), modifiers }),
  z.strictObject({ type: z.literal('mouseDown'), button }),
  z.strictObject({ type: z.literal('mouseUp'), button }),
  z.strictObject({ type: z.literal('drag'), path: z.array(z.strictObject(point)).min(2).max(1000), button, modifiers }),
  z.strictObject({ type: z.literal('scroll'), ...point, dx: notches, dy: notches, modifiers }),
  z.strictObject({ type: z.literal('type'), text: text.max(100_000) }),
  z.strictObject({
    type: z.literal('key'),
    keys: z.string().min(1).max(256),
    repeat: z.int().min(1).max(1000).default(1),
    holdMs: z.int().min(0).max(MINUTE_MS).default(0),
  }),
  z.strictObject({ type: z.literal('wait'), milliseconds: z.int().min(0).max(MINUTE_MS) }),
]);
export type Action = z.output<typeof action>;
export type ActionInput = z.input<typeof action>;

export const inputMethods = {
  'input.act': method({
    summary: 'Move, click, scroll and type. The batch is validated whole, runs in order and stops at a failure.',
    needs: 'desktop',
    dependsOn: ['backendGeneration', 'displayId'],
    mutates: true,
    deadlineMs: () => 10 * MINUTE_MS,
    params: tenantCall.extend({ actions: z.array(action).min(1).max(1000) }),
    result: z.object({ actionsRun: z.int() }),
  }),
};
