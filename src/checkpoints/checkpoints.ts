import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { canonicalJson } from '../base/canonical.js';
import { Instances } from '../base/instances.js';
import type { Computer } from '../computers/computer.js';
import type { Backend } from '../computers/link/backend.js';
import { whileFrozen } from '../computers/link/freeze.js';
import type { GuestLink } from '../computers/link/guest-link.js';
import type { Standby } from '../computers/link/guests.js';
import type { ComputerRecord } from '../computers/record.js';
import { ComputerError } from '../protocol/errors.js';
import { type Checkpoint, checkpoint as checkpointSchema } from '../protocol/methods/checkpoint.js';
import { HOME, OWN_DIRECTORY } from '../wire/guest.js';
import { TOPS } from '../wire/trees.js';
import type { UserStores } from '../workspace/stored/user-stores.js';
import type { Workspace } from '../workspace/workspace.js';
import { captureTree, type Destination } from './capture.js';
import { CheckpointStore, type StoredCheckpoint } from './checkpoint-store.js';
import type { Grafts } from './grafts.js';
import { childrenOf, unpack } from './unpack.js';

/** The most checkpoints with the reason `requested` that a Computer may have. One more fails with `limit-exceeded`. */
const REQUESTED_MAX = 100;

/** How many checkpoints of each reason a Computer keeps, besides those in use. */
const KEPT: Record<Checkpoint['reason'], number> = {
  ...{ requested: Infinity, automatic: 3, destroy: 3, reprovision: 3, restore: 3 },
  ...{ drain: 1, move: 1, fork: 0, check: 0 },
};

/** A file can change between being hashed and being read, so a capture is retried. What it has stored is not sent again. */
const ATTEMPTS_MAX = 5;

/** The unsynced paths of a Computer must fit in one message to its guest. */
const UNSYNCED_CHARACTERS_MAX = 8_000_000;

/**
 * The guest's own directory holds the root markers and the profiles of the managed browsers. Openbox writes a new log for
 * each desktop, which would make an untouched Computer look changed.
 */
const NEVER_CAPTURED = [OWN_DIRECTORY, '.config/chromium', '.cache/chromium', '.cache/openbox'];

interface CheckpointsOptions {
  users: UserStores;
  workspace: Workspace;
  grafts: Grafts;
  quotaBytes: number;
  log: Logger;
  /** Whether a fork that has not been discarded depends on the checkpoint. */
  isNeeded(userId: string, checkpointId: string): boolean;
}

export interface CheckpointParams extends Pick<Checkpoint, 'reason' | 'label'> {
  /**
   * Lets the caller choose the id, so that it can protect the checkpoint from deletion before the checkpoint exists.
   */
  checkpointId?: string;
  /** Programs are running. Otherwise they must be frozen, ended or not yet started. */
  isLive?: boolean;
  signal?: AbortSignal;
}

interface Source {
  link: GuestLink;
  volumeSetId: string;
  /** The paths to take from inside the durable roots. */
  included?: string[];
}

/**
 * How many idle Users keep their CheckpointStore. Past this, the least recently used are dropped.
 */
const IDLE_USERS_MAX = 64;

export function newCheckpointId(): string {
  return `ck-${randomBytes(8).toString('hex')}`;
}

export function describeCheckpoint(stored: StoredCheckpoint): Checkpoint {
  return checkpointSchema.parse(stored);
}

export class Checkpoints {
  readonly #options: CheckpointsOptions;
  readonly #stores = new Instances<CheckpointStore>(IDLE_USERS_MAX);
  readonly #inUse: string[] = [];

  constructor(options: CheckpointsOptions) {
    this.#options = options;
  }

  create(computer: Computer, params: CheckpointParams): Promise<StoredCheckpoint> {
    return computer.volumeMutex.run(async () => {
      const backend = await computer.lifecycle.wake();
      if (params.reason === 'requested' && (await this.#own(computer.record, params.reason)).length >= REQUESTED_MAX)
        throw new ComputerError('limit-exceeded', `This Computer already has ${REQUESTED_MAX} checkpoints.`, {
          hint: 'Delete some.',
        });
      // The sync finds the paths that only the checkpoint can keep.
      await this.#options.grafts.finish(computer, backend);
      await Promise.all([
        this.#options.workspace.hooks.sync(backend, { last: false }),
        computer.installs.save(backend),
      ]);
      return whileFrozen(backend.link, () => this.takeOfBackend(computer, backend, params));
    });
  }

  /** Like `take`, with the paths that the backend's last sync has left out. */
  async takeOfBackend(computer: Computer, backend: Backend, params: CheckpointParams): Promise<StoredCheckpoint> {
    const { paths = [], failedMounts } = this.#options.workspace.unsyncedOf(backend) ?? {};
    const { id: volumeSetId = computer.volumeSets.currentId, hasGrafts } = computer.volumeSets.current ?? {};
    if (!failedMounts || hasGrafts)
      throw new ComputerError('provider-failure', 'The durable roots cannot be synced, so no checkpoint was made.', {
        reason: 'sync_failed',
        retryable: true,
      });
    if (paths.reduce((sum, { length }) => sum + length, 0) > UNSYNCED_CHARACTERS_MAX)
      throw new ComputerError('limit-exceeded', 'The durable roots have too many unsynced paths for a checkpoint.');
    return this.take(
      computer,
      { link: backend.link, volumeSetId, included: paths.map((path) => `${HOME}/${path}`) },
      params,
    );
  }

  /** Checkpoints a guest. The checkpoint is listed under the Computer `owner`. */
  async take(
    computer: Computer,
    source: Source,
    params: CheckpointParams,
    owner = computer.record,
  ): Promise<StoredCheckpoint> {
    const { record } = computer;
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#attempt(computer, source, params, owner);
      } catch (error) {
        const { reason } = ComputerError.from(error);
        const lacksRoom = reason === 'quota' || reason === 'disk_full';
        const mayHelp = reason === 'files_changing' || (lacksRoom && (await this.dropOlderAutomatic(record)));
        if (!mayHelp || attempt === ATTEMPTS_MAX) throw error;
      }
    }
  }

  async #attempt(
    computer: Computer,
    { link, volumeSetId, included = [] }: Source,
    { signal, isLive = false, checkpointId = newCheckpointId(), ...params }: CheckpointParams,
    owner: ComputerRecord,
  ): Promise<StoredCheckpoint> {
    const { volumeSets, record } = computer;
    const { applied, checkpointId: parentId } = volumeSets.find(volumeSetId) ?? {};
    const facts = {
      ...params,
      checkpointId,
      parentId,
      computerId: owner.id,
      backendGeneration: record.backendGeneration,
    };
    const excluded = await this.#excluded(computer);
    const checkpointStore = this.#storeOf(record);
    let latest = await this.latest(record);
    const isAutomatic = params.reason === 'automatic';
    const fill = async (destination: Destination) => {
      const scan = await link.call('tree.scan', { excluded, included, isLive }, { signal });
      const createdAt = new Date().toISOString();
      let isStored = false;
      try {
        await captureTree(link, destination, scan, signal);
        isStored = true;
      } finally {
        await link.call('tree.finish', { isStored }).catch(() => {});
      }
      const made = { ...scan, ...facts, applied, createdAt, storedBytes: destination.upload.addedBytes };
      // Another checkpoint may have been added while this one waited for its turn.
      latest = await this.latest(record);
      return isAutomatic && latest?.reason === 'automatic' && holdsTheSame(latest, made) ? undefined : made;
    };
    const made = await checkpointStore.add(latest?.checkpointId ?? parentId, fill);
    // Automatic checkpoints come and go, so they are nobody's parent.
    if (!isAutomatic) volumeSets.note(volumeSetId, { checkpointId });
    return made ?? (latest as StoredCheckpoint);
  }

  /** The newest checkpoint of the files that the Computer has now, or had when its volumes were lost. */
  async latest(record: ComputerRecord): Promise<StoredCheckpoint | undefined> {
    return latestOf(record, await this.#storeOf(record).list());
  }

  /**
   * Lists the checkpoint again with the reason `destroy`, so that the next Computer's automatic checkpoints do not
   * displace it. Resolves to the new id, or to undefined if the checkpoint has been deleted.
   */
  async keepPastDestroy(record: ComputerRecord, sourceId: string): Promise<string | undefined> {
    const checkpointStore = this.#storeOf(record);
    const kept = await checkpointStore.add(sourceId, async () => {
      const source = (await checkpointStore.list()).find(({ checkpointId }) => checkpointId === sourceId);
      const news = { checkpointId: newCheckpointId(), computerId: record.id, label: undefined, storedBytes: 0 };
      return source && { ...source, ...news, reason: 'destroy' as const };
    });
    await this.tidy(record);
    return kept?.checkpointId;
  }

  async list(record: ComputerRecord, limit: number): Promise<Checkpoint[]> {
    return (await this.#own(record)).slice(0, limit).map(describeCheckpoint);
  }

  get(record: ComputerRecord, checkpointId: string): Promise<StoredCheckpoint> {
    return this.#storeOf(record).get(checkpointId);
  }

  /** No checkpoint with this id is deleted until `work` has ended. */
  async holding<T>(checkpointId: string, work: () => Promise<T>): Promise<T> {
    this.#inUse.push(checkpointId);
    return work().finally(() => this.#inUse.splice(this.#inUse.indexOf(checkpointId), 1));
  }

  /**
   * Unpacks a checkpoint into a standby. Paths that have since become durable roots are skipped, so no root is rolled
   * back. The roots get the unsynced paths of the checkpoints `grafted`.
   */
  async fill(
    computer: Computer,
    standby: Standby,
    checkpoint: StoredCheckpoint,
    { signal, grafted = [checkpoint] }: { signal?: AbortSignal; grafted?: StoredCheckpoint[] } = {},
  ): Promise<void> {
    const { link, volumeSetId } = standby;
    const { home, workspace, applied, checkpointId } = checkpoint;
    const [{ reader }, excluded] = [this.#storeOf(computer.record), await this.#excluded(computer)];
    await unpack({ link, reader, checkpoint, excluded, signal }, [
      { ...home, path: TOPS.home },
      { ...workspace, path: TOPS.workspace },
    ]);
    await this.#options.grafts.stage(computer, standby, grafted, signal);
    computer.volumeSets.note(volumeSetId, { applied, checkpointId });
  }

  /**
   * Unpacks one directory of a checkpoint's `/workspace` into the guest's staging area, and resolves to its path there.
   */
  async fetchDirectory(
    record: ComputerRecord,
    link: GuestLink,
    checkpoint: StoredCheckpoint,
    name: string,
    signal?: AbortSignal,
  ): Promise<string> {
    const { reader } = this.#storeOf(record);
    const path = `${HOME}/${OWN_DIRECTORY}/staging/${randomBytes(8).toString('hex')}`;
    for await (const entries of childrenOf(reader, [{ ...checkpoint.workspace, path: '' }])) {
      const found = entries.find((entry) => entry.name === name && entry.type === 'directory');
      if (found) return unpack({ link, reader, checkpoint, signal }, [{ ...found, path }]).then(() => path);
    }
    throw new ComputerError('conflict', `${TOPS.workspace}/${name} is no longer a directory.`);
  }

  async delete(record: ComputerRecord, checkpointId: string): Promise<void> {
    const stored = await this.#storeOf(record).get(checkpointId);
    if (!this.#isFree(record, stored))
      throw new ComputerError('conflict', 'This checkpoint is in use.', {
        hint: 'Discard the forks that rest on it, or wait for its restore.',
      });
    const checkpointStore = this.#storeOf(record);
    await checkpointStore.delete([stored]);
    await checkpointStore.user.sweep().catch((err: unknown) => this.#options.log.warn({ err }, 'collection failed'));
  }

  /**
   * Deletes the automatic checkpoints that are no longer needed. A failure only wastes space until the next call, so it
   * is logged and not thrown.
   */
  async tidy(record: ComputerRecord): Promise<void> {
    try {
      const spent = await this.#spent(record, KEPT);
      if (spent.length > 0) await this.#storeOf(record).delete(spent);
    } catch (err) {
      this.#options.log.warn({ err, computerId: record.id }, 'old checkpoints not deleted');
    }
  }

  /** Makes room, at the quota or on a full disk. Resolves to whether it has deleted any. */
  async dropOlderAutomatic(record: ComputerRecord): Promise<boolean> {
    const checkpointStore = this.#storeOf(record);
    const spent = await this.#spent(record, { ...KEPT, automatic: 0 });
    // The checkpoint that is being written may be what waits for the room. It comes here itself if it finds none.
    if (spent.length === 0 || checkpointStore.isWriting) return false;
    await checkpointStore.delete(spent);
    await checkpointStore.user.sweep();
    return true;
  }

  async #spent(record: ComputerRecord, kept: typeof KEPT): Promise<StoredCheckpoint[]> {
    const own = await this.#own(record);
    const latest = latestOf(record, own);
    return own.filter((stored) => {
      const rank = own.filter(({ reason }) => reason === stored.reason).indexOf(stored);
      return rank >= kept[stored.reason] && stored !== latest && this.#isFree(record, stored);
    });
  }

  /** Deletes a fork's checkpoints. A User's go with the rest of their files. */
  async purge(record: ComputerRecord): Promise<void> {
    const own = record.forkId ? await this.#own(record) : [];
    if (own.length > 0) await this.#storeOf(record).delete(own);
  }

  #isFree({ userId, carriedId }: ComputerRecord, { checkpointId }: StoredCheckpoint): boolean {
    return (
      checkpointId !== carriedId && !this.#inUse.includes(checkpointId) && !this.#options.isNeeded(userId, checkpointId)
    );
  }

  async #own(record: ComputerRecord, reason?: Checkpoint['reason']): Promise<StoredCheckpoint[]> {
    const all = await this.#storeOf(record).list();
    return all.filter((stored) => stored.computerId === record.id && stored.reason === (reason ?? stored.reason));
  }

  async #excluded(computer: Computer): Promise<string[]> {
    const mounts = (await this.#options.workspace.rootsOf(computer)).map(({ mount }) => mount);
    return [...NEVER_CAPTURED, ...mounts].map((path) => `${HOME}/${path}`);
  }

  #storeOf({ userId }: ComputerRecord): CheckpointStore {
    const user = this.#options.users.of(userId);
    const known = this.#stores.find(userId);
    // A User who comes back after a purge has a new UserStore.
    if (known?.user === user) return known;
    return this.#stores.add(userId, new CheckpointStore(user, this.#options.quotaBytes));
  }
}

/** `all` has the newest first. */
export function latestOf({ id, origin }: ComputerRecord, all: StoredCheckpoint[]): StoredCheckpoint | undefined {
  if (!origin) return undefined;
  const isSince = ({ computerId, backendGeneration, reason }: StoredCheckpoint) =>
    computerId === id && backendGeneration >= origin.backendGeneration && KEPT[reason] > 0;
  return all.find(isSince) ?? all.find(({ checkpointId }) => checkpointId === origin.checkpointId);
}

function holdsTheSame(one: StoredCheckpoint, other: StoredCheckpoint): boolean {
  const contentsOf = ({ home, workspace, applied }: StoredCheckpoint) => canonicalJson({ home, workspace, applied });
  return contentsOf(one) === contentsOf(other);
}
