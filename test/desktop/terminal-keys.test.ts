import { expect, test } from 'vitest';
import { inputOfChord } from '../../src/desktop/terminal-keys.js';

test.for(
  Object.entries({
    ...{ Enter: '\r', esc: '\x1b', Backspace: '\x7f', space: ' ', G: 'G', 'shift+g': 'G', é: 'é', 日: '日' },
    ...{ 'CTRL+C': '\x03', 'ctrl+[': '\x1b', 'ctrl+space': '\0', 'alt+b': '\x1bb', 'shift+Tab': '\x1b[Z' },
    ...{
      Up: '\x1b[A',
      'ctrl+Right': '\x1b[1;5C',
      PageDown: '\x1b[6~',
      'shift+Delete': '\x1b[3;2~',
      F1: '\x1bOP',
      F10: '\x1b[21~',
    },
  }),
)('%s', ([chord, text]) => {
  expect(inputOfChord(chord).text).toBe(text);
});

test('an arrow has other bytes for a full-screen program, and a key that has no bytes is refused', () => {
  expect(inputOfChord('Down').inApplicationMode).toBe('\x1bOB');
  for (const chord of ['super+a', 'ctrl+1', 'Print', 'a+b', 'nothing'])
    expect(() => inputOfChord(chord)).toThrow(/key/);
});
