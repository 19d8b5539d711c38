// Looks into a daemon's disk store, with its secret key.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { placesIn, readPlaces } from '../../dist/src/content/blob.js';
import { ChunkIndex } from '../../dist/src/content/chunk-index.js';
import { openRecordJournal } from '../../dist/src/content/record-table.js';
import { Vault } from '../../dist/src/content/vault.js';
import { DiskStore } from '../../dist/src/stores/disk/disk-store.js';
import { userPrefix } from '../../dist/src/stores/format.js';
import { SecretKey } from '../../dist/src/stores/secret-key.js';
import { storeFiles } from './workspace.js';

async function vaultOf({ stateDir, userId }) {
  const key = new SecretKey(readFileSync(join(stateDir, 'secret-key'), 'utf8').trim());
  return new Vault(await DiskStore.open(join(stateDir, 'store')), key, userPrefix(userId));
}

/** The records of the checkpoints of the host's User, their forks' too. */
export async function storedCheckpoints(host) {
  const vault = await vaultOf(host);
  const journal = openRecordJournal(vault, `${vault.prefix}checkpoints/`);
  await journal.refresh();
  return [...journal.catalogue.records.values()].map(({ record }) => record);
}

/** Each readable chunk of the host's User, as text, with the file of its blob. */
export async function storedChunks(host) {
  const vault = await vaultOf(host);
  const index = new ChunkIndex(vault);
  await index.refresh();
  const chunks = [];
  for (const blob of index.blobs.values())
    for await (const [, bytes] of readPlaces(vault, placesIn(blob)))
      if (!(bytes instanceof Error)) chunks.push({ text: String(bytes), file: join(host.stateDir, 'store', blob.key) });
  return chunks;
}

export async function blobWith(host, text) {
  return (await storedChunks(host)).find((chunk) => chunk.text === text)?.file;
}

/** The size of all that the Users of a disk store have in it. */
export function storeBytes(host) {
  return storeFiles(host, 'users').reduce(
    (sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
}
