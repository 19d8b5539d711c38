import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MiB } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import { SecretKey } from '../../src/stores/secret-key.js';
import type { Config } from '../config/config.js';
import { readSecret, STATE_FILES } from '../config/state-directory.js';

export async function openStore({ store, limits }: Config): Promise<ObjectStore> {
  if (store.type === 'disk') return DiskStore.open(store.path, limits.diskReserveMiB * MiB);
  // The AWS SDK is large, so only a daemon that needs it loads it.
  const { S3Store } = await import('../../src/stores/s3/s3-store.js');
  return new S3Store(store);
}

/** Makes neither a key nor a store where there is none. The paths that are given replace the configuration's. */
export async function openForExport(
  config: Config,
  given: { store?: string; key?: string },
): Promise<{ store: ObjectStore; key: SecretKey }> {
  const keyPath = given.key ?? join(config.stateDir, STATE_FILES.secretKey);
  const storePath = given.store ?? (config.store.type === 'disk' ? config.store.path : undefined);
  if (!existsSync(keyPath))
    throw new ComputerError('not-found', `There is no secret key at ${keyPath}.`, { hint: 'Name it with --key.' });
  if (storePath !== undefined && !existsSync(storePath))
    throw new ComputerError('not-found', `There is no store at ${storePath}.`, {
      hint: 'Name it with --store, or name a configuration with --config.',
    });
  const store = storePath === undefined ? await openStore(config) : DiskStore.forReading(storePath);
  return { store, key: new SecretKey(readSecret(keyPath)) };
}
