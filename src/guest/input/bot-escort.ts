import { SECOND_MS } from '../../protocol/limits.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams } from '../../wire/calls.js';
import { unseenDialog } from '../../wire/dialogs.js';
import type { XConnection } from '../x/connection.js';
import type { Dialogs } from '../x/dialogs.js';
import { type Escort, isPress, RETURN_KEYSYM } from './escort.js';

/** A program may type a file name right after the shortcut, while the dialog takes this long to come. */
const PATIENCE_MS = 3 * SECOND_MS;

/** Backspace, Tab, Shift, and Home to End. */
const EDITING_KEYSYMS = [
  0xff08, 0xff09, 0xffe1, 0xffe2, 0xff50, 0xff51, 0xff52, 0xff53, 0xff54, 0xff55, 0xff56, 0xff57,
];
const EDITING_LETTERS = 'acvxyz';
const CONTROL_KEYSYMS = [0xffe3, 0xffe4];
const SPACE_KEYSYM = 0x20;

/** A letter, a move of the caret, or a shortcut such as that for copying opens none. */
function mayOpenDialog(chord: number[]): boolean {
  const last = chord.at(-1) ?? 0;
  if (EDITING_KEYSYMS.includes(last)) return false;
  if (chord.length === 1) return last === SPACE_KEYSYM || last >> 8 === 0xff;
  return !(
    chord.length === 2 &&
    CONTROL_KEYSYMS.includes(chord[0] ?? 0) &&
    EDITING_LETTERS.includes(String.fromCharCode(last))
  );
}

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
    throw invalidated('target').with({ message: `${dialog} has come up since the last capture of the screen.` });
  };
  // A click that only leads up to keys is refused with them.
  const guardsClicks = isPinned || steps.some(({ type }) => type === 'type' || type === 'chord' || type === 'key');

  return {
    async before(step) {
      if (!isPress(step)) return;
      const isRelease = step.type === 'button' && !step.down;
      if (guardsClicks && dialogsSeen !== undefined && !isRelease) await x.sync().then(check);
      dialogs.expect(0);
    },
    async aim({ keysyms, isText }, press) {
      const { open } = await check();
      press();
      // In a document a Return is text. In a dialog it presses a button, which may well lead to another.
      if (isText ? keysyms.includes(RETURN_KEYSYM) && open.length > 0 : mayOpenDialog(keysyms))
        dialogs.expect(PATIENCE_MS);
      else if (isText) dialogs.noteText();
    },
  };
}
