import * as z from 'zod';
import { bytes, id, moment, rectangle, time, userCall } from '../fields.js';
import { method } from '../method.js';

const step = z.object({
  id: z.int().describe('Rises with time.'),
  at: time,
  botId: z.string().optional().describe('Absent for a takeover of all desktops.'),
  method: z.string(),
  summary: z.string(),
  outcome: z
    .string()
    .describe("`ok`, `unfinished`, an error's code, or for a command `exit N`, a signal or `timeout`."),
  durationMs: z.int().optional(),
  detail: z.string().optional().describe("An error's message, the end of a command's output, or the page's address."),
  points: z
    .array(z.object({ x: z.int(), y: z.int() }))
    .optional()
    .describe('Where it clicked, on the screen.'),
  heldBy: z.string().optional().describe('A takeover by this person begins here. Nothing of it is recorded.'),
  frameBefore: z.int().optional().describe('For `timeline.frame`. Absent if the Bot had no desktop.'),
  frameAfter: z.int().optional(),
});
export type Step = z.infer<typeof step>;

const recordedFrame = z.object({
  key: z.boolean().describe('The rectangles begin with the whole screen. Otherwise they go on top of `since`.'),
  width: z.int(),
  height: z.int(),
  mediaType: z.string(),
  rectangles: z.array(rectangle.extend({ bytes })).describe('Draw them in order.'),
});
export type RecordedFrame = z.infer<typeof recordedFrame>;

const period = userCall.extend({
  botId: id.optional().describe('By default all Bots.'),
  from: moment.optional(),
  to: moment.optional(),
});

const recorded = { scope: 'timeline', needs: 'user' } as const;

export const timelineMethods = {
  'timeline.list': method({
    ...recorded,
    summary: 'List the recorded steps, oldest first. No `timeline` method wakes the Computer.',
    capability: 'timeline',
    params: period.extend({
      limit: z.int().min(1).max(1000).default(1000),
      cursor: z.int().optional().describe('The `cursor` of the page before.'),
      newestFirst: z.boolean().default(false),
    }),
    result: z.object({
      recording: z.boolean().describe('Whether new steps are recorded.'),
      steps: z.array(step),
      cursor: z.int().optional().describe('Absent on the last page.'),
    }),
  }),
  'timeline.frame': method({
    ...recorded,
    summary: "Read a step's frame.",
    params: userCall.extend({
      id: z.int().describe("A step's `frameBefore` or `frameAfter`."),
      since: z.int().optional().describe('A frame that the caller has drawn. What is the same may then be left out.'),
    }),
    example: { id: 1 },
    result: recordedFrame,
  }),
  'timeline.delete': method({
    ...recorded,
    summary: 'Delete the steps and frames of a period. Frames that were built on those are lost too.',
    mutates: true,
    audited: true,
    params: period,
    result: z.object({ deleted: z.int().describe('How many steps.') }),
  }),
};
