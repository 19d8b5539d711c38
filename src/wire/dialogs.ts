import * as z from 'zod';

export const DIALOGS_MAX = 64;

/**
 * Each desktop has a counter, which rises when a dialog opens and when the Bot does something that may open one.
 * Comparing counts gives the order of the Bot's capture, its action (`cause`) and the dialog (`since`).
 * `isChosen` means that the Bot has focused the dialog by its id.
 */
export const dialogNews = z.object({
  count: z.int(),
  open: z
    .array(
      z.object({
        title: z.string().max(1024),
        since: z.int(),
        cause: z.int().optional(),
        isChosen: z.boolean().optional(),
      }),
    )
    .max(DIALOGS_MAX),
});
export type DialogNews = z.infer<typeof dialogNews>;
export type Dialog = DialogNews['open'][number];

/**
 * A dialog that opened after the Bot's capture at count `seen`, was not chosen since, and was not caused by an action
 * after the count `actedAfter`.
 */
export function unseenDialog({ open }: DialogNews, seen: number, actedAfter = seen): Dialog | undefined {
  return open.findLast(({ since, cause = 0, isChosen }) => since > seen && cause <= (isChosen ? seen : actedAfter));
}
