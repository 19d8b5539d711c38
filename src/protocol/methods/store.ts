import * as z from 'zod';
import { anyCall, id, userCall } from '../fields.js';
import { DAMAGE_LISTED_MAX } from '../limits.js';
import { method } from '../method.js';
import { root } from '../roots.js';

const checked = z.object({ users: z.int(), roots: z.int(), versions: z.int(), bytes: z.int() });

const damage = z.object({
  userId: z.string().optional(),
  key: z.string().describe('The object in the store.'),
  detail: z.string(),
  root: root.optional(),
  path: z.string().optional(),
  generationId: z.string().optional(),
});
export type Damage = z.infer<typeof damage>;

export const storeMethods = {
  'store.verify': method({
    summary: 'Read every journal, and check the bytes of every version against their hash. Changes nothing.',
    scope: 'admin',
    needs: 'daemon',
    params: anyCall.extend({
      userId: id.optional().describe('By default every User in the store.'),
      progress: z.boolean().default(false).describe('Send the counts so far as items.'),
    }),
    deadlineMs: () => Infinity,
    item: checked,
    result: checked.extend({
      damaged: z.int(),
      damage: z.array(damage).describe(`The first ${DAMAGE_LISTED_MAX}.`),
    }),
  }),
  'store.collect': method({
    summary: "Expire a User's old versions and delete their bytes now, as the daemon does by itself from time to time.",
    scope: 'admin',
    needs: 'user',
    whileDraining: 'refused',
    params: userCall,
    deadlineMs: () => Infinity,
    result: z.object({ expiredVersions: z.int(), deletedBlobs: z.int() }),
  }),
};
