import { z } from 'zod';
import { anyCall, time } from '../fields.js';
import { method } from '../method.js';

const warning = z.object({
  name: z.string(),
  message: z.string(),
  hint: z.string().optional(),
  blocking: z.boolean().describe('Whether it keeps the daemon from serving Computers.'),
});
export type Warning = z.infer<typeof warning>;

export const daemonMethods = {
  'daemon.status': method({
    summary: "Report the daemon's version, providers and health.",
    scope: 'admin',
    needs: 'daemon',
    params: anyCall,
    result: z.object({
      version: z.string(),
      instanceId: z.string(),
      startedAt: time,
      providers: z.array(z.string()),
      ready: z.boolean(),
      warnings: z.array(warning),
    }),
  }),
};
