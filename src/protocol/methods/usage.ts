import * as z from 'zod';
import { anyCall, id, moment } from '../fields.js';
import { method } from '../method.js';

const amounts = z.object({
  runningMs: z.int().describe("Summed over the User's containers, those of forks too."),
  pausedMs: z.int(),
  unmeasuredMs: z.int().describe('The part of those times for which the provider told nothing of CPU and memory.'),
  cpuMs: z.int(),
  memoryMiBSeconds: z.int().describe('What was in use, less the cache that the kernel can drop.'),
  networkBytes: z.int().describe('Sent and received by the containers.'),
  calls: z.int(),
});
export type Amounts = z.infer<typeof amounts>;

const usage = z.object({
  userId: z.string(),
  ...amounts.shape,
  storedBytes: z.int().describe('In the store at the end of the period: files, their history and checkpoints.'),
});
export type UserUsage = z.infer<typeof usage>;

export const usageMethods = {
  'usage.get': method({
    summary: 'What each User has used in a period, as measured outside their Computers. Wakes nothing.',
    scope: 'usage',
    needs: 'daemon',
    unmetered: true,
    params: anyCall
      .extend({
        userId: id.optional().describe('By default every User who has used or stored anything.'),
        from: moment.optional().describe('By default, from the beginning.'),
        to: moment.optional().describe('By default, until now.'),
      })
      .refine(({ from, to }) => !from || !to || Date.parse(from) <= Date.parse(to), {
        path: ['to'],
        message: 'must not be before from',
      }),
    result: z.object({ users: z.array(usage) }),
  }),
};
