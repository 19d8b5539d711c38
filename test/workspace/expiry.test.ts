import { expect, test } from 'vitest';
import { Catalogue } from '../../src/workspace/stored/catalogue.js';
import { expiring } from '../../src/workspace/stored/expiry.js';

const KEEP_ALL = { historyMs: Infinity, versionsMax: Infinity, bytesMax: Infinity };

/** A version of ten bytes, whose id is its path and its time. */
const version = (path, time, more) => ({
  ...{ is: 'version', path, generationId: `${path}${time}`, writtenAt: new Date(time).toISOString() },
  content: { type: 'file', hash: `${path}${time}`, size: 10, mode: 0o644 },
  ...more,
});

const FACTS = [
  ...[1, 2, 3, 90].map((time) => version('a', time)),
  version('deleted', 4),
  version('deleted', 50, { content: undefined }),
  version('untouched', 5),
  version('untouched', 6, { conflict: true }),
  version('untouched', 7, { conflict: true }),
  { is: 'resolved', generationId: 'untouched7', at: new Date(80).toISOString() },
];

function due(retention, facts = FACTS) {
  const catalogue = new Catalogue();
  catalogue.apply({ epoch: 1, facts });
  return [...expiring([catalogue], { ...KEEP_ALL, ...retention }, 100)].map(({ generationId }) => generationId).sort();
}

test.for([
  [{}, []],
  [{ historyMs: 60 }, ['a1', 'a2']],
  [{ historyMs: 30 }, ['a1', 'a2', 'deleted4', 'deleted50']],
  [{ historyMs: 0 }, ['a1', 'a2', 'a3', 'deleted4', 'deleted50', 'untouched7']],
  [{ versionsMax: 2 }, ['a1']],
  [{ bytesMax: 25 }, ['a1', 'a2', 'deleted4']],
])('with %j, %j expire', ([retention, expired]) => {
  expect(due(retention)).toEqual(expired);
});

test('a tombstone never expires before the file that it deleted, even after the clock went back', () => {
  const facts = [version('a', 1), version('a', 99), version('a', 2, { content: undefined })];
  expect(due({ historyMs: 50 }, facts)).toEqual(['a1', 'a2', 'a99']);
});
