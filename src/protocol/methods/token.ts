import * as z from 'zod';
import { HOUR_MS, SECOND_MS } from '../../base/units.js';
import { anyCall, empty, id, label, time } from '../fields.js';
import { method } from '../method.js';
import { scope } from '../scopes.js';

const tokenInfo = z.object({
  id: z.string(),
  label: z.string().optional(),
  userId: z.string().optional(),
  botId: z.string().optional(),
  forkId: z.string().optional(),
  scopes: z.array(scope),
  createdAt: time,
  expiresAt: time.optional(),
});
export type TokenInfo = z.infer<typeof tokenInfo>;

export const tokenMethods = {
  'token.create': method({
    summary: 'Make a token for the whole daemon, one User or one Bot. It is shown only this once.',
    scope: 'admin',
    needs: 'daemon',
    mutates: true,
    audited: true,
    secretResult: true,
    params: anyCall
      .extend({
        userId: id.optional(),
        botId: id.optional(),
        forkId: id.optional().describe("A Bot's token with this reaches only that fork."),
        scopes: z.array(scope).min(1).optional().describe('By default all that its kind may have, but `memory`.'),
        ttlMs: z
          .int()
          .min(SECOND_MS)
          .max(10 * 366 * 24 * HOUR_MS)
          .optional()
          .describe('By default it never expires.'),
        label: label.optional(),
      })
      .refine(({ userId, botId }) => botId === undefined || userId !== undefined, {
        path: ['userId'],
        message: 'is required with botId',
      })
      .refine(({ botId, forkId }) => forkId === undefined || botId !== undefined, {
        path: ['botId'],
        message: 'is required with forkId',
      }),
    result: tokenInfo.extend({ token: z.string() }),
  }),
  'token.list': method({
    summary: 'List the tokens that are still valid, or those of one User or Bot.',
    scope: 'admin',
    needs: 'daemon',
    params: anyCall.extend({ userId: id.optional(), botId: id.optional() }),
    result: z.object({ tokens: z.array(tokenInfo) }),
  }),
  'token.revoke': method({
    summary: 'End a token. Its calls are aborted and its sockets closed.',
    scope: 'admin',
    needs: 'daemon',
    mutates: true,
    audited: true,
    params: anyCall.extend({ id }),
    example: { id: 'token' },
    result: empty,
  }),
};
