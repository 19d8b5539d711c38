import * as z from 'zod';
import { argument, empty, id, linkTtlMs, tenantCall, time, userCall } from '../fields.js';
import { method } from '../method.js';
import { runId } from './exec.js';

const preview = z.object({
  id: z.string(),
  url: z.string().describe('Its host name is its secret. Whoever has it can use it.'),
  botId: z.string(),
  port: z.int().optional(),
  path: z.string().optional().describe('Absolute.'),
  expiresAt: time,
});
export type Preview = z.infer<typeof preview>;

export const previewMethods = {
  'preview.open': method({
    summary: "Make a link to a web server on the Computer's loopback, or to download one file.",
    scope: 'computer',
    alsoNeeds: ({ port }) => (port === undefined ? 'files' : 'exec'),
    needs: 'tenant',
    dependsOn: ['backendGeneration'],
    mutates: true,
    audited: true,
    secretResult: true,
    capability: 'previews',
    recorded: true,
    params: tenantCall
      .extend({
        port: z
          .int()
          .min(1)
          .max(65_535)
          .optional()
          .describe('Of a server that speaks HTTP. That needs the scope `exec`.'),
        path: argument
          .min(1)
          .max(4096)
          .optional()
          .describe('Of a file, as in `file.read`. That needs the scope `files`.'),
        runId,
        ttlMs: linkTtlMs,
      })
      .refine(({ port, path }) => (port === undefined) !== (path === undefined), {
        path: ['port'],
        message: 'give either port or path',
      }),
    example: { port: 8000 },
    result: preview.extend({ message: z.string().optional().describe('Why the link may not work for its reader.') }),
  }),
  'preview.list': method({
    summary: 'List the links that the caller could have made.',
    scope: 'computer',
    needs: 'user',
    params: userCall,
    result: z.object({ previews: z.array(preview) }),
  }),
  'preview.revoke': method({
    summary: 'End a link, with its connections.',
    scope: 'computer',
    needs: 'user',
    mutates: true,
    audited: true,
    whileDraining: 'served',
    params: userCall.extend({ id }),
    example: { id: 'link' },
    result: empty,
  }),
};
