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
import type { ObjectStore } from '../stores/object-store.js';
import { HOME, OWN_DIRECTORY } from '../wire/guest.js';
import { TOPS } from '../wire/trees.js';
import type { UserStores } from '../workspace/stored/user-stores.js';
import type { Workspace } from '../workspace/workspace.js';
import { captureTree } from './capture.js';
import { CheckpointStore, type StoredCheckpoint } from './checkpoint-store.js';
import { unpack } from './unpack.js';

/** Another one is `limit-exceeded` while a Computer has this many that were asked for. */
const REQUESTED_MAX = 100;

/** Of those that reprovisioning and restoring make, each keeps this many. */
const AUTOMATIC_KEPT = 3;

/** A file can still change under a freeze, through a write that was under way. */
const ATTEMPTS_MAX = 3;

/** The guest's own files hold the markers and the managed browsers' profiles. */
const NEVER_CAPTURED = [OWN_DIRECTORY, '.config/chromium', '.cache/chromium'];

interface CheckpointsOptions {
  store: ObjectStore;
  users: UserStores;
  workspace: Workspace;
  quotaBytes: number;
  log: Logger;
  /** Whether an open fork rests on it. */
  isNeeded(userId: string, checkpointId: string): boolean;
}

export interface CheckpointParams extends Pick<Checkpoint, 'reason' | 'label'> {
  /** Given by a caller who has to hold on to it from the moment that it exists. */
  checkpointId?: string;
  signal?: AbortSignal;
}

/** Users whose index stays in memory while nothing uses it. Past this the least recent are read again when needed. */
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
    return computer.turns.run(async () => {
      const { link } = await computer.lifecycle.wake();
      if (params.reason === 'requested' && (await this.#own(computer.record, params.reason)).length >= REQUESTED_MAX)
        throw new ComputerError('limit-exceeded', `This Computer already has ${REQUESTED_MAX} checkpoints.`, {
          hint: 'Delete some.',
        });
      return whileFrozen(link, () => this.take(computer, { link, volumeSetId: computer.volumeSets.currentId }, params));
    });
  }

  /** Of a guest in which nothing is running. `owner` is whose list it goes in. */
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
      this.#storeOf(record).add(async (known, added) => ({
        ...(await captureTree({ link, known, added, bytesMax: this.#options.quotaBytes, signal }, excluded)),
        ...params,
        ...{ checkpointId, parentId, createdAt: new Date().toISOString() },
        ...{ computerId: owner.id, backendGeneration: record.backendGeneration, applied, storedBytes: added.bytes },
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

  /** What has become a durable root since is left out, so that no root is rolled back. */
  async fill(
    computer: Computer,
    { link, volumeSetId }: Standby,
    checkpoint: StoredCheckpoint,
    signal?: AbortSignal,
  ): Promise<void> {
    const { home, workspace, applied, checkpointId } = checkpoint;
    const [index, excluded] = [await this.#storeOf(computer.record).index(), await this.#excluded(computer)];
    await unpack({ link, index, checkpoint, excluded, signal }, [
      { ...home, path: TOPS.home },
      { ...workspace, path: TOPS.workspace },
    ]);
    computer.volumeSets.note(volumeSetId, { applied, checkpointId });
  }

  /** Writes one directory of a checkpoint's `/workspace` to a place of the guest's own, and resolves to that. */
  async fetchDirectory(
    record: ComputerRecord,
    link: GuestLink,
    checkpoint: StoredCheckpoint,
    name: string,
    signal?: AbortSignal,
  ): Promise<string> {
    const index = await this.#storeOf(record).index();
    const path = `${HOME}/${OWN_DIRECTORY}/staging/${randomBytes(8).toString('hex')}`;
    for await (const entries of index.children([{ ...checkpoint.workspace, path: '' }])) {
      const found = entries.find((entry) => entry.name === name && entry.type === 'directory');
      if (found) return unpack({ link, index, checkpoint, signal }, [{ ...found, path }]).then(() => path);
    }
    throw new ComputerError('conflict', `${TOPS.workspace}/${name} is no longer a directory.`);
  }

  async delete(record: ComputerRecord, checkpointId: string): Promise<void> {
    const stored = await this.#storeOf(record).get(checkpointId);
    if (this.#isFree(record, stored)) return this.#storeOf(record).delete([stored]);
    throw new ComputerError('conflict', 'This checkpoint is in use.', {
      hint: 'Discard the forks that rest on it, or wait for its restore.',
    });
  }

  /** Deletes those that the daemon made for itself and needs no more. A failure costs only space, and the next call tries again. */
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

  /** A fork's own, or all of a User's. */
  async purge(record: ComputerRecord): Promise<void> {
    if (!record.forkId) return this.#storeOf(record).purge();
    const own = await this.#own(record);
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
    return this.#stores.add(userId, new CheckpointStore(this.#options.store, user, userId));
  }
}
