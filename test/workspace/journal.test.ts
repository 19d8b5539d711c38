import { expect, test } from 'vitest';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import { Blobs } from '../../src/workspace/blobs.js';
import { Journal } from '../../src/workspace/journal.js';
import { digest } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

const contentOf = (text) => ({ type: 'file', hash: digest(text), size: text.length, mode: 0o644 });
const change = (path, text, expected = null) => ({
  path,
  content: contentOf(text),
  expected,
  writer: { kind: 'unattributed' },
});
const openStore = () => DiskStore.open(scratchDirectory());

/** The real store, with one method replaced. */
function faulty(store, name, replacement) {
  return new Proxy(store, { get: (target, key) => (key === name ? replacement : target[key].bind(target)) });
}

async function reopened(store) {
  const journal = new Journal(store, 'j/');
  await journal.refresh();
  return journal;
}

test('writes are conditional, and deletions leave tombstones', async () => {
  const store = await openStore();
  const journal = new Journal(store, 'j/');
  const [first] = await journal.commit([change('a', '1')]);
  expect(await journal.commit([change('a', '2'), change('b', '1')])).toMatchObject([{ path: 'b' }]);
  await journal.commit([{ ...change('a', '', first.generationId), content: undefined }]);
  await journal.commit([{ ...change('b', '2'), conflict: true }]);

  const fresh = await reopened(store);
  expect(fresh.history('a').map(({ content }) => content)).toEqual([contentOf('1'), undefined]);
  expect(fresh.current.get('b').content).toEqual(contentOf('1'));
  expect(fresh.history('b')).toHaveLength(2);
});

test('racing writers lose no acknowledged version through compaction, and one wins a contested path', async () => {
  const store = await openStore();
  const writers = [0, 1, 2].map(async (writer) => {
    const journal = new Journal(store, 'j/', 3);
    const acknowledged = await journal.commit([change('contested', `${writer}`)]);
    for (let index = 0; index < 12; index++)
      acknowledged.push(...(await journal.commit([change(`${writer}-${index}`, 'x')])));
    return acknowledged;
  });
  const acknowledged = (await Promise.all(writers)).flat();
  expect(acknowledged).toHaveLength(37);
  expect(new Set((await reopened(store)).current.values())).toEqual(new Set(acknowledged));
  expect((await store.list('j/')).length).toBeLessThan(10);
});

test('a writer whose entry number was freed by compaction writes again', async () => {
  const store = await openStore();
  const stale = await reopened(store);
  const busy = new Journal(store, 'j/', 2);
  for (const path of ['a', 'b', 'c']) await busy.commit([change(path, '1')]);
  expect(await stale.commit([change('a', 'stale'), change('d', '1')])).toMatchObject([{ path: 'd' }]);
  expect([...(await reopened(store)).current].map(([path, { content }]) => [path, content])).toEqual(
    ['a', 'b', 'c', 'd'].map((path) => [path, contentOf('1')]),
  );
});

test('a write whose reply is lost is recognised, and one that is lost itself is not acknowledged', async () => {
  const store = await openStore();
  const lost = () => Promise.reject(new Error('lost'));
  const mute = faulty(store, 'create', (...args) => store.create(...args).then(lost));
  expect(await new Journal(mute, 'j/').commit([change('a', '1')])).toHaveLength(1);
  await expect(new Journal(faulty(store, 'create', lost), 'j/').commit([change('b', '1')])).rejects.toThrow('lost');
  expect([...(await reopened(store)).current.keys()]).toEqual(['a']);
});

test.for(['AABB', 'AAA', 'AAAAA'])('a file that was AAAA and arrives as %s is not stored', async (arriving) => {
  const store = await openStore();
  const stored = new Blobs(store, 'user').ensure(contentOf('AAAA'), () => [Buffer.from(arriving)]);
  await expect(stored).rejects.toMatchObject({ code: 'conflict' });
  expect(await store.list('users/')).toEqual([]);
});
