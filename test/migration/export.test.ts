// The export, on the store that the release wrote.
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ChunkIndex } from '../../src/content/chunk-index.js';
import { Upload } from '../../src/content/upload.js';
import { Vault } from '../../src/content/vault.js';
import { exportStore } from '../../src/export/export.js';
import { userPrefix } from '../../src/stores/format.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { hashOf } from '../../src/wire/files.js';
import { onDisk } from '../../src/wire/names.js';
import { versionsOf } from '../../src/workspace/stored/changes.js';
import { local } from '../cli/local.js';
import { TREE } from '../releases/observe.js';
import { scratchDirectory } from '../support/scratch.js';
import { key, migrate, plainStore, readConverted, releaseObjects, SEEN } from './release.js';

const converted = releaseObjects();
await migrate(plainStore(converted));

const refuse = () => Promise.reject(new Error('It wrote to the store.'));

async function exported(objects, options) {
  const directory = join(scratchDirectory(), 'out');
  const store = { ...plainStore(objects), put: refuse, create: refuse, delete: refuse, scrub: refuse };
  return { directory, ...(await exportStore({ store, key, directory, ...options })) };
}

const treeIn = (directory) =>
  local(directory, TREE.replace('/workspace', 'ada/checkpoint/workspace').replace('~', '../../home'), {
    LC_ALL: 'C',
  }).trim();

test('it writes every current file with its mode and time, the open conflicts and the newest checkpoint', async () => {
  const { directory, users, damage } = await exported(converted);
  expect([users, damage, readdirSync(directory)]).toEqual([3, [], ['ada', 'bob', 'eve']]);
  for (const { userId, forkId, root, entries, conflicts } of SEEN.roots) {
    const top = join(directory, userId, forkId ? `forks/${forkId}` : '');
    const name = readdirSync(join(top, 'roots')).find((one) => one.split('.')[0] === root.kind);
    expect(local(join(top, 'roots', name), 'find . -mindepth 1 -printf x')).toHaveLength(entries.length);
    for (const { path, type, mode, contentHash, writtenAt, conflict, generationId } of [...entries, ...conflicts]) {
      const file = onDisk(join(top, ...(conflict ? ['conflicts', name, generationId] : ['roots', name]), path));
      const stats = lstatSync(file);
      expect(Math.round(stats.mtimeMs), path).toBe(Date.parse(writtenAt));
      if (type !== 'symlink') expect(stats.mode & 0o777, path).toBe(mode);
      if (type === 'directory') expect(stats.isDirectory()).toBe(true);
      else expect(hashOf(type === 'file' ? readFileSync(file) : readlinkSync(file, 'buffer')), path).toBe(contentHash);
    }
  }
  expect(readdirSync(join(directory, 'ada/roots'))).toContainEqual(expect.stringMatching(/\.canaryproject$/));
  expect(local(directory, 'cat ada/conflicts/*/*/*')).toBe('computer open.txt\n');
  expect(treeIn(directory)).toBe(SEEN.trees.second);
});

test('it takes one User, and a named checkpoint', async () => {
  const { checkpointId, label } = SEEN.checkpoints.ada.at(-1);
  const { directory } = await exported(converted, { userId: 'ada', checkpointId });
  expect([readdirSync(directory), treeIn(directory)]).toEqual([['ada'], SEEN.trees[label]]);
  await expect(exported(converted, { userId: 'bob', checkpointId })).rejects.toThrow('no such checkpoint');
  await expect(exported(converted, { userId: 'nobody' })).rejects.toThrow('nothing of this User');
});

test('it refuses a wrong key, format 1, and a directory that has anything in it', async () => {
  await expect(exported(converted, { key: new SecretKey('another') })).rejects.toThrow('key does not match');
  await expect(exported(releaseObjects())).rejects.toThrow('has format 1');
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'mine'), '');
  await expect(exported(converted, { directory })).rejects.toThrow('is not empty');
});

test('it goes on past damage, names it, and leaves no part of a damaged file', async () => {
  const objects = releaseObjects();
  const find = (userId, test) =>
    [...objects].find(([name, bytes]) => name.startsWith(userPrefix(userId)) && test(name, bytes))[0];
  const large = find('ada', (_, bytes) => bytes.length === 2_500_000);
  objects.set(large, objects.get(large).subarray(1));
  await migrate(plainStore(objects));
  objects.delete(find('eve', (name) => name.includes('/content/blobs/')));
  objects.set(
    find('bob', (name) => name.includes('/snapshots/')),
    Buffer.from('damaged'),
  );
  const { directory, damage } = await exported(objects);
  expect(damage.map(({ path }) => path.replace(/(roots|forks)\/[^/]+/g, '$1/*')).sort()).toEqual([
    'ada/forks/*/roots/*/large',
    'ada/roots/*/large',
    'bob/roots/*',
    'eve/checkpoint/home',
    'eve/checkpoint/workspace',
    'eve/roots/*/small',
  ]);
  expect(local(directory, 'find ada/roots eve -name large -o -name small; cat ada/roots/*/history.txt')).toBe(
    'third of ada',
  );
  expect(local(directory, 'cat ada/unconverted/blobs/* | wc -c')).toBe('2499999\n');
});

test('no stored name or link leads a write out of the target', async () => {
  const [objects, parent] = [new Map(converted), scratchDirectory()];
  const outside = join(parent, 'outside');
  mkdirSync(outside);
  const vault = new Vault(plainStore(objects), key, userPrefix('bob'));
  const index = new ChunkIndex(vault);
  const upload = new Upload({ vault, index, onUse() {}, write: vault.store.put });
  const link = { type: 'symlink', mode: 0o777, ...(await upload.addBytes(Buffer.from(outside))) };
  await upload.flush();
  const file = { ...link, type: 'file' };
  const refused = ['link/file', '../../../../outside/file', `${outside}/file`, 'nul\0', 'x'.repeat(300), '.'];
  const versions = [['link', link], ...refused.map((path) => [path, file]), ['last', file]];
  const [, { journal }] = [...(await readConverted(objects)).roots].find(([name]) => name.startsWith(vault.prefix));
  const changes = versions.map(([path, content]) => ({ path, content, writer: { kind: 'admin' } }));
  await journal.append({ confirm: async () => 100 }, (_, entry) => versionsOf(changes, entry));

  const { damage } = await exported(objects, { directory: join(parent, 'out'), userId: 'bob' });
  expect(damage).toHaveLength(refused.length);
  expect([readdirSync(parent), readdirSync(outside)]).toEqual([['out', 'outside'], []]);
  expect(local(parent, 'cat out/bob/roots/*/last')).toBe(outside);
});
