import * as z from 'zod';
import { MINUTE_MS } from '../../base/units.js';
import { tenantCall, text } from '../fields.js';
import { method } from '../method.js';
import { revision, watchedFields } from '../revision.js';
import { elementFields, searchFields, snapshotFields, viewFields, words } from './snapshots.js';
import { windowInfo } from './window.js';

const action = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), ...elementFields, ...shape });

export const desktopAction = z
  .discriminatedUnion('type', [
    action('click', {
      button: z.enum(['left', 'middle', 'right']).default('left'),
      count: z.int().min(1).max(3).default(1),
    }),
    action('fill', { text: text.max(100_000) }),
    action('select', { options: z.array(words).min(1).max(100).describe('By name.') }),
    action('focus', {}),
    action('text', { offset: z.int().min(0).default(0).describe('How many characters to skip.') }),
  ])
  .superRefine(({ type, ref, role, name }, context) => {
    const ways = [ref, role ?? name].filter((way) => way !== undefined).length;
    if (ways > 1 || (ways === 0 && type !== 'text'))
      context.addIssue({ code: 'custom', message: 'name the element by ref, or by role and name' });
  });
export type DesktopAction = z.output<typeof desktopAction>;

const ofWindow = {
  windowId: z.int().min(0).max(0xffff_ffff).optional().describe('By default the window with the focus.'),
  ...viewFields,
};

export const snapshotOptions = z.object({ ...ofWindow, ...searchFields, ...elementFields });
export const performOptions = z.object({ ...ofWindow, action: desktopAction });

export const windowSnapshot = z.object({ ...snapshotFields, window: windowInfo.optional() });

const newDialog = z
  .string()
  .optional()
  .describe('The title of a dialog that has come up by itself since the last look.');

const fenced = {
  needs: 'desktop',
  dependsOn: watchedFields,
  result: windowSnapshot.extend({ revision, newDialog }),
} as const;

export const desktopMethods = {
  'desktop.snapshot': method({
    ...fenced,
    summary: "Read a window's accessibility tree as text. Like a capture, it counts as a look at the screen.",
    scope: 'screen',
    capability: 'screen',
    params: tenantCall.extend(snapshotOptions.shape),
  }),
  'desktop.perform': method({
    ...fenced,
    summary: 'Act on an element of a window, and read the window that then has the focus.',
    scope: 'input',
    alsoNeeds: () => 'screen',
    mutates: true,
    deadlineMs: () => 10 * MINUTE_MS,
    capability: 'input',
    recorded: true,
    params: tenantCall.extend(performOptions.shape),
    example: { action: { type: 'text' } },
    replay: {
      keep: ({ revision }) => ({ accessibilitySnapshot: '', truncated: false, revision }),
      refresh: async (kept, { maxCharacters }, look) =>
        (await look('desktop.snapshot', { maxCharacters }, fenced.result)) ?? kept,
    },
  }),
};
