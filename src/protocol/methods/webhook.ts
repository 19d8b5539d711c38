import * as z from 'zod';
import { anyCall, empty, id, text, time } from '../fields.js';
import { method } from '../method.js';
import { eventType } from './events.js';

const url = text
  .trim()
  .max(2000)
  .refine((given) => /^https?:\/\//i.test(given) && URL.canParse(given), 'write a whole http or https URL')
  .refine((given) => !/^[^/]*\/\/[^/]*%(?![\da-f]{2})[^/]*@/i.test(given), 'write a % in the password as %25');

const webhook = z.object({
  id: z.string(),
  url: z.string().describe('Without its password, if it has one.'),
  types: z.array(eventType).optional(),
  userId: z.string().optional(),
  createdAt: time,
});
export type Webhook = z.infer<typeof webhook>;

const status = webhook.extend({
  pending: z.int().describe('Events that wait to be delivered.'),
  dropped: z.int().describe('Events that were given up, for their age or their number.'),
  failure: z
    .object({ since: time, message: z.string() })
    .optional()
    .describe('Of the delivery that has been failing the longest.'),
});
export type WebhookStatus = z.infer<typeof status>;

const byAdmin = { scope: 'admin', needs: 'daemon' } as const;

export const webhookMethods = {
  'webhook.create': method({
    ...byAdmin,
    summary: 'Deliver events to a URL from now on: signed, at least once, and in order for each User.',
    mutates: true,
    audited: true,
    secretResult: true,
    params: anyCall.extend({
      url,
      types: z.array(eventType).min(1).max(100).optional().describe('By default all.'),
      userId: id.optional().describe("Only this User's events."),
    }),
    example: { url: 'http://127.0.0.1:9/', types: ['help.ended'] },
    result: webhook.extend({ secret: z.string().describe('Verifies the signatures. It is shown this once.') }),
  }),
  'webhook.list': method({
    ...byAdmin,
    summary: 'List the webhooks, and how their deliveries go.',
    params: anyCall,
    result: z.object({ webhooks: z.array(status) }),
  }),
  'webhook.delete': method({
    ...byAdmin,
    summary: 'Delete a webhook, with the events that wait for it.',
    mutates: true,
    audited: true,
    params: anyCall.extend({ id }),
    example: { id: 'webhook' },
    result: empty,
  }),
};
