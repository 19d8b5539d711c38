/** The bytes that xterm sends for a key. */
import type { TerminalInput } from '../wire/calls.js';
import { keysymOfName, keysymsOfChord } from '../wire/keysyms.js';

const ESCAPE = '\x1b';

function byKeysym<T>(table: Record<string, T>): Map<number, T> {
  return new Map(Object.entries(table).map(([name, value]) => [keysymOfName(name), value]));
}

const [SHIFT, ALT, CONTROL] = [1, 2, 4];
const MODIFIERS = byKeysym({
  Shift_L: SHIFT,
  Shift_R: SHIFT,
  Alt_L: ALT,
  Alt_R: ALT,
  Control_L: CONTROL,
  Control_R: CONTROL,
});

const PLAIN = byKeysym({ Return: '\r', KP_Enter: '\r', Tab: '\t', BackSpace: '\x7f', Escape: ESCAPE });
const CURSOR = byKeysym({ Up: 'A', Down: 'B', Right: 'C', Left: 'D', End: 'F', Home: 'H' });
const FUNCTION = byKeysym({ F1: 'P', F2: 'Q', F3: 'R', F4: 'S' });
const NUMBERED = byKeysym({
  ...{ Insert: 2, Delete: 3, Page_Up: 5, Page_Down: 6 },
  ...{ F5: 15, F6: 17, F7: 18, F8: 19, F9: 20, F10: 21, F11: 23, F12: 24 },
});

const UNICODE_KEYSYM_BASE = 0x0100_0000;

/** Throws for a chord that a terminal has no bytes for. */
export function inputOfChord(chord: string): TerminalInput {
  const keysyms = keysymsOfChord(chord);
  const key = keysyms.pop() ?? 0;
  const held = keysyms.reduce((bits, keysym) => bits | (MODIFIERS.get(keysym) ?? refuse(chord)), 0);
  const [letter, number] = [CURSOR.get(key) ?? FUNCTION.get(key), NUMBERED.get(key)];
  if (number) return { text: `${ESCAPE}[${number}${held ? `;${held + 1}` : ''}~` };
  if (letter && held) return { text: `${ESCAPE}[1;${held + 1}${letter}` };
  if (letter)
    return { text: ESCAPE + (CURSOR.has(key) ? '[' : 'O') + letter, inApplicationMode: `${ESCAPE}O${letter}` };
  if (PLAIN.get(key) === '\t' && held === SHIFT) return { text: `${ESCAPE}[Z` };
  const isCharacter = key <= 0xff || (key >= UNICODE_KEYSYM_BASE && key < 2 * UNICODE_KEYSYM_BASE);
  const character = isCharacter ? String.fromCodePoint(key % UNICODE_KEYSYM_BASE) : undefined;
  // A letter alone is typed as it is written, since `G` and `g` are different commands to an editor.
  const typed = [...chord].length === 1 ? chord : held & SHIFT ? character?.toUpperCase() : character;
  const text = PLAIN.get(key) ?? (typed && held & CONTROL ? controlOf(typed) : typed) ?? refuse(chord);
  return { text: held & ALT ? ESCAPE + text : text };
}

function controlOf(character: string): string | undefined {
  if (character === '/') return '\x1f';
  return /^[ @-_a-z]$/.test(character) ? String.fromCharCode(character.charCodeAt(0) & 0x1f) : undefined;
}

function refuse(chord: string): never {
  throw new Error(`a terminal has no key ${JSON.stringify(chord)}`);
}
