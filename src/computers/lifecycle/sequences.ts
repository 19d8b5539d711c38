import { abortable } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { RebindReason } from '../../protocol/methods/computer.js';
import { invalidated } from '../../protocol/revision.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import type { Standby } from '../link/guests.js';
import { ensureAssignment, requireDiskRoom } from './before-start.js';
import type { CommandQueue } from './command-queue.js';
import { unstored } from './last-sync.js';
import type { Parts } from './parts.js';
import { type Renewal, type RenewalStart, renew } from './renewal.js';
import type { Shell } from './shell.js';
import { isStopped, isSynced, type LastSync } from './status.js';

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
      const { carriedId } = record;
      if (carriedId && !volumeSets.current) {
        const fill = (standby: Standby) => this.#context.hooks.restore(record, standby, carriedId);
        const abandoned = this.#queue.forced;
        return this.renew({ reason: 'restored', fill }, { assignment, abandoned, shownAs: 'starting' });
      }
      await this.#shell.send({ type: 'start', hasVolumes: volumeSets.current !== undefined });
      return this.#justBound();
    });
  }

  /** Ends the processes, syncs, and removes the container. */
  async stop(
    lastSync: LastSync,
    { nextReason, isWanted = () => true }: { nextReason?: RebindReason; isWanted?: () => boolean } = {},
  ): Promise<void> {
    const { forced } = this.#queue;
    if (lastSync === 'required' && !isSynced(this.#shell.status)) {
      // A trial sync comes first. If files cannot be stored, the stop then usually fails before any process is ended.
      const backend = await this.ensureBackend();
      const failure = await abortable(this.#context.hooks.sync(backend, { last: false }), forced);
      if (failure) throw unstored(failure);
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
