import { abortable } from '../../base/async.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { RebindReason } from '../../protocol/methods/computer.js';
import { invalidated } from '../../protocol/revision.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import type { Standby } from '../link/guests.js';
import { ensureAssignment, requireDiskRoom } from './before-start.js';
import type { CommandQueue } from './command-queue.js';
import { notCheckpointed, unstored } from './last-sync.js';
import type { Parts } from './parts.js';
import { type Renewal, type RenewalStart, renew } from './renewal.js';
import type { Shell } from './shell.js';
import { isStopped, isSynced, type LastSync } from './status.js';

interface StopOptions {
  nextReason?: RebindReason;
  /** Asked just before the processes are ended. */
  isWanted?: () => boolean;
  /** The processes are not ended if a checkpoint cannot be made while they run. */
  needsCheckpoint?: boolean;
}

/** The sequences of checks and events that several commands share. Each runs only inside a command. */
export class Sequences {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #shell: Shell;
  readonly #queue: CommandQueue;

  constructor(context: Context, parts: Parts, shell: Shell, queue: CommandQueue) {
    this.#context = context;
    this.#parts = parts;
    this.#shell = shell;
    this.#queue = queue;
  }

  /** Resumes or adopts the recorded guest, if it is still there, and resolves to its backend. This is not a rebind. */
  async connect(): Promise<Backend | undefined> {
    // If the link has broken, the shell is finding out why. Wait for that, since the guest may turn out to be lost.
    const brokenLinkExplained = () => (this.#shell.linked ? undefined : this.#shell.backend?.link.whyEnded());
    await brokenLinkExplained();
    await this.#shell.send({ type: 'resume' });
    await brokenLinkExplained();
    if (!this.#shell.linked) await this.#shell.send({ type: 'connect' });
    return this.#shell.backend;
  }

  /** A backend, whatever it takes: resuming, adopting, restoring or starting one. */
  async ensureBackend(): Promise<Backend> {
    const { record, leases, crashes, volumeSets } = this.#parts;
    const adopted = await this.connect();
    if (adopted) return adopted;
    if (this.#shell.status.name === 'incompatible' && leases.covering().length > 0)
      throw new ComputerError(
        'updating',
        "The Computer's guest is of another version, and is replaced once no lease is held.",
      );
    crashes.beforeStart();
    const assignment = await ensureAssignment(this.#context, this.#parts);
    return this.withPlace(async () => {
      if (isStopped(this.#shell.status)) await volumeSets.verify();
      await requireDiskRoom(this.#context, this.#parts, assignment);
      const checkpointId = volumeSets.current ? undefined : await this.latestCheckpoint();
      if (checkpointId) {
        const fill = (standby: Standby) => this.#context.hooks.restore(record, standby, checkpointId);
        const abandoned = this.#queue.forced;
        return this.renew({ reason: 'restored', fill }, { assignment, abandoned, shownAs: 'starting' });
      }
      await this.#shell.send({ type: 'start', hasVolumes: volumeSets.current !== undefined });
      return this.#justBound();
    });
  }

  /** What the Computer starts from if it has no volumes. */
  async latestCheckpoint(): Promise<string | undefined> {
    const { record } = this.#parts;
    return (record.origin && (await this.#context.hooks.latestCheckpoint(record))) ?? record.carriedId;
  }

  /** Whether the Computer has files outside the store's roots: on volumes, or in a checkpoint that stands for those. */
  async hasFiles(): Promise<boolean> {
    const { volumeSets } = this.#parts;
    if (!volumeSets.current) await volumeSets.verify();
    return volumeSets.current !== undefined || (await this.latestCheckpoint()) !== undefined;
  }

  /**
   * Stops the Computer ahead of a destroy, and resolves to a lasting checkpoint of its files. Unless `force` is set, it
   * starts the Computer if only its volumes have them, and throws if they cannot be stored.
   */
  async stopForGood(force: boolean): Promise<string | undefined> {
    if (force) return this.stop('hurried').then(() => this.#keepFiles().catch(() => undefined));
    const { record, volumeSets } = this.#parts;
    await this.#context.records.claim(record);
    const stop = () => this.stop('required', { needsCheckpoint: true });
    await stop();
    const kept = await this.#keepFiles();
    if (kept || !volumeSets.current) return kept;
    await this.ensureBackend();
    await stop();
    return (await this.#keepFiles()) ?? Promise.reject(notCheckpointed(record.checkpointFailure));
  }

  async #keepFiles(): Promise<string | undefined> {
    const { record, volumeSets } = this.#parts;
    const { status } = this.#shell;
    await volumeSets.verify();
    const checkpointId = volumeSets.current ? isStopped(status) && status.checkpointId : await this.latestCheckpoint();
    return checkpointId ? this.#context.hooks.keepCheckpoint(record, checkpointId) : undefined;
  }

  /** Ends the processes, syncs, makes a checkpoint, and removes the container. */
  async stop(
    lastSync: LastSync,
    { nextReason, isWanted = () => true, needsCheckpoint }: StopOptions = {},
  ): Promise<void> {
    const { forced } = this.#queue;
    if (lastSync === 'required' && !isSynced(this.#shell.status)) {
      // A trial sync comes first. If files cannot be stored, the stop then usually fails before any process is ended.
      const backend = await this.ensureBackend();
      const failure = await abortable(this.#context.hooks.sync(backend, { last: false }), forced);
      if (failure) throw unstored(failure);
      // So does most of the checkpoint, since calls are still served now, and would have to wait later.
      await abortable(this.#context.hooks.checkpoint(backend, { isLive: true }), forced).catch((error: unknown) => {
        forced.throwIfAborted();
        if (needsCheckpoint) throw notCheckpointed(messageOf(error));
      });
    } else await this.connect();
    const reason = this.#parts.volumeSets.current && nextReason;
    if (isWanted()) await this.#shell.send({ type: 'stop', lastSync, nextReason: reason, forced });
  }

  async renew(plan: Renewal, start: RenewalStart): Promise<Backend> {
    const scene = { context: this.#context, parts: this.#parts, shell: this.#shell, forced: this.#queue.forced };
    await this.withPlace(() => renew({ ...scene, ...start }, plan));
    return this.#justBound();
  }

  #justBound(): Backend {
    if (this.#shell.backend) return this.#shell.backend;
    throw invalidated('backendGeneration');
  }

  withPlace<T>(start: () => Promise<T>): Promise<T> {
    return this.#context.capacity.withPlace(this.#parts.record.id, start);
  }
}
