import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ancestorsOf, sameContent } from '../../src/wire/files.js';
import { Groups } from '../../src/wire/groups.js';
import { plan } from '../../src/workspace/sync/planner.js';

const DIRECTORY = { type: 'directory', hash: '', size: 0, mode: 0o755 };
const file = (hash) => ({ type: 'file', hash, size: 1, mode: 0o644 });

/** `{a: 'x', d: {b: 'y'}}` is the file a, the directory d and the file d/b. */
function entries(nested, prefix = '') {
  return Object.entries(nested).flatMap(([name, value]) =>
    typeof value === 'string'
      ? [[prefix + name, file(value)]]
      : [[prefix + name, DIRECTORY], ...entries(value, `${prefix}${name}/`)],
  );
}

function situation(agreed, computer, store, { blocked = [], writable = true, groups = [] } = {}) {
  const tree = (nested) => new Map(entries(nested));
  return {
    agreed: tree(agreed),
    computer: tree(computer),
    store: tree(store),
    blocked: new Set(blocked),
    writable,
    groups: new Groups(groups),
  };
}

test.for([
  ['nothing changed', [{ a: '1' }, { a: '1' }, { a: '1' }], {}],
  ['an edit on the Computer', [{ a: '1' }, { a: '2' }, { a: '1' }], { a: 'push' }],
  ['an edit in the store', [{ a: '1' }, { a: '1' }, { a: '2' }], { a: 'pull' }],
  ['the same edit on both', [{ a: '1' }, { a: '2' }, { a: '2' }], { a: 'agree' }],
  ['different edits', [{ a: '1' }, { a: '2' }, { a: '3' }], { a: 'conflict' }],
  ['a deletion against an edit in the store', [{ a: '1' }, {}, { a: '2' }], { a: 'pull' }],
  ['an edit against a deletion in the store', [{ a: '1' }, { a: '2' }, {}], { a: 'conflict' }],
  ['no agreement', [{}, { a: '1', b: '1' }, { a: '2', c: '1' }], { a: 'conflict', b: 'push', c: 'pull' }],
  ['a read-only root', [{ a: '1' }, { b: '1' }, { a: '1' }, { writable: false }], { a: 'restore', b: 'conflict' }],
  [
    'a read-only root on a strange volume',
    [{}, { a: '2', b: '1' }, { a: '1' }, { writable: false }],
    { a: 'conflict', b: 'conflict' },
  ],
  [
    'a database that the store replaced while its log grew',
    [
      { db: '1', 'db-wal': '1' },
      { db: '1', 'db-wal': '2' },
      { db: '2', 'db-wal': '1' },
      { groups: [['db', 'db-wal']] },
    ],
    { db: 'pull', 'db-wal': 'conflict' },
  ],
  [
    'a new input in the directory of a running job',
    [{ job: { out: '1' } }, { job: { out: '2' } }, { job: { out: '1', in: '1' } }, { groups: [['job']] }],
    { 'job/in': 'pull', 'job/out': 'push' },
  ],
  [
    'a repository that both sides changed',
    [
      { '.git': { a: '1', b: '1' } },
      { '.git': { a: '3', c: '1' } },
      { '.git': { a: '2', b: '1' } },
      { groups: [['.git']] },
    ],
    { '.git/a': 'conflict', '.git/b': 'pull', '.git/c': 'conflict' },
  ],
  ['an unreadable directory', [{ d: { a: '1' } }, { d: {} }, { d: { a: '1' } }, { blocked: ['d'] }], {}],
  [
    'a new file in a directory that the store deleted',
    [{ d: {} }, { d: { a: '1' } }, {}],
    { d: 'push', 'd/a': 'push' },
  ],
  [
    'a new file in a directory that the store replaced',
    [{ d: {} }, { d: { a: '1' } }, { d: '1' }],
    { d: 'pull', 'd/a': 'conflict' },
  ],
  [
    'a file in place of a directory that the store added to',
    [{ d: {} }, { d: '1' }, { d: { a: '1' } }],
    { d: 'conflict', 'd/a': 'pull' },
  ],
])('%s', ([, sides, verdicts]) => {
  expect(Object.fromEntries(plan(situation(...sides)).map(({ path, verdict }) => [path, verdict]))).toEqual(verdicts);
});

test('both sides end as one sound tree, and no edit is lost', () => {
  const level = (below) => fc.record({ a: below, b: below }, { requiredKeys: [] });
  const leaf = fc.constantFrom('1', '2', '3');
  const tree = level(fc.oneof(leaf, level(fc.oneof(leaf, level(leaf)))));
  const property = fc.property(tree, tree, tree, fc.boolean(), (agreed, computer, store, writable) => {
    const before = situation(agreed, computer, store, { writable });
    const after = { computer: new Map(before.computer), store: new Map(before.store) };
    const moves = plan(before);
    for (const { verdict, path, wanted } of moves) {
      const side = verdict === 'push' ? after.store : after.computer;
      if (wanted) side.set(path, wanted);
      else side.delete(path);
    }

    expect(after.computer).toEqual(after.store);
    for (const path of after.store.keys())
      for (const above of ancestorsOf(path)) expect(after.store.get(above)).toEqual(DIRECTORY);
    if (!writable) return void expect(after.store).toEqual(before.store);
    const edits = (side) =>
      [...side].filter(([path, content]) => content.type === 'file' && !sameContent(before.agreed.get(path), content));
    for (const [path, content] of edits(before.store)) expect(after.store.get(path)).toEqual(content);
    for (const [path, content] of edits(before.computer)) {
      const isPreserved = moves.some((move) => move.path === path && move.verdict === 'conflict');
      expect(isPreserved || sameContent(after.store.get(path), content)).toBe(true);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
