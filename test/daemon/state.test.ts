import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createLogger } from '../../daemon/wiring/logger.js';
import { botKeyOf } from '../../src/computers/ids.js';
import { State } from '../../src/state/state.js';
import { digest } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

test('migrations run once, in order, each all or nothing, and after a copy', () => {
  const path = join(scratchDirectory(), 'state.db');
  const [first, second] = ['CREATE TABLE t (n); INSERT INTO t VALUES (1)', 'INSERT INTO t VALUES (2)'];
  new State(path, [first]).close();
  expect(() => new State(path, [first, 'INSERT INTO t VALUES (9); nonsense'])).toThrow();
  const state = new State(path, [first, second]);
  expect(state.all('SELECT n FROM t').map(({ n }) => n)).toEqual([1, 2]);
  state.close();
  expect(() => new State(path, [first])).toThrow('has version 6');

  const copy = new State(`${path}.version-5`, [first]);
  expect(copy.all('SELECT n FROM t').map(({ n }) => n)).toEqual([1]);
  copy.close();
});

test('a state that is too old is refused, and keeps its version', () => {
  const path = join(scratchDirectory(), 'state.db');
  const state = new State(path, ['CREATE TABLE t (n)']);
  state.run('PRAGMA user_version = 4');
  state.close();
  for (const _ of ['first', 'again']) expect(() => new State(path)).toThrow('has version 4; this computerd needs 5');
});

test('logs hold no secrets', () => {
  const lines = [];
  const log = createLogger('info', ['s3cret-key'], { write: (line) => lines.push(line) });
  log.info(
    { token: 'hidden', request: { headers: { authorization: 'hidden' } }, err: new Error('s3cret-key') },
    'kept s3cret-key',
  );
  expect(JSON.parse(lines[0]).msg).toBe('kept [redacted]');
  expect(lines[0]).not.toMatch(/hidden|s3cret/);
});

test.for([
  ['Ada Lovelace', 'ada-lovelace'],
  ['../x', 'x'],
  ['机器人', 'bot'],
  [' Résumé ﬁle ', 're-sume-file'],
  [`${'a'.repeat(27)} b`, `${'a'.repeat(27)}-`],
])('the key of the Bot %s begins with %s', ([id, slug]) => {
  expect(botKeyOf(id)).toBe(`${slug}-${digest(id.trim()).slice(0, 12)}`);
});
