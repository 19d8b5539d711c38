import * as z from 'zod';

/** Where the bytes with this hash are stored. A later place for the same hash replaces an earlier one. */
export const place = z.object({
  is: z.literal('place'),
  hash: z.string(),
  size: z.int(),
  blob: z.string(),
  offset: z.int(),
});
export type Place = z.infer<typeof place>;
