import { expect, test } from 'vitest';
import { keysymsOfChord, keysymsOfText } from '../../src/wire/keysyms.js';

const [CTRL, SHIFT, SUPER, RETURN] = [0xffe3, 0xffe1, 0xffeb, 0xff0d];

test.for([
  [['Enter', 'ENTER', 'Return', 'return', '\n'], [RETURN]],
  [['Page_Down', 'PageDown', 'PAGEDOWN', 'page down', 'pgdn', 'Next'], [0xff56]],
  [['cmd', 'Meta', 'WIN', 'super', 'Super_L'], [SUPER]],
  [
    ['CTRL+A', 'Control+a', 'ctrl + KeyA', 'Control_L+A'],
    [CTRL, 0x61],
  ],
  [
    ['ctrl++', 'ctrl+plus', 'ctrl + +'],
    [CTRL, 0x2b],
  ],
  [
    ['ctrl+shift+-', 'Ctrl+Shift+Minus'],
    [CTRL, SHIFT, 0x2d],
  ],
  [[' ', 'space', 'SPACE'], [0x20]],
  [['F12', 'f12'], [0xffc9]],
  [['Numpad7', 'KP_7'], [0xffb7]],
  [['é', 'É', 'eacute'], [0xe9]],
])('%j are one chord', ([spellings, keysyms]) => {
  for (const spelling of spellings) expect(keysymsOfChord(spelling), spelling).toEqual(keysyms);
});

test.for(['ctrl+Nope', 'ctrl+', 'ctrl a', 'constructor', 'NoSymbol', '\x07'])('%j is refused', (chord) => {
  expect(() => keysymsOfChord(chord)).toThrow(/key/);
});

test('every kind of line end is one Return', () => {
  expect(keysymsOfText('\n\r\n\r')).toEqual([RETURN, RETURN, RETURN]);
});
