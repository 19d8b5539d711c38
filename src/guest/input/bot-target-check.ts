import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { unseenDialog } from '../../wire/dialogs.js';
import type { XConnection } from '../x/connection.js';
import { isFunctionKey, KEYSYM } from '../x/constants.js';
import type { Dialogs } from '../x/dialogs.js';
import { isPress, type TargetCheck } from './target-check.js';

const EDITING_KEYSYMS = [KEYSYM.backspace, KEYSYM.tab, KEYSYM.shift, KEYSYM.rightShift];
const EDITING_LETTERS = 'acvxyz';
const CONTROL_KEYSYMS = [KEYSYM.control, KEYSYM.rightControl];

/** False for keys that open no dialog: a letter, a move of the caret, or an editing shortcut such as Ctrl+C. */
function mayOpenDialog(chord: number[]): boolean {
  const last = chord.at(-1) ?? 0;
  if (EDITING_KEYSYMS.includes(last) || (last >= KEYSYM.home && last <= KEYSYM.end)) return false;
  if (chord.length === 1) return last === KEYSYM.space || isFunctionKey(last);
  return !(
    chord.length === 2 &&
    CONTROL_KEYSYMS.includes(chord[0] ?? 0) &&
    EDITING_LETTERS.includes(String.fromCharCode(last))
  );
}

/** Keeps a Bot's keys, and its pinned clicks, from going to a dialog that the Bot has neither seen nor opened. */
export function botTargetCheck(
  x: XConnection,
  dialogs: Dialogs,
  { steps, dialogsSeen, isPinned }: Pick<CallParams<'input.act'>, 'steps' | 'dialogsSeen' | 'isPinned'>,
): TargetCheck {
  const check = async (actedAfter?: number) => {
    const news = await dialogs.current();
    const unseen = dialogsSeen === undefined ? undefined : unseenDialog(news, dialogsSeen, actedAfter);
    if (!unseen) return news;
    const dialog = unseen.title ? `The dialog ${JSON.stringify(unseen.title)}` : 'A dialog';
    throw invalidated('target').with({ message: `${dialog} has come up since the last capture of the screen.` });
  };
  // If the batch also has keys, its clicks are checked too, so that a click is not sent when its keys would be refused.
  const guardsClicks = isPinned || steps.some(({ type }) => type === 'type' || type === 'chord' || type === 'key');
  // A pinned click is aimed by a capture that does not show the dialog, even if an earlier batch of the Bot's opened it.
  const clicksActedAfter = isPinned ? dialogs.count : undefined;

  return {
    async before(step, { isSynced }) {
      if (!isPress(step)) return;
      const isRelease = step.type === 'button' && !step.down;
      if (guardsClicks && dialogsSeen !== undefined && !isRelease) {
        if (!isSynced) await x.sync();
        await check(clicksActedAfter);
      }
      dialogs.expect('click');
    },
    async aim({ keysyms, isText }, press) {
      const { open } = await check();
      press();
      // In a document, Return is just text. In a dialog it presses a button, which may open another dialog.
      if (isText ? keysyms.includes(KEYSYM.return) && open.length > 0 : mayOpenDialog(keysyms)) dialogs.expect('key');
      else if (isText) dialogs.noteText();
    },
  };
}
