// The store in the release's backup, in memory, and ways to convert and read it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative } from 'node:path';
import { pino } from 'pino';
import { openRecordJournal } from '../../src/content/record-table.js';
import { Vault } from '../../src/content/vault.js';
import { migrateStore } from '../../src/migration/migrate.js';
import { userPrefix } from '../../src/stores/format.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import { openRootJournal } from '../../src/workspace/stored/journal.js';
import { keysOfRoot, rootRecord } from '../../src/workspace/stored/registry.js';
import { verify } from '../../src/workspace/stored/verify.js';
import { storeOver } from '../workspace/simulation/bucket.js';

const BACKUP = join(import.meta.dirname, '../releases/0.1.0-backup');

function unpack() {
  const directory = mkdtempSync(join(tmpdir(), 'computerd-test-'));
  execFileSync('tar', ['-xzf', `${BACKUP}.tar.gz`, '-C', directory]);
  const top = join(directory, 'store');
  const paths = readdirSync(top, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  const objects = new Map(paths.sort().map((path) => [relative(top, path), readFileSync(path)]));
  const key = new SecretKey(readFileSync(join(directory, 'secret-key'), 'utf8').trim());
  rmSync(directory, { recursive: true });
  return { objects, key };
}

const release = unpack();
export const { key } = release;

/** What the release's API said. */
export const SEEN = JSON.parse(readFileSync(`${BACKUP}.json`, 'utf8'));

/** A new copy, with these Users or else all. */
export function releaseObjects(...userIds) {
  const isWanted = (name) => userIds.length === 0 || userIds.some((userId) => name.startsWith(userPrefix(userId)));
  return new Map([...release.objects].filter(([name]) => name === 'format.json' || isWanted(name)));
}

export const plainStore = (objects) => storeOver(objects, async (effect) => effect());

export const ALONE = {
  log: pino({ level: 'silent' }),
  holder: 'daemon',
  heartbeat: { async ensure() {}, async stop() {}, async addressOf() {} },
  pause: () => assert.fail('It waited for a lock.'),
};

export const migrate = (store, options) => migrateStore({ store, key, ...ALONE, ...options });

export async function damageIn(objects) {
  const { signal } = new AbortController();
  return (await verify({ store: plainStore(objects), key, signal, async onProgress() {} })).damage;
}

/** The keys that only format 1 has, and those of an unfinished migration. */
export function leftoversIn(objects) {
  return [...objects.keys()].filter((name) =>
    /\.jsonl$|\/roots\/.*\.json$|(?<!content)\/blobs\/|\/checkpoints\/(records|indexes)\/|^migration\/locks/.test(name),
  );
}

/** Each root's catalogue, by its old journal's prefix, and each User's checkpoints, by the User's prefix. */
export async function readConverted(objects) {
  const store = plainStore(objects);
  const [roots, checkpoints] = [new Map(), new Map()];
  for (const prefix of await store.folders('users/')) {
    const vault = new Vault(store, key, prefix);
    for (const space of [prefix, ...(await store.folders(`${prefix}forks/`))]) {
      for (const record of await store.list(`${space}roots/`)) {
        const { key: rootKey, root } = await vault.readJson(record.key, rootRecord);
        const journal = openRootJournal(vault, keysOfRoot(space, basename(record.key, '.sealed')).journal);
        await journal.refresh();
        roots.set(`${space}journals/${rootKey}/`, { root, journal, catalogue: journal.catalogue });
      }
    }
    const journal = openRecordJournal(vault, `${prefix}checkpoints/`);
    await journal.refresh();
    checkpoints.set(
      prefix,
      [...journal.catalogue.records.values()].map(({ record }) => record),
    );
  }
  return { roots, checkpoints };
}

/** All that a conversion must bring about, however it went. It checks that every byte is there. */
export async function outcomeOf(objects) {
  assert.deepEqual(await damageIn(objects), []);
  const { roots, checkpoints } = await readConverted(objects);
  return {
    roots: Object.fromEntries(
      [...roots].map(([name, { root, catalogue }]) => [name, [root, catalogue.snapshot().facts]]),
    ),
    checkpoints,
    others: new Map([...objects].filter(([name]) => /^format|\/(logins|computers|unconverted)\//.test(name))),
  };
}
