import * as z from 'zod';

export const DIALOGS_MAX = 64;

/**
 * One count for each desktop rises when a dialog comes up, and when the Bot does something that may open one. So it
 * tells which came first: the Bot's look, its action, or the dialog.
 */
export const dialogNews = z.object({
  count: z.int(),
  open: z.array(z.object({ title: z.string().max(1024), since: z.int(), cause: z.int().optional() })).max(DIALOGS_MAX),
});
export type DialogNews = z.infer<typeof dialogNews>;
export type Dialog = DialogNews['open'][number];

/** A dialog that has come up since the look at the count `seen`, and not from anything that the Bot did after it. */
export function unseenDialog({ open }: DialogNews, seen: number): Dialog | undefined {
  return open.findLast(({ since, cause = 0 }) => since > seen && cause <= seen);
}
