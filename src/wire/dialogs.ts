import * as z from 'zod';

export const DIALOGS_MAX = 64;

/**
 * Each desktop has a counter, which rises when a dialog opens and when the Bot does something that may open one.
 * Comparing counts gives the order of the Bot's capture, its action (`cause`) and the dialog (`since`).
 */
export const dialogNews = z.object({
  count: z.int(),
  open: z.array(z.object({ title: z.string().max(1024), since: z.int(), cause: z.int().optional() })).max(DIALOGS_MAX),
});
export type DialogNews = z.infer<typeof dialogNews>;
export type Dialog = DialogNews['open'][number];

/** A dialog that opened after the Bot's capture at count `seen`, and was not caused by an action after that capture. */
export function unseenDialog({ open }: DialogNews, seen: number): Dialog | undefined {
  return open.findLast(({ since, cause = 0 }) => since > seen && cause <= seen);
}
