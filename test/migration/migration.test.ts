// The migration, on the store that the release wrote, in memory.
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { ChunkIndex } from '../../src/content/chunk-index.js';
import { ContentReader } from '../../src/content/reader.js';
import { Vault } from '../../src/content/vault.js';
import { SetAside } from '../../src/migration/set-aside.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { numberOf, userPrefix } from '../../src/stores/format.js';
import { chunkOf, listOf } from '../../src/wire/chunks.js';
import { cutBytes } from '../../src/wire/cutting.js';
import { hashOf } from '../../src/wire/files.js';
import { decodeListing } from '../../src/wire/trees.js';
import { entryOf } from '../../src/workspace/stored/facts.js';
import { canariesIn } from '../releases/canaries.js';
import {
  damageIn,
  key,
  leftoversIn,
  migrate,
  outcomeOf,
  plainStore,
  readConverted,
  releaseObjects,
  SEEN,
} from './release.js';

const [ADA, BOB, EVE] = ['ada', 'bob', 'eve'].map(userPrefix);
const original = releaseObjects();
const keysLike = (prefix, pattern, objects = original) =>
  [...objects.keys()].filter((name) => name.startsWith(prefix) && pattern.test(name.slice(prefix.length)));
const bytesOf = (objects) => [...objects.values()].reduce((sum, { length }) => sum + length, 0);
const flipped = (bytes, at = bytes.length >> 1) => Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1);

async function converted(objects = releaseObjects(), options = {}) {
  await migrate(plainStore(objects), options);
  return objects;
}

async function whole(pieces) {
  const all = [];
  for await (const piece of pieces) all.push(Buffer.from(piece));
  return Buffer.concat(all);
}

async function setAsideIn(objects, prefix) {
  const [setAside, found] = [new SetAside(new Vault(plainStore(objects), key, prefix)), new Map()];
  for (const object of await setAside.list()) found.set(object.key, hashOf(await whole(setAside.read(object))));
  return found;
}

/** `before` is called ahead of each write or deletion, and may throw. */
function storeWith(objects, before) {
  const store = plainStore(objects);
  const guarded = (verb) => async (name, body) => {
    await before(name, body);
    return store[verb](name, body);
  };
  return { ...store, put: guarded('put'), create: guarded('create'), delete: guarded('delete') };
}

/** Yields the store as it is before each write or deletion, which is all that a kill can leave. */
async function statesDuring(objects) {
  const states = [];
  await migrate(storeWith(objects, () => states.push(new Map(objects))));
  return states;
}

const expected = await outcomeOf(await converted());

test('every version, conflict and checkpoint is as the release had it, and nothing of format 1 is left', async () => {
  const objects = await converted();
  const { roots, checkpoints } = await readConverted(objects);
  expect([leftoversIn(objects), canariesIn(objects)]).toEqual([[], []]);
  expect(canariesIn(original).length).toBeGreaterThan(10);
  expect(roots.size).toBe(keysLike('users/', /\/roots\//).length);
  const kinds = new Set();
  for (const [prefix, { root, catalogue, journal }] of roots) {
    expect(root).toEqual(JSON.parse(original.get(prefix.replace(/journals\/(.*)\/$/, 'roots/$1.json'))));
    const pages = keysLike(prefix, /./).sort((a, b) => numberOf(a) - numberOf(b));
    const facts = pages.flatMap((page) => String(original.get(page)).split('\n').slice(1, -1)).map(JSON.parse);
    const of = (kind) => facts.filter(({ is }) => is === kind && kinds.add(is));
    const [horizon, ...rest] = JSON.parse(
      JSON.stringify(catalogue.snapshot().facts, (name, value) => (name === 'chunks' ? undefined : value)),
    );
    expect(rest).toEqual([...of('version'), ...of('resolved')]);
    expect(horizon.entry).toBe(of('horizon')[0]?.entry ?? 0);
    expect(catalogue.gaps.all.length > 0).toBe(horizon.entry > 0);
    await journal.append({ confirm: async () => Infinity }, (_, entry) => {
      expect(entry).toBeGreaterThan(Math.max(entryOf(catalogue.newest ?? '0'), ...pages.map(numberOf)));
    });
  }
  expect([...kinds].sort()).toEqual(['horizon', 'resolved', 'version']);
  for (const userId of ['ada', 'eve'])
    expect(checkpoints.get(userPrefix(userId)).toReversed()).toMatchObject(SEEN.checkpoints[userId]);
  for (const name of keysLike('users/', /\/(logins|computers|owners)\//))
    expect(objects.get(name)).toEqual(original.get(name));

  const before = new Map(objects);
  expect(await converted(objects)).toEqual(before);
});

test("a checkpoint's large files and listings are cut as a guest cuts them", async () => {
  const vault = new Vault(plainStore(await converted()), key, ADA);
  const reader = new ContentReader(vault, new ChunkIndex(vault));
  const childOf = async (directory, wanted) =>
    decodeListing(await whole(reader.checked(directory))).find(({ name }) => name === wanted);
  const kept = await childOf(expected.checkpoints.get(ADA)[0].workspace, 'kept');
  for (const entry of [await childOf(kept, 'large'), await childOf(kept, 'many')]) {
    expect(entry.size).toBeGreaterThan(256 * 1024);
    expect(entry.chunks).toBe(listOf(cutBytes(await whole(reader.checked(entry))).map(chunkOf)).top);
  }
});

test('after a kill at any step, the next start completes it', { timeout: 120_000 }, async () => {
  const states = await statesDuring(releaseObjects());
  expect(states.length).toBeGreaterThan(100);
  for (const objects of states) {
    // A daemon of the release would start on this, so it must still be the release's store.
    if (JSON.parse(objects.get('format.json')).version === 1)
      expect(keysLike('users/', /./, objects)).toEqual(keysLike('users/', /./));
    await converted(objects);
    expect(leftoversIn(objects)).toEqual([]);
    expect(await outcomeOf(objects)).toEqual(expected);
  }
});

test('a disk that fills at any step is reported, and the room that is asked for is enough', {
  timeout: 120_000,
}, async () => {
  const full = new ComputerError('provider-unavailable', 'The store failed.', {
    cause: Object.assign(new Error(), { code: 'ENOSPC' }),
  });
  for (let fitting = 0; ; fitting++) {
    const objects = releaseObjects();
    let left = fitting;
    const error = await migrate(storeWith(objects, (_, body) => body && left-- <= 0 && Promise.reject(full))).catch(
      (thrown) => thrown,
    );
    if (!error) return expect(fitting).toBeGreaterThan(30);
    expect(error.reason).toBe('disk_full');
    const capacity = bytesOf(objects) + /needs up to (\d+) MiB/.exec(error.message)[1] * 2 ** 20;
    await migrate({ ...plainStore(objects), room: async () => capacity - bytesOf(objects) });
    expect(await outcomeOf(objects)).toEqual(expected);
  }
});

test('it keeps out of the reserve, and deletes a User before it writes the next', async () => {
  const objects = releaseObjects();
  await expect(migrate({ ...plainStore(objects), room: async () => 0 })).rejects.toThrow(/needs up to 6 MiB/);
  for (const state of await statesDuring(objects)) {
    const isInBoth = (prefix) =>
      keysLike(prefix, /^content\//, state).length > 0 && leftoversIn(state).some((name) => name.startsWith(prefix));
    expect([ADA, BOB, EVE].filter(isInBoth).length).toBeLessThanOrEqual(1);
  }
});

test('nothing old is deleted until the new bytes have been read back', async () => {
  const spoiling = (objects, times) => {
    const store = plainStore(objects);
    const isSpoilt = (name) => name.includes('/content/blobs/') && times-- > 0;
    return { ...store, put: (name, body) => store.put(name, isSpoilt(name) ? flipped(body, 20) : body) };
  };
  const [once, always] = [releaseObjects(), releaseObjects()];
  await migrate(spoiling(once, 1));
  expect(await outcomeOf(once)).toEqual(expected);
  await expect(migrate(spoiling(always, Infinity))).rejects.toThrow('does not give back');
  expect([...original.keys()].filter((name) => !always.has(name))).toEqual([]);
  expect(await outcomeOf(await converted(always))).toEqual(expected);
});

test("a write of the release's that is under way is either converted or finds its number taken", async () => {
  const last = keysLike(BOB, /^journals\/reports.*entries/).at(-1);
  for (let step = 0, outcomes = new Set(); ; step++) {
    const objects = releaseObjects('bob');
    objects.delete(last);
    let [left, hasLanded] = [step, undefined];
    await migrate(
      storeWith(objects, (_, body) => {
        // Once deletion has begun, the release finds its journal gone, and takes the write back.
        if (!body || left-- !== 0) return;
        hasLanded = !objects.has(last);
        if (hasLanded) objects.set(last, original.get(last));
      }),
    );
    if (hasLanded === undefined) return expect(outcomes.size).toBe(2);
    const { catalogue } = (await readConverted(objects)).roots.get(last.replace(/entries.*/, ''));
    expect(catalogue.at('report.txt') !== undefined).toBe(hasLanded);
    outcomes.add(hasLanded);
  }
});

test('a lost or damaged blob leaves only its files damaged, and what it held is kept', async () => {
  const objects = releaseObjects();
  const [large] = keysLike(ADA, /^blobs\//).filter((name) => original.get(name).length === 2_500_000);
  const [lost] = keysLike(BOB, /^blobs\//).filter((name) => String(original.get(name)) === 'third of bob');
  const damaged = flipped(original.get(large));
  objects.set(large, damaged).delete(lost);
  await converted(objects);
  // The fork has the large file too.
  expect((await damageIn(objects)).map(({ userId, path }) => `${userId} ${path}`).sort()).toEqual([
    'ada large',
    'ada large',
    'bob history.txt',
  ]);
  expect(await setAsideIn(objects, ADA)).toEqual(new Map([[large, hashOf(damaged)]]));
  expect([leftoversIn(objects), canariesIn(objects)]).toEqual([[], []]);
});

test.for([
  ['a damaged snapshot', /^journals\/bot-files.*snapshots/, flipped],
  ['a damaged last entry', /^journals\/reports.*entries/, flipped],
  ['a lost snapshot', /^journals\/bot-files.*snapshots/],
  ['a damaged record', /^roots\/bot-files/, () => Buffer.from('{')],
])('a root with %s stays damaged through any kill, until the object is put back', async ([, pattern, spoil]) => {
  const sound = await outcomeOf(await converted(releaseObjects('bob')));
  const [damaged, name] = [releaseObjects('bob'), keysLike(BOB, pattern).at(-1)];
  if (spoil) damaged.set(name, spoil(original.get(name)));
  else damaged.delete(name);
  for (const objects of [...(await statesDuring(damaged)), damaged]) {
    let logged = '';
    await converted(objects, { log: pino({}, { write: (line) => (logged += line) }) });
    expect(logged).toContain(spoil ? name : name.replace(/snapshots.*/, ''));
    expect([leftoversIn(objects), canariesIn(objects)]).toEqual([[], []]);
    expect(await damageIn(objects)).toMatchObject([{ userId: 'bob', key: expect.stringContaining('/journals/') }]);
    objects.set(name, original.get(name));
    await converted(objects);
    for (const copy of keysLike(BOB, /^content\/unconverted/, objects)) objects.delete(copy);
    expect(await outcomeOf(objects)).toEqual(sound);
    expect([leftoversIn(objects), keysLike('migration/', /./, objects)]).toEqual([[], []]);
  }
});

test.for([/^checkpoints\/records/, /\.listings$/, /\.files$/])(
  'damage to %s is reported in its checkpoint, and all objects of the checkpoints are kept',
  async (pattern) => {
    const objects = releaseObjects();
    const [name] = keysLike(EVE, pattern);
    objects.set(name, Buffer.from('{'));
    const kept = new Map(keysLike(EVE, /^checkpoints/).map((one) => [one, hashOf(objects.get(one))]));
    await converted(objects);
    const detail = expect.stringContaining(SEEN.checkpoints.eve[0].checkpointId);
    expect(await damageIn(objects)).toMatchObject([{ userId: 'eve', detail }]);
    expect(await setAsideIn(objects, EVE)).toEqual(kept);
    expect(leftoversIn(objects)).toEqual([]);
  },
);
