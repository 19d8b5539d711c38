import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { Instances } from '../base/instances.js';
import type { Computer } from '../computers/computer.js';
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
import { captureTree } from './capture.js';
import { CheckpointStore, type StoredCheckpoint } from './checkpoint-store.js';
import { childrenOf, unpack } from './unpack.js';

/** The most checkpoints with the reason `requested` that a Computer may have. One more fails with `limit-exceeded`. */
const REQUESTED_MAX = 100;

/** A Computer keeps this many checkpoints from reprovisions, and as many from restores. */
const AUTOMATIC_KEPT = 3;

/** A write that was in progress can still change a file after processes are frozen, so a capture is retried. */
const ATTEMPTS_MAX = 3;

/** The guest's own directory holds the root markers and the profiles of the managed browsers. */
const NEVER_CAPTURED = [OWN_DIRECTORY, '.config/chromium', '.cache/chromium'];

interface CheckpointsOptions {
  users: UserStores;
  workspace: Workspace;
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
  signal?: AbortSignal;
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
      const { link } = await computer.lifecycle.wake();
      if (params.reason === 'requested' && (await this.#own(computer.record, params.reason)).length >= REQUESTED_MAX)
        throw new ComputerError('limit-exceeded', `This Computer already has ${REQUESTED_MAX} checkpoints.`, {
          hint: 'Delete some.',
        });
      return whileFrozen(link, () => this.take(computer, { link, volumeSetId: computer.volumeSets.currentId }, params));
    });
  }

  /**
   * Checkpoints a guest whose processes are frozen or not yet started. The checkpoint is listed under the Computer
   * `owner`.
   */
  async take(
    computer: Computer,
    { link, volumeSetId }: { link: GuestLink; volumeSetId: string },
    { signal, checkpointId = newCheckpointId(), ...params }: CheckpointParams,
    owner = computer.record,
  ): Promise<StoredCheckpoint> {
    const { volumeSets, record } = computer;
    const excluded = await this.#excluded(computer);
    const { applied, checkpointId: parentId } = volumeSets.find(volumeSetId) ?? {};
    const add = () =>
      this.#storeOf(record).add(parentId, async (destination) => ({
        ...(await captureTree(link, destination, { excluded, signal })),
        ...params,
        ...{ checkpointId, parentId, createdAt: new Date().toISOString() },
        ...{
          computerId: owner.id,
          backendGeneration: record.backendGeneration,
          applied,
          storedBytes: destination.upload.addedBytes,
        },
      }));
    for (let attempt = 1; ; attempt++) {
      try {
        const stored = await add();
        volumeSets.note(volumeSetId, { checkpointId });
        return stored;
      } catch (error) {
        if (ComputerError.from(error).reason !== 'files_changing' || attempt === ATTEMPTS_MAX) throw error;
      }
    }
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
   * back.
   */
  async fill(
    computer: Computer,
    { link, volumeSetId }: Standby,
    checkpoint: StoredCheckpoint,
    signal?: AbortSignal,
  ): Promise<void> {
    const { home, workspace, applied, checkpointId } = checkpoint;
    const [{ reader }, excluded] = [this.#storeOf(computer.record), await this.#excluded(computer)];
    await unpack({ link, reader, checkpoint, excluded, signal }, [
      { ...home, path: TOPS.home },
      { ...workspace, path: TOPS.workspace },
    ]);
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
    const tidy = async (checkpointStore: CheckpointStore) => {
      const all = await checkpointStore.list();
      const spent = all.filter((stored) => {
        const { reason, computerId } = stored;
        const rank = all.filter((other) => other.reason === reason && other.computerId === computerId).indexOf(stored);
        const kept = {
          requested: Infinity,
          reprovision: AUTOMATIC_KEPT,
          restore: AUTOMATIC_KEPT,
          drain: 1,
          move: 1,
          fork: 0,
          check: 0,
        }[reason];
        return rank >= kept && this.#isFree(record, stored);
      });
      if (spent.length > 0) await checkpointStore.delete(spent);
    };
    await tidy(this.#storeOf(record)).catch((err: unknown) =>
      this.#options.log.warn({ err, computerId: record.id }, 'old checkpoints not deleted'),
    );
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
    return [...NEVER_CAPTURED, ...(await this.#options.workspace.mountsOf(computer))].map((path) => `${HOME}/${path}`);
  }

  #storeOf({ userId }: ComputerRecord): CheckpointStore {
    const user = this.#options.users.of(userId);
    const known = this.#stores.find(userId);
    // A User who comes back after a purge has a new UserStore.
    if (known?.user === user) return known;
    return this.#stores.add(userId, new CheckpointStore(user, this.#options.quotaBytes));
  }
}
