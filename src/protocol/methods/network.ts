import * as z from 'zod';
import { text, time, userCall } from '../fields.js';
import { hasWholeWildcard, hostRule, WEB_PORTS } from '../hosts.js';
import { WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { allowList, networkPolicy } from '../recipe.js';

export const destination = z.object({ host: z.string(), port: z.int() });

export const refusalReason = z
  .enum(['not_listed', 'private_address', 'no_internet', 'other_name', 'wrong_protocol', 'too_many_connections'])
  .describe('Why it was refused.');
export type RefusalReason = z.infer<typeof refusalReason>;

const logEntry = destination.extend({
  allowed: z.boolean(),
  reason: refusalReason.optional(),
  failure: z.string().optional().describe('Why the last connection to an allowed host could not be made.'),
  connections: z.int(),
  sentBytes: z.int(),
  receivedBytes: z.int(),
  firstAt: time,
  lastAt: time,
});
export type LogEntry = z.infer<typeof logEntry>;

/** The variables that the Computer or its gateway needs for itself. */
const RESERVED =
  /^(PATH|HOME|USER|SHELL|PWD|DISPLAY|LANG|TZ|LD_.*|COMPUTERD_.*|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_FILE|.*_CA_(BUNDLE|CERTS)|GIT_SSL_CAINFO|PIP_CERT|SYSTEM_WGETRC)$/i;

const secretName = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'write the name of a variable, such as API_KEY')
  .refine((name) => !RESERVED.test(name), 'is a variable that the Computer needs for itself');

const secretHost = hostRule
  .refine((rule) => !hasWholeWildcard(rule), 'must not stand for every host or every port')
  .refine(
    (rule) => !rule.endsWith(`:${WEB_PORTS.http}`),
    'must be a port for HTTPS, since a secret is never sent in the clear',
  );

const secretInfo = z.object({
  name: z.string(),
  hosts: z.array(z.string()),
  placeholder: z.string().describe("What the variable holds. It stays the same when the secret's value changes."),
  updatedAt: time,
});
export type SecretInfo = z.infer<typeof secretInfo>;

const rebound = z.boolean().describe('The Computer needed a new container, to go through the gateway.');

const changing = {
  scope: 'lifecycle',
  needs: 'user',
  mutates: true,
  audited: true,
  primaryOnly: true,
  deadlineMs: () => WAKE_MS_MAX,
} as const;

export const networkMethods = {
  'network.configure': method({
    summary: "Set the hosts that the User's Computer and its forks may reach, and cut their connections to any other.",
    ...changing,
    capability: 'network',
    params: userCall.extend({
      allow: allowList.nullable().describe(`${allowList.description} \`null\` lifts the list.`),
    }),
    example: { allow: null },
    result: z.object({ network: networkPolicy, rebound }),
  }),
  'network.log': method({
    summary: 'List what the Computer has reached through the gateway, and what was refused. Never wakes it.',
    scope: 'computer',
    needs: 'user',
    params: userCall,
    result: z.object({
      entries: z.array(logEntry).describe('One for each host, port and verdict. The latest come first.'),
    }),
  }),
  'secret.set': method({
    summary:
      "Give commands a variable with a placeholder, which becomes the value in HTTPS requests to the secret's hosts.",
    ...changing,
    capability: 'secrets',
    params: userCall.extend({
      name: secretName,
      value: text
        .trim()
        .min(8, 'must have at least 8 characters, or ordinary words in responses would be taken for it')
        .max(8192)
        .regex(/^[ -~]*$/, 'must be one line of printable ASCII, since it goes into a header'),
      hosts: z.array(secretHost).min(1).max(100).describe('As in an allow-list. Without a port, 443.'),
    }),
    example: { name: 'API_KEY', value: 'an example', hosts: ['example.com'] },
    result: secretInfo.extend({ rebound }),
  }),
  'secret.list': method({
    summary: "List the User's secrets, without their values.",
    scope: 'computer',
    needs: 'user',
    params: userCall,
    result: z.object({ secrets: z.array(secretInfo) }),
  }),
  'secret.delete': method({
    summary: 'Delete a secret, and cut the connections to its hosts.',
    ...changing,
    params: userCall.extend({ name: secretName }),
    example: { name: 'API_KEY' },
    result: z.object({}),
  }),
};
