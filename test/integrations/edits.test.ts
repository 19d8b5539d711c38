import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TextFile } from '../../src/base/text-file.js';
import { insert, view } from '../../src/integrations/anthropic/edits.js';
import { replaceIn } from '../../src/protocol/text-edits.js';

const replaced = (text, oldText, newText, all) => replaceIn(text, { oldText, newText, all }, 'oldText').text;

test.for([
  ['a\r\nb\nc\r\n', 'a\nb\nc', 'x\ny', 'x\r\ny\r\n'],
  ['a\r\nb\nc', 'b', '1\n2', 'a\r\n1\n2\nc'],
  ['a\r\nb', 'b', '1\n2', 'a\r\n1\r\n2'],
  ['a\r\nb', '\nb', '', 'a'],
  ['cafe\u0301', 'café', '$&', '$&'],
])('in %j, %j becomes %j', ([text, oldText, newText, expected]) => {
  expect(replaced(text, oldText, newText)).toBe(expected);
});

test('several matches need `all`, even if they overlap', () => {
  expect(() => replaced('aaa', 'aa', 'b')).toThrow('again in line 1');
  expect(replaced('a\r\na\na', 'a', '1\n2', true)).toBe('1\r\n2\r\n1\n2\n1\n2');
});

test('a long line is broken at each of its commas', () => {
  expect(replaced(`${'1,'.repeat(500_000)}\r\n`, ',', ',\n', true)).toBe(`${'1,\r\n'.repeat(500_000)}\r\n`);
});

test('whatever `view` shows is found, under any mix of line endings', () => {
  const endings = fc.array(fc.constantFrom('\n', '\r\n'), { minLength: 3, maxLength: 8 });
  const holds = (ends) => {
    const text = ends.map((end, index) => `line ${index}${end}`).join('');
    const shown = view(text, [2, 3]).replace(/^ *\d+\t/gm, '');
    expect(replaced(text, shown, 'X')).toBe(text.replace(/line 1\r?\nline 2/, 'X'));
  };
  fc.assert(fc.property(endings, holds), { seed: 1 });
});

test.for([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-16LE', (text) => Buffer.from(text, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(text, 'utf16le').swap16()],
])('a line inserted at the top of a %s file comes after its byte order mark', ([, saved]) => {
  const bytes = saved('\ufeffb\r\n');
  const file = new TextFile(bytes);
  expect(Buffer.from(file.encode(insert(file.decode(bytes), 0, 'ä').text))).toEqual(saved('\ufeffä\r\nb\r\n'));
});
