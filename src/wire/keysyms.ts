/** Key names and text, as X keysyms. */
import keysymTable from 'x11/lib/keysyms.js';

const UNICODE_KEYSYM_BASE = 0x0100_0000;
const KEYSYM = { tab: 0xff09, return: 0xff0d };

/** Each X key name, with the other names that the DOM, models and people use for it. */
const ALIASES: Record<string, string> = {
  Control_L: 'ctrl control ctl controlleft ctrlleft',
  Control_R: 'controlright ctrlright',
  Shift_L: 'shift shiftleft',
  Shift_R: 'shiftright',
  Alt_L: 'alt option opt altleft',
  Alt_R: 'altright',
  ISO_Level3_Shift: 'altgr altgraph',
  Super_L: 'super cmd command meta win windows os metaleft winleft',
  Super_R: 'metaright winright',
  Return: 'enter',
  Escape: 'esc',
  BackSpace: 'bksp',
  Delete: 'del',
  Insert: 'ins',
  space: 'spacebar',
  Up: 'arrowup uparrow',
  Down: 'arrowdown downarrow',
  Left: 'arrowleft leftarrow',
  Right: 'arrowright rightarrow',
  Page_Up: 'pgup',
  Page_Down: 'pgdn pgdown',
  Print: 'printscreen prtsc prtscr',
  Menu: 'contextmenu apps',
  grave: 'backquote backtick',
  apostrophe: 'quote',
  minus: 'dash',
  equal: 'equals',
  period: 'dot',
  KP_Enter: 'numpadenter',
  KP_Add: 'numpadadd',
  KP_Subtract: 'numpadsubtract',
  KP_Multiply: 'numpadmultiply',
  KP_Divide: 'numpaddivide',
  KP_Decimal: 'numpaddecimal',
  KP_Equal: 'numpadequal',
  less: 'intlbackslash',
};

/** Keys of multimedia keyboards, which the core list of keysyms lacks. */
const VENDOR_KEYS: Record<string, number> = {
  'xf86back browserback': 0x1008_ff26,
  'xf86forward browserforward': 0x1008_ff27,
  'xf86reload browserrefresh': 0x1008_ff73,
  'xf86audiolowervolume audiovolumedown': 0x1008_ff11,
  'xf86audiomute audiovolumemute': 0x1008_ff12,
  'xf86audioraisevolume audiovolumeup': 0x1008_ff13,
  'xf86audioplay mediaplaypause': 0x1008_ff14,
  'xf86audiostop mediastop': 0x1008_ff15,
  'xf86audioprev mediatrackprevious': 0x1008_ff16,
  'xf86audionext mediatracknext': 0x1008_ff17,
  'xf86homepage browserhome': 0x1008_ff18,
  'xf86search browsersearch': 0x1008_ff1b,
  'xf86stop browserstop': 0x1008_ff28,
  'xf86copy copy': 0x1008_ff57,
  'xf86cut cut': 0x1008_ff58,
  'xf86paste paste': 0x1008_ff6d,
};

function fold(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

const exactNames = new Map(
  Object.entries(keysymTable).flatMap(([name, entry]) =>
    entry ? [[name.replace(/^XK_/, ''), entry.code] as const] : [],
  ),
);

/** Where two X names differ only in case, such as `Eacute` and `eacute`, the lower-case name comes later and wins. */
const foldedNames = new Map([
  ...[...exactNames].map(([name, keysym]) => [fold(name), keysym] as const),
  ...Object.entries(ALIASES).flatMap(([name, aliases]) =>
    aliases.split(' ').map((alias) => [alias, exactNames.get(name)] as const),
  ),
  ...Object.entries(VENDOR_KEYS).flatMap(([names, keysym]) => names.split(' ').map((name) => [name, keysym] as const)),
]);

/** Undefined for a control character other than a tab or a line feed. */
function keysymOfCharacter(character: string): number | undefined {
  if (character === '\n') return KEYSYM.return;
  if (character === '\t') return KEYSYM.tab;
  if (/\p{Cc}/u.test(character)) return undefined;
  const codePoint = character.codePointAt(0) ?? 0;
  return codePoint <= 0xff ? codePoint : UNICODE_KEYSYM_BASE + codePoint;
}

/** A letter names its key in either case: `CTRL+A` is not `ctrl+shift+a`. Throws for a name that is no key. */
export function keysymOfName(name: string): number {
  const folded = fold(name)
    .replace(/^(?:key|digit)([a-z0-9])$/, '$1')
    .replace(/^numpad(\d)$/, 'kp$1');
  const keysym = [...name].length === 1 ? keysymOfCharacter(name.toLowerCase()) : foldedNames.get(folded);
  if (keysym === undefined) throw new Error(`${JSON.stringify(name)} is not a key`);
  return keysym;
}

/** The keys of a chord such as `ctrl+shift+t`, in order. A `+` where a name should begin is the plus key. */
export function keysymsOfChord(chord: string): number[] {
  const keysyms: number[] = [];
  for (let rest = chord.trim() || chord; ; ) {
    const end = rest.indexOf('+', 1);
    const name = end < 0 ? rest : rest.slice(0, end);
    keysyms.push(keysymOfName(name.trim() || name));
    if (end < 0) return keysyms;
    rest = rest.slice(end + 1).trimStart();
    if (rest === '') throw new Error(`${JSON.stringify(chord)} ends without a key`);
  }
}

/** One keysym for each character. Any kind of line end is one Return. Throws for a character that has no key. */
export function keysymsOfText(text: string): number[] {
  return [...text.replace(/\r\n?/g, '\n')].map((character) => {
    const keysym = keysymOfCharacter(character);
    if (keysym !== undefined) return keysym;
    const hex = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
    throw new Error(`the control character U+${hex} cannot be typed; use a key action`);
  });
}
