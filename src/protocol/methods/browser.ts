import * as z from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { argument, bytes, empty, tenantCall, text, userCall } from '../fields.js';
import { DOWNLOADS_LISTED_MAX, PAGE_CHARACTERS_MAX, TABS_MAX, URL_CHARACTERS_MAX, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { revision } from '../revision.js';

const words = text.min(1).max(2000);
const tabId = z.string().max(64).describe('From `tabs` in any answer.');
const waitMs = z
  .int()
  .min(0)
  .max(5 * MINUTE_MS);

const url = text
  .max(2 ** 21)
  .refine(
    (given) => URL.canParse(given) && /^(https?|file|about|data):$/.test(new URL(given).protocol),
    'write a whole http, https, file, about or data URL, such as https://example.com',
  );

const elementFields = {
  ref: z.string().max(64).optional().describe('From the newest `accessibilitySnapshot`.'),
  role: z
    .string()
    .regex(/^[a-z]+$/, 'write an ARIA role in lower case, such as button')
    .optional(),
  name: words.optional().describe('Goes with `role`. Any part of the name, in any case.'),
  label: words.optional().describe("A field's label, or else its placeholder."),
  exact: z.boolean().default(false).describe('The name or label must be whole, and in the same case.'),
};
export type ElementQuery = z.output<z.ZodObject<typeof elementFields>>;

function action<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.strictObject({ type: z.literal(type), ...shape });
}

const NEED_ELEMENT = ['click', 'hover', 'fill', 'select', 'upload'];

export const browserAction = z
  .discriminatedUnion('type', [
    action('snapshot', {}),
    action('navigate', { url }),
    action('back', {}),
    action('forward', {}),
    action('reload', {}),
    action('click', {
      ...elementFields,
      button: z.enum(['left', 'middle', 'right']).default('left'),
      count: z.int().min(1).max(3).default(1),
    }),
    action('hover', elementFields),
    action('fill', { ...elementFields, text: text.max(PAGE_CHARACTERS_MAX) }),
    action('select', { ...elementFields, options: z.array(text.max(2000)).max(1000).describe('Labels or values.') }),
    action('upload', {
      ...elementFields,
      paths: z
        .array(argument.min(1))
        .min(1)
        .max(100)
        .describe("On the Computer, absolute or relative to the Bot's directory."),
    }),
    action('press', { ...elementFields, key: text.min(1).max(100).describe('Such as `Enter` or `ctrl+a`.') }),
    action('scroll', { ...elementFields, dx: z.int().default(0), dy: z.int().default(0).describe('In pixels.') }),
    action('text', { ...elementFields, offset: z.int().min(0).default(0) }),
    action('wait', { milliseconds: waitMs.optional(), text: words.optional().describe('Wait until this is visible.') }),
    action('dialog', { accept: z.boolean(), text: text.max(PAGE_CHARACTERS_MAX).optional().describe('For a prompt.') }),
    action('newTab', { url: url.optional() }),
    action('selectTab', { tabId }),
    action('closeTab', { tabId: tabId.optional() }),
  ])
  .superRefine((given, context) => {
    const refuse = (message: string) => context.addIssue({ code: 'custom', message });
    if (given.type === 'wait' && (given.milliseconds === undefined) === (given.text === undefined))
      refuse('give one of milliseconds and text');
    if (!('exact' in given)) return;
    const ways = [given.ref, given.role, given.label].filter((way) => way !== undefined).length;
    if (ways > 1 || (ways === 0 && NEED_ELEMENT.includes(given.type)))
      refuse('name the element by one of ref, role and label');
    else if (given.name !== undefined && given.role === undefined) refuse('name goes with role');
  });
export type BrowserAction = z.output<typeof browserAction>;

export type BrowserActionInput = z.input<typeof browserAction>;

const shownUrl = z.string().max(URL_CHARACTERS_MAX);

export const dialog = z.object({
  type: z.enum(['alert', 'confirm', 'prompt', 'beforeunload']),
  message: z.string().max(URL_CHARACTERS_MAX),
  defaultText: z.string().max(URL_CHARACTERS_MAX).optional(),
});

export const tab = z.object({
  tabId: z.string().max(64),
  url: shownUrl,
  title: shownUrl,
  current: z.boolean(),
  crashed: z.boolean(),
  dialog: dialog.optional(),
});
export type Tab = z.infer<typeof tab>;

export const download = z.object({
  url: shownUrl,
  state: z.enum(['running', 'completed', 'failed']),
  name: z.string().max(512),
  path: z.string().max(4096).optional().describe('Absolute, once it is completed.'),
  receivedBytes: z.number(),
  detail: z.string().max(256).optional().describe('Why it failed, where that is known.'),
});
export type Download = z.infer<typeof download>;

export const browserFacts = {
  tabs: z.array(tab).max(TABS_MAX),
  downloads: z.array(download).max(DOWNLOADS_LISTED_MAX).describe('The latest, oldest first.'),
};

const performed = z.object({
  url: z.string(),
  title: z.string(),
  accessibilitySnapshot: z.string().describe('Passwords are masked. Empty while a dialog is open.'),
  text: z.string().optional(),
  truncated: z.boolean(),
  busy: z.boolean().describe('The action ran, but the page then gave no snapshot in time.'),
  httpStatus: z.int().optional().describe('Of a navigation.'),
  dialog: dialog.optional().describe('Open in this tab, until the `dialog` action answers it.'),
  ...browserFacts,
  revision,
});

const fenced = {
  scope: 'browser',
  needs: 'desktop',
  dependsOn: ['backendGeneration', 'controlEpoch', 'displayId'],
} as const;

export const browserMethods = {
  'browser.perform': method({
    ...fenced,
    summary: "Act in the current tab of the Chromium on the Bot's desktop, which starts on first use.",
    mutates: true,
    capability: 'browser',
    params: tenantCall.extend({
      action: browserAction,
      timeoutMs: waitMs.min(100).optional().describe('By default 5 s for an element, and 30 s for a page or a wait.'),
      maxCharacters: z
        .int()
        .min(0)
        .max(PAGE_CHARACTERS_MAX)
        .default(40_000)
        .describe('Of the snapshot, and of the text.'),
    }),
    deadlineMs: ({ action, timeoutMs = 30 * SECOND_MS }) =>
      MINUTE_MS + timeoutMs + (action.type === 'wait' ? (action.milliseconds ?? 0) : 0),
    example: { action: { type: 'snapshot' } },
    result: performed,
    replay: {
      keep: ({ httpStatus, revision }) => ({
        ...{ url: '', title: '', accessibilitySnapshot: '', truncated: false, busy: true, tabs: [], downloads: [] },
        ...{ httpStatus, revision },
      }),
      async refresh(kept, { action, maxCharacters }, look) {
        const reading = action.type === 'text' ? action : { type: 'snapshot' };
        const now = await look('browser.perform', { action: reading, maxCharacters }, performed);
        return now ? { ...now, httpStatus: kept.httpStatus } : kept;
      },
    },
  }),
  'browser.devtools': method({
    ...fenced,
    summary:
      'Speak the DevTools protocol, each message ended by a NUL. The first item is empty. `/v1/devtools` uses this.',
    mutates: true,
    endless: true,
    params: tenantCall.extend({ upload: z.literal(true).describe('The messages to send follow as `$/input`.') }),
    example: { upload: true },
    item: z.object({ bytes }),
    result: empty,
  }),
  'browser.configure': method({
    ...fenced,
    summary: "Let the Bot share the User's logins, or keep its own. A change closes its browser.",
    mutates: true,
    params: tenantCall.extend({
      sharedLogins: z
        .boolean()
        .optional()
        .describe('Its own logins begin empty, and are deleted when it shares again.'),
    }),
    result: z.object({ sharedLogins: z.boolean() }),
  }),
  'browser.clearLogins': method({
    summary:
      "Forget the User's shared logins, or the Bot's if it keeps its own. The browsers that had them are closed.",
    scope: 'lifecycle',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs: () => WAKE_MS_MAX,
    params: userCall,
    result: empty,
  }),
};
