import * as z from 'zod';
import { MINUTE_MS } from '../../base/units.js';
import { rectangle, tenantCall, text } from '../fields.js';
import { TYPED_CHARACTERS_MAX } from '../limits.js';
import { method } from '../method.js';
import { revision, watchedFields } from '../revision.js';
import { capture, captureOptions } from './screen.js';

const point = { x: z.int(), y: z.int() };
const button = z.enum(['left', 'middle', 'right', 'back', 'forward']).default('left');
const modifiers = z.array(z.string().max(64)).max(8).default([]).describe('Keys to hold meanwhile, such as `shift`.');
export const NOTCHES_MAX = 1000;
const notches = z.int().min(-NOTCHES_MAX).max(NOTCHES_MAX).default(0);

export const action = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('move'), ...point, modifiers }),
  z.strictObject({ type: z.literal('click'), ...point, button, count: z.int().min(1).max(10).default(1), modifiers }),
  z.strictObject({ type: z.literal('mouseDown'), button }),
  z.strictObject({ type: z.literal('mouseUp'), button }),
  z.strictObject({ type: z.literal('drag'), path: z.array(z.strictObject(point)).min(2).max(1000), button, modifiers }),
  z.strictObject({ type: z.literal('scroll'), ...point, dx: notches, dy: notches, modifiers }),
  z.strictObject({ type: z.literal('type'), text: text.max(TYPED_CHARACTERS_MAX) }),
  z.strictObject({
    type: z.literal('key'),
    keys: z.string().min(1).max(256),
    repeat: z.int().min(1).max(1000).default(1),
    holdMs: z.int().min(0).max(MINUTE_MS).default(0),
  }),
  z.strictObject({ type: z.literal('keyDown'), key: z.string().min(1).max(64) }),
  z.strictObject({ type: z.literal('keyUp'), key: z.string().min(1).max(64) }),
  z.strictObject({ type: z.literal('wait'), milliseconds: z.int().min(0).max(MINUTE_MS) }),
]);
export type Action = z.output<typeof action>;
export type ActionInput = z.input<typeof action>;

const settling = z.strictObject({
  quietMs: z.int().min(1).max(5000).default(60).describe('The screen has settled once nothing is drawn for this long.'),
  timeoutMs: z.int().min(0).max(MINUTE_MS).default(2000).describe('Then the wait ends, settled or not.'),
});

/** Options that may also be given as `true`, for their defaults. */
function switched<Options extends z.ZodObject>(options: Options) {
  const expand = (value: boolean | z.input<Options>) => (typeof value === 'boolean' ? (value ? {} : undefined) : value);
  return z.preprocess(expand, options.optional()).optional().meta({ orBoolean: true });
}

export const inputMethods = {
  'input.act': method({
    summary: 'Move, click, scroll and type. The batch is validated whole, runs in order and stops at a failure.',
    scope: 'input',
    needs: 'desktop',
    dependsOn: watchedFields,
    mutates: true,
    checksTarget: true,
    deadlineMs: () => 10 * MINUTE_MS,
    capability: 'input',
    recorded: true,
    params: tenantCall.extend({
      actions: z.array(action).min(1).max(1000),
      app: text
        .trim()
        .max(256)
        .optional()
        .describe('Refuse unless this matches the class or title of the focused window.'),
      capture: switched(captureOptions.extend(settling.shape)).describe(
        '`true`, or options: also capture the screen once it has settled.',
      ),
      settle: switched(settling).describe('`true`, or options: answer once the screen has settled, as `capture` does.'),
    }),
    alsoNeeds: (params) => params.capture && 'screen',
    example: { actions: [{ type: 'move', x: 1, y: 1 }] },
    result: z.object({
      actionsRun: z.int(),
      revision,
      capture: capture.optional(),
      changed: z
        .boolean()
        .optional()
        .describe('With `capture`: whether more than a caret differs from before the batch.'),
      settled: z
        .boolean()
        .optional()
        .describe('With `capture` or `settle`: false if the screen was still changing at the deadline.'),
    }),
    replay: {
      keep: (result) => ({ ...result, capture: undefined }),
      async refresh(kept, { capture: wanted }, look) {
        if (!wanted) return kept;
        const { quietMs: _, timeoutMs: __, ...options } = wanted;
        const now = await look('screen.capture', options, capture);
        return { ...kept, capture: now, revision: now?.revision ?? kept.revision };
      },
    },
  }),
  'input.pointer': method({
    summary: 'Report where the pointer is.',
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    params: tenantCall,
    result: z.object(point),
  }),
  'input.field': method({
    summary: 'Report where the text field with the focus is, if its page or application tells.',
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    params: tenantCall,
    result: z.object({ field: rectangle.optional() }),
  }),
};
