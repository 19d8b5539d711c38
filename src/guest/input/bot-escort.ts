import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { unseenDialog } from '../../wire/dialogs.js';
import type { XConnection } from '../x/connection.js';
import type { Dialogs } from '../x/dialogs.js';
import { type Escort, isPress, RETURN_KEYSYM } from './escort.js';

/** Keeps a Bot's keys, and its pinned clicks, from a dialog that it has neither seen nor opened. */
export function botEscort(
  x: XConnection,
  dialogs: Dialogs,
  { steps, dialogsSeen, isPinned }: Pick<CallParams<'input.act'>, 'steps' | 'dialogsSeen' | 'isPinned'>,
): Escort {
  const check = async () => {
    const news = await dialogs.current();
    const unseen = dialogsSeen === undefined ? undefined : unseenDialog(news, dialogsSeen);
    if (!unseen) return news;
    const dialog = unseen.title ? `The dialog ${JSON.stringify(unseen.title)}` : 'A dialog';
    throw invalidated('target').with({ message: `${dialog} has come up since the Bot's last look.` });
  };
  // A click that only leads up to keys is refused with them.
  const guardsClicks = isPinned || steps.some(({ type }) => type === 'type' || type === 'chord' || type === 'key');

  return {
    async before(step) {
      if (!isPress(step)) return;
      const isRelease = step.type === 'button' && !step.down;
      if (guardsClicks && dialogsSeen !== undefined && !isRelease) await x.sync().then(check);
      dialogs.expect();
    },
    async aim({ keysyms, isText }, press) {
      const { open } = await check();
      press();
      // In a document a Return is text. In a dialog it presses a button, which may well lead to another.
      if (!isText || (keysyms.includes(RETURN_KEYSYM) && open.length > 0)) dialogs.expect();
      else dialogs.expectNone();
    },
  };
}
