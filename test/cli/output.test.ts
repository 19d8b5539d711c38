import { expect, test } from 'vitest';
import { inUnits } from '../../daemon/cli/meter.js';
import { table } from '../../daemon/cli/output.js';

test.for([
  ['ada', 3],
  ['机器人', 6],
  ['ﾎﾞｯﾄ', 4],
  ['✅', 2],
  ['👩‍💻', 2],
  ['🇯🇵', 2],
  ['Zoe\u0308', 3],
])('the column after %s lines up in a terminal', ([id, columns]) => {
  const rows = [
    ['USER', 'STATE'],
    [id, 'running'],
    ['lovelace', 'paused'],
  ];
  expect(table(rows)).toBe(`USER      STATE\n${id}${' '.repeat(10 - columns)}running\nlovelace  paused`);
});

test('the widest cell sets the width of its column, as it is printed', () => {
  const rows = [
    ['机器人', '\x1b', 'a'],
    ['b', 'c', ''],
  ];
  expect(table(rows)).toBe('机器人  \\u001b  a\nb       c');
});

test.for([
  [0, '0 B'],
  [5.5, '6 B'],
  [1023, '1023 B'],
  [1024, '1.0 KiB'],
  [1536, '1.5 KiB'],
  [1024 ** 2 - 1, '1.0 MiB'],
  [10 * 1024 ** 3, '10.0 GiB'],
])('%d bytes are shown as %s', ([bytes, text]) => {
  expect(inUnits(bytes)).toBe(text);
});
