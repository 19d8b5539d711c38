import * as z from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { bytes, empty, tenantCall, userCall } from '../fields.js';
import { DOWNLOADS_LISTED_MAX, TABS_MAX, URL_CHARACTERS_MAX, WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { revision } from '../revision.js';
import { type BrowserAction, browserAction, waitMs } from './browser-actions.js';
import { snapshotFields, viewFields } from './snapshots.js';

const BATCH_ACTIONS_MAX = 50;

const shownUrl = z.string().max(URL_CHARACTERS_MAX);

export const dialog = z.object({
  type: z.enum(['alert', 'confirm', 'prompt', 'beforeunload']),
  message: z.string().max(URL_CHARACTERS_MAX),
  defaultText: z.string().max(URL_CHARACTERS_MAX).optional(),
});

export const browserPrompt = z.object({
  type: z.enum(['fileChooser', 'print', 'signIn', 'other']),
  title: shownUrl,
  message: shownUrl,
  buttons: z.array(z.string().max(200)).max(20),
});
export type BrowserPrompt = z.infer<typeof browserPrompt>;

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
  id: z.string().max(64),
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
  blockedBy: browserPrompt.optional().describe("A prompt of the browser's own, until `dialog` or `upload` answers it."),
};

const performed = z.object({
  url: z.string(),
  title: z.string(),
  ...snapshotFields,
  image: z
    .object({ bytes, width: z.int(), height: z.int(), scale: z.number().describe('Its pixels for one of the page.') })
    .optional()
    .describe('A PNG, from `screenshot`.'),
  busy: z.boolean().describe('The action ran, but the page then gave no snapshot in time.'),
  httpStatus: z.int().optional().describe('Of a navigation.'),
  dialog: dialog.optional().describe('Open in this tab, until the `dialog` action answers it.'),
  ...browserFacts,
  revision,
});

export function actionsOf({
  action,
  actions = [],
}: {
  action?: BrowserAction;
  actions?: BrowserAction[];
}): BrowserAction[] {
  return action ? [action] : actions;
}

/** How long an action takes by its nature, with the time for the page to settle. */
function lengthMsOf(action: BrowserAction): number {
  const settling = 5 * SECOND_MS;
  if (action.type === 'wait') return action.milliseconds ?? 0;
  if (action.type === 'press') return settling + action.count * action.holdMs;
  return settling + (action.type === 'type' ? action.text.length * 50 : 0);
}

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
    recorded: true,
    params: tenantCall
      .extend({
        action: browserAction.optional(),
        actions: z.array(browserAction).min(1).max(BATCH_ACTIONS_MAX).optional().describe('In order, until one fails.'),
        timeoutMs: waitMs
          .min(100)
          .optional()
          .describe('For each action. By default 5 s for an element, and 30 s for a page, a script or a wait.'),
        ...viewFields,
      })
      .refine(({ action, actions }) => !action !== !actions, {
        path: ['action'],
        error: 'give one of action and actions',
      }),
    deadlineMs: (params) =>
      actionsOf(params).reduce(
        (sum, action) => sum + (params.timeoutMs ?? 30 * SECOND_MS) + lengthMsOf(action),
        MINUTE_MS,
      ),
    example: { action: { type: 'snapshot' } },
    result: performed,
    replay: {
      keep: ({ httpStatus, revision }) => ({
        ...{ url: '', title: '', accessibilitySnapshot: '', truncated: false, busy: true, tabs: [], downloads: [] },
        ...{ httpStatus, revision },
      }),
      async refresh(kept, params, look) {
        const { view, maxCharacters } = params;
        const last = actionsOf(params).at(-1);
        const action = last && ['snapshot', 'text', 'screenshot'].includes(last.type) ? last : { type: 'snapshot' };
        // The answer that was lost has taken the changes with it.
        const whole = view === 'changes' ? 'viewport' : view;
        const now = await look('browser.perform', { action, view: whole, maxCharacters }, performed);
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
    recorded: true,
    params: tenantCall.extend({ upload: z.literal(true).describe('The messages to send follow as `$/input`.') }),
    example: { upload: true },
    item: z.object({ bytes }),
    result: empty,
  }),
  'browser.configure': method({
    ...fenced,
    summary: "Let the Bot share the User's logins, or keep its own. A change closes its browser.",
    mutates: true,
    recorded: true,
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
