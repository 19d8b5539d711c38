import * as z from 'zod';

const point = z.object({ x: z.int(), y: z.int() });
const keysyms = z.array(z.int());

/** An input action as the guest runs it: checked by the host, with names resolved to X buttons and keysyms. */
export const step = z.discriminatedUnion('type', [
  z.object({ type: z.literal('click'), at: point, buttons: z.array(z.int()), hold: keysyms }),
  z.object({ type: z.literal('button'), button: z.int(), down: z.boolean() }),
  z.object({ type: z.literal('drag'), path: z.array(point), button: z.int(), hold: keysyms }),
  z.object({ type: z.literal('type'), keysyms }),
  z.object({ type: z.literal('chord'), keysyms, repeat: z.int(), holdMs: z.int() }),
  z.object({ type: z.literal('key'), keysym: z.int(), down: z.boolean() }),
  z.object({ type: z.literal('releaseAll') }),
  z.object({ type: z.literal('wait'), milliseconds: z.int() }),
]);
export type Step = z.infer<typeof step>;
export type Point = z.infer<typeof point>;
