import type { V1PersistentVolumeClaim } from '@kubernetes/client-node';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { type Cluster, ignoringStatus, poll } from './cluster.js';

/** Past this the call fails, and the cluster goes on deleting. */
const REMOVAL_MS_MAX = MINUTE_MS;

/** The volumes of a volume set are directories on one PersistentVolumeClaim. */
export class VolumeClaims {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async has(name: string): Promise<boolean> {
    const claim = await this.#read(name);
    return claim !== undefined && !claim.metadata?.deletionTimestamp;
  }

  /** Resolves to true if the claim had to be created. */
  async ensure(name: string, body: V1PersistentVolumeClaim): Promise<boolean> {
    const found = await this.#read(name);
    if (found && !found.metadata?.deletionTimestamp) return false;
    if (found) await this.#untilGone(name);
    await this.#cluster.request('creating a volume claim', ({ core, namespace }) =>
      core.createNamespacedPersistentVolumeClaim({ namespace, body }),
    );
    return true;
  }

  async remove(name: string): Promise<void> {
    const found = await this.#cluster.request('deleting a volume claim', ({ core, namespace }) =>
      core.deleteNamespacedPersistentVolumeClaim({ namespace, name }).catch(ignoringStatus(404)),
    );
    if (found) await this.#untilGone(name);
  }

  async #untilGone(name: string): Promise<void> {
    await poll(async (waitedMs) => {
      if (!(await this.#read(name))) return true;
      if (waitedMs < REMOVAL_MS_MAX) return undefined;
      throw new ComputerError('provider-unavailable', `The volume claim ${name} is still being deleted.`);
    });
  }

  #read(name: string): Promise<V1PersistentVolumeClaim | undefined> {
    return this.#cluster.request('reading a volume claim', ({ core, namespace }) =>
      core.readNamespacedPersistentVolumeClaim({ namespace, name }).catch(ignoringStatus(404)),
    );
  }
}
