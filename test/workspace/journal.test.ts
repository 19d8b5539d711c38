import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Vault } from '../../src/content/vault.js';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { versionsOf } from '../../src/workspace/stored/changes.js';
import { openRootJournal } from '../../src/workspace/stored/journal.js';
import { digest } from '../support/pixels.js';
import { scratchDirectory } from '../support/scratch.js';

const contentOf = (text) => ({ type: 'file', hash: digest(text), size: text.length, mode: 0o644 });
const openStore = () => DiskStore.open(scratchDirectory());
const journalOn = (store, entriesPerSnapshot) =>
  openRootJournal(new Vault(store, new SecretKey('secret'), 'user/'), 'j/', entriesPerSnapshot);

/** Writes the path unless it exists. Resolves to the versions. */
async function create(journal, path, epoch = 1) {
  const change = { path, content: contentOf(path), writer: { kind: 'unattributed' } };
  const compose = (catalogue, entry) => (catalogue.at(path) ? undefined : versionsOf([change], entry));
  return (await journal.append({ confirm: async () => epoch }, compose)) ?? [];
}

/** The real store, with one method replaced. */
function faulty(store, name, replacement) {
  return new Proxy(store, { get: (target, key) => (key === name ? replacement : target[key].bind(target)) });
}

async function reopened(store) {
  const journal = journalOn(store);
  await journal.refresh();
  return journal;
}

const pathsIn = async (store) => (await reopened(store)).catalogue.sortedPaths;

test('racing writers lose no acknowledged version through compaction, and one wins a contested path', async () => {
  const store = await openStore();
  const writers = [0, 1, 2].map(async (writer) => {
    const journal = journalOn(store, 3);
    const acknowledged = await create(journal, 'contested');
    for (let index = 0; index < 12; index++) acknowledged.push(...(await create(journal, `${writer}-${index}`)));
    await journal.settled();
    return acknowledged;
  });
  const acknowledged = (await Promise.all(writers)).flat();
  expect(acknowledged).toHaveLength(37);
  expect(new Set((await reopened(store)).catalogue.current.values())).toEqual(new Set(acknowledged));
  expect((await store.list('j/')).length).toBeLessThan(10);
});

test('a writer whose entry number was freed by compaction writes again', async () => {
  const store = await openStore();
  const stale = await reopened(store);
  const busy = journalOn(store, 2);
  for (const path of ['a', 'b', 'c']) await create(busy, path);
  await busy.settled();
  expect(await create(stale, 'd')).toMatchObject([{ generationId: expect.stringMatching(/^4-/) }]);
  expect(await pathsIn(store)).toEqual(['a', 'b', 'c', 'd']);
});

test('a write whose reply is lost is recognised, and one that is lost itself is not acknowledged', async () => {
  const store = await openStore();
  const lost = () => Promise.reject(new Error('lost'));
  const mute = faulty(store, 'create', (...args) => store.create(...args).then(lost));
  expect(await create(journalOn(mute), 'a')).toHaveLength(1);
  await expect(create(journalOn(faulty(store, 'create', lost)), 'b')).rejects.toThrow('lost');
  expect(await pathsIn(store)).toEqual(['a']);
});

test('an owner that still believes in its claim cannot write after its successor has', async () => {
  const store = await openStore();
  const old = await reopened(store);
  await create(journalOn(store), 'a', 2);
  await expect(create(old, 'b', 1)).rejects.toMatchObject({ reason: 'displaced' });
  expect(await pathsIn(store)).toEqual(['a']);
});

test('a journal that is replaced by an older copy under a writer gets no gap', async () => {
  const [directory, copy] = [scratchDirectory(), scratchDirectory()];
  const store = await DiskStore.open(directory);
  const journal = journalOn(store);
  await create(journal, 'a');
  cpSync(directory, copy, { recursive: true });
  for (const path of ['b', 'c']) await create(journal, path);
  const { newest } = journal.catalogue;
  rmSync(directory, { recursive: true });
  cpSync(copy, directory, { recursive: true });
  await create(journal, 'd');
  expect([await pathsIn(store), journal.catalogue.hasSeen(newest)]).toEqual([['a', 'd'], false]);
});

test('an entry that is altered, cut short, swapped or missing is an error, never a shorter history', async () => {
  const directory = scratchDirectory();
  const store = await DiskStore.open(directory);
  for (const path of ['a', 'b', 'c']) await create(await reopened(store), path);
  const file = join(directory, 'j/entries/000000000002.sealed');
  const sound = readFileSync(file);
  const other = readFileSync(join(directory, 'j/entries/000000000001.sealed'));
  for (const text of [sound.with(40, sound[40] ^ 1), sound.subarray(0, -1), Buffer.alloc(0), other, undefined]) {
    if (text) writeFileSync(file, text);
    else rmSync(file);
    await expect(reopened(store)).rejects.toThrow('000000000002.sealed is damaged or missing');
  }
});
