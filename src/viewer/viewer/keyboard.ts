/** Characters are sent as text, so the person's layout need not match the desktop's. Other keys are sent by name. */
import type { Clipboards } from './clipboards.js';
import { IS_APPLE, modifiersOf } from './modifiers.js';
import type { Remote } from './remote.js';

/** Tab goes to the desktop, so this is the way out to the page's buttons. */
export const LEAVE_KEY = 'F8';

const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F\d+|ContextMenu)$/;

/** Safari ends a composition before the Enter that confirms it, and marks that key only so. */
const INPUT_METHOD_KEY = 229;

/** An on-screen keyboard reports a deletion only if the field has something to delete. */
const PADDING = ' '.repeat(8);

/** On a layout without Latin letters, a shortcut is identified by the key's physical position. */
function shortcutKeyOf({ key, code }: KeyboardEvent): string {
  if (key === ' ') return 'space';
  return /^[!-~]$/.test(key) ? key.toLowerCase() : (/^(?:Key|Digit)(.)$/.exec(code)?.[1]?.toLowerCase() ?? key);
}

/**
 * Translates a Mac's caret keys. Option+Left moves by a word there, but Alt+Left would take the desktop's browser back
 * a page, so it becomes Ctrl+Left. Command+Left moves to the start of the line, so it becomes Home.
 */
function fromApple(keys: string): string {
  const [, modifier, shift = '', key] = /^(ctrl|alt)\+(shift\+)?(ArrowLeft|ArrowRight|Backspace)$/.exec(keys) ?? [];
  if (modifier === 'alt') return `ctrl+${shift}${key}`;
  return key?.startsWith('Arrow') ? shift + (key === 'ArrowLeft' ? 'Home' : 'End') : keys;
}

/** `field` is invisible, and has the focus so that dead keys, input methods and on-screen keyboards can write to it. */
export function listenToKeyboard(
  field: HTMLTextAreaElement,
  remote: Remote,
  clipboards: Clipboards,
  onLeave: () => void,
): void {
  let pasteKeys = 'ctrl+v';
  field.addEventListener('keydown', (event) => {
    const { key } = event;
    if (event.isComposing || event.keyCode === INPUT_METHOD_KEY || !remote.isInControl) return;
    const modifiers = modifiersOf(event);
    const isAltGraph = event.getModifierState('AltGraph') || (IS_APPLE && !modifiers.includes('ctrl'));
    const isCharacter = [...key].length === 1;
    const isText = isCharacter && (isAltGraph || modifiers.every((name) => name === 'shift'));
    if (!isCharacter && !NAMED.test(key)) return;
    const pressed = [...modifiers, isCharacter ? shortcutKeyOf(event) : key].join('+');
    const keys = IS_APPLE ? fromApple(pressed) : pressed;
    if (!isText && /^(ctrl\+(shift\+)?v|shift\+Insert)$/.test(keys)) {
      // The browser answers with a paste event, which has the text.
      pasteKeys = keys;
      return;
    }
    event.preventDefault();
    if (key === LEAVE_KEY) onLeave();
    else if (isText) remote.type(key);
    else if (/^ctrl\+(shift\+)?[cx]$/.test(keys)) {
      clipboards.expectCopy();
      void remote.copy(keys).then((isCopied) => (isCopied ? clipboards.copyAgain() : undefined));
    } else remote.act({ type: 'key', keys });
  });
  field.addEventListener('paste', (event) => {
    event.preventDefault();
    clipboards.paste(event.clipboardData?.getData('text/plain') ?? '', pasteKeys);
    pasteKeys = 'ctrl+v';
  });
  forwardText(field, remote);
}

/** Sends the field's changes. A phone's keyboard composes every word, so on a phone unfinished text is sent too. */
function forwardText(field: HTMLTextAreaElement, remote: Remote): void {
  const sendsUnfinished = matchMedia('(pointer: coarse)').matches;
  let sent: string[] = [];
  const reset = () => {
    sent = [...PADDING];
    field.value = PADDING;
  };
  const forward = (isComposing: boolean) => {
    if (isComposing && !sendsUnfinished) return;
    const now = [...field.value];
    const differing = sent.findIndex((character, index) => character !== now[index]);
    const same = differing < 0 ? sent.length : differing;
    if (same < sent.length) remote.act({ type: 'key', keys: 'Backspace', repeat: sent.length - same });
    if (same < now.length) remote.type(now.slice(same).join(''));
    sent = now;
    if (!isComposing) reset();
  };
  field.addEventListener('input', (event) => forward((event as InputEvent).isComposing));
  field.addEventListener('compositionend', () => forward(false));
  field.addEventListener('focus', reset);
  // A tap may move the desktop's caret, after which a correction of the unfinished word would edit something else.
  if (sendsUnfinished) addEventListener('pointerdown', reset, { capture: true });
}
