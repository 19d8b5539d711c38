import * as z from 'zod';
import { MINUTE_MS } from '../../base/units.js';
import { empty, id, label, tenantCall, time, linkTtlMs as ttlMs, userCall } from '../fields.js';
import { WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { computerState, rebindReason } from './computer.js';
import { helpRequest, lease, leaseScope } from './control.js';

const linkParams = tenantCall.extend({
  control: z.boolean().default(false).describe('Whether it may take over. That needs the scope `human`.'),
  scope: leaseScope.default('desktop-gui').describe('Of the lease that it takes.'),
  ttlMs,
  name: label.trim().min(1).optional().describe('Of the person, for those whom their lease keeps out.'),
});

const link = z.object({
  id: z.string(),
  url: z.string().describe('Its secret is in the fragment, which a browser sends nowhere.'),
  expiresAt: time,
  message: z.string().optional().describe('Why the desktop cannot be seen just now.'),
});
export type ViewerLink = z.infer<typeof link>;

const presence = z.object({
  userId: z.string(),
  botId: z.string(),
  forkId: z.string().optional(),
  state: computerState,
  backendGeneration: z.int(),
  reason: rebindReason.optional().describe('Why that generation began. It may come a moment after the generation.'),
  link: z
    .object({
      control: z.boolean(),
      scope: leaseScope,
      endsSoonAt: time.optional().describe('When it expires, from 5 minutes before that.'),
      downloads: z.string().optional().describe("The Bot's directory for downloads, if the link may use files."),
    })
    .optional()
    .describe('For a caller who came by a link.'),
  lease: lease
    .pick({ id: true, ownerId: true, holder: true })
    .extend({
      isOwn: z.boolean(),
      canResume: z.literal(true).optional().describe("Its link has expired, and the caller's may take it over."),
      canMove: z
        .literal(true)
        .optional()
        .describe("The caller's link holds it on another device, and may move it here."),
    })
    .optional()
    .describe('The one that covers this desktop.'),
  helpRequests: z.array(helpRequest),
});
export type Presence = z.infer<typeof presence>;

const issuing = {
  scope: 'screen',
  needs: 'user',
  mutates: true,
  audited: true,
  secretResult: true,
  result: link,
} as const;

export const viewerMethods = {
  'viewer.open': method({
    summary: "Make a link with which a person watches the Bot's desktop, or takes it over. Wakes nothing.",
    ...issuing,
    alsoNeeds: ({ control }) => (control ? 'human' : undefined),
    capability: 'viewer',
    params: linkParams,
  }),
  'viewer.renew': method({
    summary: 'Extend a link from now. Its address stays.',
    ...issuing,
    params: userCall.extend({ id, ttlMs }),
    example: { id: 'link' },
  }),
  'viewer.revoke': method({
    summary: 'End a link, with its streams and its lease.',
    scope: 'screen',
    needs: 'user',
    mutates: true,
    audited: true,
    deadlineMs: () => WAKE_MS_MAX,
    params: userCall.extend({ id }),
    example: { id: 'link' },
    result: empty,
  }),
  'presence.connect': method({
    summary: "Bring the Bot's desktop up from any state, and then make a link to it.",
    ...issuing,
    alsoNeeds: ({ control }) => (control ? 'human' : undefined),
    deadlineMs: ({ waitMs }) => waitMs + WAKE_MS_MAX,
    params: linkParams.extend({
      progress: z.boolean().default(false).describe('Send each state that the Computer passes as an item.'),
      waitMs: z
        .int()
        .min(0)
        .max(30 * MINUTE_MS)
        .default(2 * MINUTE_MS)
        .describe('For an update, an engine or a place on the host. After that the link comes with a `message`.'),
    }),
    item: z.object({ state: computerState, message: z.string() }),
  }),
  'presence.watch': method({
    summary:
      "Stream what a viewer shows beside the screen: the Computer's state, who is in control, and requests for help.",
    scope: 'screen',
    needs: 'user',
    endless: true,
    params: tenantCall,
    item: presence,
    result: empty,
  }),
};
