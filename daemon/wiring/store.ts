import { MiB } from '../../src/base/units.js';
import { DiskStore } from '../../src/stores/disk/disk-store.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import type { Config } from '../config/config.js';

export async function openStore({ store, limits }: Config): Promise<ObjectStore> {
  if (store.type === 'disk') return DiskStore.open(store.path, limits.diskReserveMiB * MiB);
  // The AWS SDK is large, so only a daemon that needs it loads it.
  const { S3Store } = await import('../../src/stores/s3/s3-store.js');
  return new S3Store(store);
}
