import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { ROOT_ENTRIES_MAX } from '../../src/protocol/limits.js';
import { isWithin } from '../../src/wire/files.js';
import { Decline } from '../../src/workspace/files/answers.js';
import { deleting, writing } from '../../src/workspace/files/edits.js';
import { isoOf, justBefore, Past } from '../../src/workspace/files/past.js';
import { recentChanges } from '../../src/workspace/files/recent-changes.js';
import { planRestore } from '../../src/workspace/files/restore-plan.js';
import { Catalogue } from '../../src/workspace/stored/catalogue.js';
import { soundChanges, versionsOf } from '../../src/workspace/stored/changes.js';
import { expiring } from '../../src/workspace/stored/expiry.js';

const writer = { kind: 'unattributed' };
const KEEP_ALL = { historyMs: Infinity, versionsMax: Infinity, bytesMax: Infinity };

afterEach(() => vi.useRealTimers());

/** A root's catalogue, on a clock that moves only when it is told to. */
class Root {
  catalogue = new Catalogue();
  entry = 0;

  constructor() {
    vi.setSystemTime(1_000_000);
  }

  get tree() {
    return new Map(this.catalogue.sortedPaths.map((path) => [path, this.catalogue.at(path).content]));
  }

  get time() {
    return isoOf(this.catalogue.latestMs);
  }

  wait(milliseconds) {
    vi.setSystemTime(Date.now() + milliseconds);
  }

  commit(changes) {
    expect(soundChanges(this.catalogue, changes)).toHaveLength(changes.length);
    const facts = versionsOf(changes, ++this.entry, this.catalogue.latestMs);
    this.catalogue.apply({ epoch: 1, facts });
    return facts;
  }

  put(path, text, { type = 'file', mode } = {}) {
    this.commit(writing(this.catalogue, { path, writer }, { type, hash: text, size: text.length, mode }));
    return this.time;
  }

  remove(path) {
    this.commit(deleting(this.catalogue, { path, writer }, { recursive: true }));
    return this.time;
  }

  /** Expires versions, and reads the root again from its snapshot. */
  collect(retention, rewrite = (fact) => fact) {
    const due = [...expiring([this.catalogue], { ...KEEP_ALL, ...retention }, Date.now())];
    this.catalogue.apply({ epoch: 1, facts: due.map(({ generationId }) => ({ is: 'expired', generationId })) });
    const { facts } = structuredClone(this.catalogue.snapshot());
    this.catalogue = new Catalogue();
    this.catalogue.apply({ epoch: 1, facts: facts.map(rewrite) });
  }

  plan(at, more) {
    return planRestore(this.catalogue, { at, partial: false, writer, ...more });
  }
}

function unlessDeclined(work) {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Decline)) throw error;
  }
}

const declined = (status, text) => expect.objectContaining({ status, message: expect.stringContaining(text) });

const somePath = fc.constantFrom('a', 'd', 'd-', 'd/a', 'd/e', 'd/e/a');
const edits = [
  fc.tuple(somePath, fc.constantFrom('x', 'yy'), fc.constantFrom('file', 'symlink'), fc.constantFrom(0o600, 0o755)).map(
    ([path, text, type, mode]) =>
      (root) =>
        root.put(path, text, { type, mode }),
  ),
  fc.tuple(somePath, fc.constantFrom(0o700, 0o755)).map(
    ([path, mode]) =>
      (root) =>
        root.put(path, '', { type: 'directory', mode }),
  ),
  somePath.map((path) => (root) => root.remove(path)),
  somePath.map(
    (path) => (root) =>
      root.commit([{ path, writer, conflict: true, content: { type: 'file', hash: 'lost', size: 4, mode: 0o644 } }]),
  ),
  fc.integer({ min: -20, max: 40 }).map((milliseconds) => (root) => root.wait(milliseconds)),
];
const collection = fc
  .record({ historyMs: fc.nat(60), versionsMax: fc.nat(2), bytesMax: fc.nat(6) }, { requiredKeys: [] })
  .map((retention) => (root) => root.collect(retention));

test.for([
  ['while nothing expires', edits, false],
  ['but for the paths that it names, whatever has expired', [...edits, collection], true],
])(
  'a restore brings back the tree of its time %s, and its undo is exact',
  { timeout: 60_000 },
  ([, kinds, mayExpire]) => {
    const steps = fc.array(fc.oneof(...kinds), { minLength: 5, maxLength: 40, size: 'max' });
    fc.assert(
      fc.property(steps, fc.nat(), fc.option(somePath, { nil: undefined, freq: 2 }), (history, choice, path) => {
        const root = new Root();
        root.put('first', 'x');
        const moments = history.map((step) => {
          unlessDeclined(() => step(root));
          return { at: root.time, tree: root.tree };
        });
        const { at, tree } = moments[choice % moments.length];
        const [before, bytesBefore] = [root.tree, root.catalogue.bytes];
        const plan = unlessDeclined(() => root.plan(at, { path, partial: true }));
        if (!plan) {
          const isBelowLeaf = [...before].some(([one, { type }]) => type !== 'directory' && path.startsWith(`${one}/`));
          expect(isBelowLeaf || (!tree.has(path) && !before.has(path))).toBe(true);
          return;
        }
        if (!mayExpire) expect(plan.expired).toBeUndefined();
        if (plan.expired) expect(() => root.plan(at, { path })).toThrow(declined('expired', 'expired'));
        const [version] = root.commit(plan.changes);
        const after = root.tree;
        expect(root.catalogue.bytes).toBe(bytesBefore + plan.growthBytes);
        for (const one of new Set([...tree.keys(), ...before.keys(), ...after.keys()])) {
          const isForgotten = plan.expired?.unnamed && !root.catalogue.histories.has(one);
          const isLeftAlone = !isWithin(one, new Set([path ?? ''])) || plan.expired?.paths.includes(one) || isForgotten;
          const isParent = plan.changes.some((change) => change.content && change.path.startsWith(`${one}/`));
          if (!isLeftAlone) expect(after.get(one)).toEqual(tree.get(one));
          else if (!isParent) expect(after.get(one)).toEqual(before.get(one));
        }
        if (!version) return;
        root.wait(-1000);
        const [undone] = root.commit(root.plan(justBefore(version), { path: plan.top }).changes);
        expect(root.tree).toEqual(before);
        root.commit(root.plan(justBefore(undone), { path: plan.top }).changes);
        expect(root.tree).toEqual(after);
      }),
      { numRuns: Number(process.env.SEEDS ?? 1500) },
    );
  },
);

test('a file that changes often is missing only for the times that have expired, and affects no other', () => {
  const root = new Root();
  const start = root.put('calm', 'x');
  const [first, , third] = ['1', '2', '3', '4'].map((text) => root.put('busy', text));
  root.remove('calm');
  root.collect({ versionsMax: 1 });
  expect(() => root.plan(first)).toThrow(declined('expired', '"busy"'));
  expect(root.plan(first, { partial: true })).toMatchObject({
    changes: [{ path: 'calm' }],
    expired: { paths: ['busy'], unnamed: false },
  });
  expect(root.plan(first, { path: 'calm' }).changes).toHaveLength(1);
  expect(root.plan(third).changes).toMatchObject([{ path: 'busy', content: { hash: '3' } }, { path: 'calm' }]);
  expect(root.plan(start).changes).toEqual([{ path: 'busy', writer }, expect.objectContaining({ path: 'calm' })]);
});

test('a database is restored with its logs, and a database or repository is never restored in part', () => {
  const root = new Root();
  const paths = ['app.db', 'app.db-wal', '.git/HEAD', '.git/index', 'other'];
  const before = paths.map((path) => root.put(path, '1')).at(-1);
  for (const path of [...paths, 'app.db-journal']) root.put(path, '2');
  const changed = (more) => root.plan(before, more).changes.map(({ path }) => path);
  expect(changed({ path: 'app.db' })).toEqual(['app.db-journal', 'app.db', 'app.db-wal']);

  for (const path of ['app.db-wal', '.git/index']) root.put(path, '3');
  root.collect({ versionsMax: 1 });
  expect(() => changed({ path: 'app.db' })).toThrow(declined('expired', 'app.db-wal'));
  expect(changed({ partial: true })).toEqual(['other']);
});

test('once all versions of a deleted file have expired, its name is gone, but not that something was there', () => {
  const root = new Root();
  root.put('kept', 'x');
  const [during, since] = [root.put('secret', 'x'), root.remove('secret')];
  root.wait(100);
  root.collect({ historyMs: 50 });
  expect(JSON.stringify(root.catalogue.snapshot())).not.toContain('secret');
  expect(() => root.plan(during)).toThrow(declined('expired', 'may have expired'));
  expect(() => new Past(root.catalogue, during).require('secret')).toThrow(declined('expired', 'secret'));
  expect([root.plan(since).changes, root.plan(during, { path: 'kept' }).changes]).toEqual([[], []]);
});

test('a snapshot with only a horizon is trusted from its last version on, and deletes nothing before that', () => {
  const root = new Root();
  const old = root.put('a', '1');
  const other = root.put('b', '1');
  const last = root.put('a', '2');
  root.collect({ versionsMax: 0 }, ({ gaps: _, ...fact }) => fact);
  root.remove('b');
  root.collect({});
  for (const at of [old, other]) expect(() => root.plan(at)).toThrow(declined('expired', '"a"'));
  for (const at of [other, last])
    expect(root.plan(at, { partial: true }).changes).toMatchObject([{ path: 'b', content: {} }]);
  expect(root.plan(last).expired).toBeUndefined();
});

test('a restored file has its old modification time, and no mark of the directory that it came from', () => {
  const root = new Root();
  const content = { type: 'file', hash: 'x', size: 1, mode: 0o644, chunks: ['x'] };
  root.commit([{ path: 'a', content, writer, origin: 'marker', modifiedAtMs: 5 }]);
  const at = root.put('b', 'x');
  for (const path of ['a', 'b']) root.remove(path);
  expect(root.plan(at).changes).toEqual([
    { path: 'a', content, writer, modifiedAtMs: 5 },
    expect.objectContaining({ path: 'b', modifiedAtMs: Date.parse(at) }),
  ]);
});

test('a full root takes a restore only if that adds no entry', () => {
  const root = new Root();
  const at = root.put('a', 'x');
  root.remove('a');
  root.put('b', 'x');
  root.catalogue.entries = ROOT_ENTRIES_MAX;
  expect(() => root.plan(at, { path: 'a' })).toThrow(expect.objectContaining({ code: 'limit-exceeded' }));
  expect(root.plan(at).changes).toHaveLength(2);
});

test('changes that come together are one row, but a deletion never joins a write', () => {
  const root = new Root();
  root.put('old', 'x');
  root.wait(10_000);
  for (const path of ['d/a', 'd/b', 'd/c', 'd/a']) root.put(path, 'x');
  const whole = root.time;
  root.remove('d/a');
  root.put('log', 'x');
  root.remove('d');
  const rows = (more) => recentChanges(root.catalogue, { removals: false, limit: 20, ...more });
  expect(rows().map(({ written, removed }) => `+${written} -${removed}`)).toEqual([
    '+0 -2',
    '+1 -0',
    '+0 -1',
    '+3 -0',
    '+1 -0',
  ]);
  for (const more of [{ removals: true }, { path: 'd', limit: 1 }])
    expect(rows(more)).toMatchObject([{ before: whole, after: root.time, removed: 3 }]);
  expect(rows({ until: rows({ limit: 2 })[1].before })).toEqual(rows().slice(2));
});
