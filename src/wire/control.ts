import * as z from 'zod';

const bots = z.union([z.literal('all'), z.array(z.string())]);

/** What the guest must know of the leases. Bots are named by their keys. */
export const control = z.object({
  /** The control epoch of every Bot that is not in `epochs`. */
  sharedEpoch: z.int(),
  epochs: z.record(z.string(), z.int()),
  /** Whose desktops a human holds: everyone's, or these Bots'. */
  held: bots,
  /** Whose background processes are to be stopped. */
  suspended: bots,
});
export type Control = z.infer<typeof control>;

/** The Bot that a call is for, and the control epoch under which the call was admitted. */
export const fenceToken = z.object({ key: z.string(), epoch: z.int() });
export type FenceToken = z.infer<typeof fenceToken>;

/** For the daemon's own commands, which no lease voids and no freeze holds up. No Bot has this key. */
export const DAEMON_FENCE_TOKEN: FenceToken = { key: 'computerd', epoch: Number.MAX_SAFE_INTEGER };
