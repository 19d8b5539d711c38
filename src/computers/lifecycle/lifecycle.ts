import { abortable } from '../../base/async.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { ComputerState } from '../../protocol/methods/computer.js';
import type { Recipe } from '../../protocol/recipe.js';
import type { Provider } from '../../providers/provider.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import { connectivityFor, networkTermsOf, suffices } from '../network.js';
import { type Assignment, noSuchFork, purgedError } from '../record.js';
import { commitAssignment, ensureAssignment } from './before-start.js';
import { CommandQueue, type Precondition } from './command-queue.js';
import { unstored } from './last-sync.js';
import { lossOf } from './loss.js';
import type { Parts } from './parts.js';
import type { Renewal } from './renewal.js';
import { Sequences } from './sequences.js';
import { Shell } from './shell.js';
import { type GuestIdentity, guestOf, isStopped, isSynced, shownStateOf, storedFormOf } from './status.js';

/** The commands on one Computer's backend. Each waits for its turn, and then sends events to the shell. */
export class Lifecycle {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #shell: Shell;
  readonly #queue = new CommandQueue(() => this.#settle());
  readonly #sequences: Sequences;
  #waking?: Promise<Backend>;

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    // If this fails, the next use or the reconciler tries again.
    this.#shell = new Shell(context, parts, () => void this.adopt().catch(() => {}));
    this.#sequences = new Sequences(context, parts, this.#shell, this.#queue);
  }

  get state(): ComputerState {
    return shownStateOf(this.#shell.status);
  }

  /** The one guest that may serve the Computer without a rebind. It may be paused, or out of reach. */
  get guest(): GuestIdentity | undefined {
    return guestOf(this.#shell.status);
  }

  get isStopped(): boolean {
    return isStopped(this.#shell.status);
  }

  /**
   * Whether the Computer counts against `runningMax`. A stopped Computer counts until its container has been removed.
   */
  get hasContainer(): boolean {
    const { status } = this.#shell;
    return !isStopped(status) || status.hasContainer === true;
  }

  get isSynced(): boolean {
    return isSynced(this.#shell.status);
  }

  get isIncompatible(): boolean {
    return this.#shell.status.name === 'incompatible';
  }

  get isChanging(): boolean {
    return this.#queue.isBusy;
  }

  /** The backend, paused or not, while its link lasts. */
  get linked(): Backend | undefined {
    return this.#shell.linked;
  }

  /** The backend, if it may be given work. */
  get backend(): Backend | undefined {
    return storedFormOf(this.#shell.status).name === 'paused' ? undefined : this.linked;
  }

  /** Resolves to a backend that may be given work. Concurrent callers share one start. */
  async wake(): Promise<Backend> {
    this.#parts.activity.touch();
    if (this.backend) return this.backend;
    this.#waking ??= this.#queue
      .run(() => this.#sequences.ensureBackend())
      .finally(() => {
        this.#waking = undefined;
      });
    return this.#waking;
  }

  /** The backend, if it is running now. Never wakes the Computer, and does not wait for a start or a stop. */
  async running(): Promise<Backend | undefined> {
    return storedFormOf(this.#shell.status).name === 'running' ? this.adopt() : undefined;
  }

  /**
   * The running backend, once the commands under way have ended. Resumes a paused backend, but never starts a new one.
   */
  async adopt(): Promise<Backend | undefined> {
    return this.backend ?? this.#queue.run(() => this.#sequences.connect());
  }

  /** Rebinds a guest that has stopped answering. It gets no last sync, and its files stay on the volumes. */
  replace({ guestId }: Backend): Promise<Backend> {
    const loss = lossOf('unresponsive', 'Its guest did not confirm a change of control.');
    this.#shell.apply({ type: 'lost', guestId, loss });
    return this.wake();
  }

  rebind(precondition: Precondition): Promise<Backend> {
    return this.#queue.run(() => {
      this.#parts.crashes.reset();
      return this.#sequences.withPlace(async () => {
        // The volumes stay, so the next backend stores any files that this backend could not.
        await this.#sequences.stop('hurried', { nextReason: 'rebound' });
        return this.#sequences.ensureBackend();
      });
    }, precondition);
  }

  /** A rebind onto new volumes. Calls that need the Computer get `updating` meanwhile. */
  renew(plan: Renewal, precondition?: Precondition): Promise<Backend> {
    return this.#queue.runRenewal(async (abandoned) => {
      this.#parts.crashes.reset();
      await ensureAssignment(this.#context, this.#parts);
      const waking = this.#sequences.hasFiles().then((has) => (has ? this.#sequences.ensureBackend() : undefined));
      const old = await (plan.force ? waking.catch(() => undefined) : waking);
      const assignment = await ensureAssignment(this.#context, this.#parts);
      return this.#sequences.renew(plan, { assignment, old, abandoned, shownAs: 'updating' });
    }, precondition);
  }

  /**
   * A renewal on another provider. Does nothing and resolves to undefined if the Computer is already there, if it has
   * no volumes, or if `force` is set and the old provider cannot run it.
   */
  move(plan: Renewal & { providerId: string }, precondition: Precondition): Promise<Backend | undefined> {
    const { providers, records, log } = this.#context;
    const { record, crashes, volumeSets } = this.#parts;
    return this.#queue.runRenewal(async (abandoned) => {
      providers.choose(plan.providerId);
      await records.claim(record, { takeBack: true });
      const { assignment } = record;
      if (!assignment || assignment.providerId === plan.providerId || !volumeSets.current) return;
      crashes.reset();
      const old = await this.#sequences.ensureBackend().catch((err: unknown) => {
        if (!plan.force || !['provider-unavailable', 'provider-failure'].includes(codeOf(err) ?? '')) throw err;
        log.warn({ err, computerId: record.id }, 'forced off its provider, with only what is in the store');
      });
      return old ? this.#sequences.renew(plan, { assignment, old, abandoned, shownAs: 'updating' }) : undefined;
    }, precondition);
  }

  /** Assigns without moving any files. Volumes on the old provider stay there until the Computer is destroyed. */
  assign(
    params: { providerId?: string; recipe?: Recipe; force: boolean },
    precondition: Precondition,
  ): Promise<Assignment> {
    const { providers, settings, records } = this.#context;
    const { record, crashes } = this.#parts;
    return this.#queue.run(async () => {
      // The provider is checked first, so that an invalid call does not take the User from another daemon.
      if (params.providerId !== undefined) providers.choose(params.providerId);
      await records.claim(record, { takeBack: true });
      const current = record.assignment;
      const { id: providerId } = providers.choose(
        params.providerId ?? current?.providerId ?? settings.defaultProviderId,
      );
      const lastSync = providerId === current?.providerId || params.force ? 'hurried' : 'required';
      await this.#sequences.stop(lastSync, { nextReason: 'reassigned' }).catch(async (error: unknown) => {
        if (!params.force) throw error;
        // The old provider is down. The reconciler removes the container when it returns.
        await this.#shell.send({ type: 'stop', lastSync: 'none', nextReason: 'reassigned' }).catch(() => {});
      });
      crashes.reset();
      const generation = ((current ?? record.purged)?.generation ?? 0) + 1;
      const recipe = params.recipe ?? current?.recipe ?? {};
      return commitAssignment(this.#context, this.#parts, { providerId, recipe, generation });
    }, precondition);
  }

  /** Changes the allow-list or the secrets. The assignment keeps its generation, so handles stay good. */
  amend(change: (current: Assignment) => Partial<Assignment>, precondition: Precondition): Promise<Assignment> {
    return this.#queue.run(async () => {
      const current = await ensureAssignment(this.#context, this.#parts);
      return this.#context.records.assign(this.#parts.record, { ...current, ...change(current) });
    }, precondition);
  }

  /** Replaces a container that cannot keep the Computer's network terms, and resolves to whether it did. */
  confine(): Promise<boolean> {
    return this.#queue.run(async () => {
      const wanted = connectivityFor(networkTermsOf(this.#parts), this.#context.settings);
      if (!this.guest || suffices(this.guest.connectivity, wanted)) return false;
      const wasRunning = this.state === 'running';
      await this.#sequences.withPlace(async () => {
        // A guest that has to be bound first is refused, and so is lost. That stops it too.
        await this.#sequences.stop('hurried', { nextReason: 'rebound' }).catch((error: unknown) => {
          if (this.guest) throw error;
        });
        if (wasRunning) await this.#sequences.ensureBackend();
      });
      return true;
    });
  }

  /** Pauses only while no call to the guest is unanswered, since such a call would hang until the next wake. */
  pauseIf(isWanted: () => boolean): Promise<void> {
    return this.#queue.run(async () => {
      if (this.backend?.link.isQuiet && isWanted())
        await this.#shell.send({ type: 'pause', usedAt: this.#parts.activity.usedAt() });
    });
  }

  /** `isWanted` is asked again after the sync, which may take long. */
  hibernateIf(isWanted: () => boolean): Promise<void> {
    return this.#queue.run(async () => {
      if (isWanted()) await this.#sequences.stop('required', { isWanted });
    });
  }

  hibernate({ force }: { force: boolean }, precondition: Precondition): Promise<ComputerState> {
    if (force) this.#queue.force();
    return this.#queue.run(async () => {
      await this.#sequences.stop(force ? 'hurried' : 'required');
      return this.state;
    }, precondition);
  }

  destroy(
    { force, purge, keepsStore }: { force: boolean; purge: boolean; keepsStore?: boolean },
    precondition: Precondition,
  ): Promise<{ state: ComputerState; checkpointId?: string }> {
    const { record, volumeSets, tenants } = this.#parts;
    if (force || purge) this.#queue.force();
    return this.#queue.run(async () => {
      const unlessForced = (error: unknown) => (force ? undefined : Promise.reject(error));
      if (purge) await this.#sequences.stop('none').then(() => volumeSets.verify().catch(unlessForced));
      const checkpointId = purge ? undefined : await this.#sequences.stopForGood(force);
      for (const volumeSet of record.volumeSets) {
        await volumeSets.remove(volumeSet).catch((error: unknown) => {
          if (!force || volumeSet.providerId === record.assignment?.providerId) throw error;
        });
      }
      this.#shell.apply({ type: 'destroyed' });
      if (purge) tenants.clear();
      else await this.#context.records.beginAnew(record).catch(unlessForced);
      await this.#context.hooks.destroyed(record, { purge, keepsStore });
      if (record.forkId || purge) this.#queue.close(record.forkId ? noSuchFork() : purgedError());
      return { state: this.state, checkpointId };
    }, precondition);
  }

  /** Voids the backend's work at once, and removes its container. Its files stay on the volumes. */
  async stopForDisk(): Promise<void> {
    const loss = lossOf('disk-full', 'It kept writing to a full disk. Delete some files.');
    if (this.guest) this.#shell.apply({ type: 'lost', guestId: this.guest.guestId, loss });
    await this.tidy();
  }

  /** Stops a Computer whose User another daemon has taken. What was not stored stays on its volumes. */
  evict(): Promise<void> {
    return this.#queue.run(() => this.#sequences.stop('none'));
  }

  /** Removes the container that a stopped Computer still has, if it has one. */
  tidy(): Promise<void> {
    return this.#queue.run(() => this.#shell.send({ type: 'tidy' }));
  }

  /** Adopts the recorded guest if it is on `provider` and still runs, and removes any other container there. */
  converge(provider: Provider): Promise<void> {
    const { record, volumeSets } = this.#parts;
    return this.#queue.run(async () => {
      const isHere = record.assignment?.providerId === provider.id;
      if (isHere && !(await this.#shell.isReallyPaused())) await this.#sequences.connect();
      const volumeSet = volumeSets.currentOn(provider.id);
      if (volumeSet && !(isHere && this.guest)) await provider.remove(volumeSet.id);
    });
  }

  /**
   * Stores the files and lets go of the guest, which keeps running for the next daemon. `late` gives up the checkpoint.
   */
  detach(late: AbortSignal): Promise<void> {
    this.#queue.abandonRenewals('The daemon was stopped');
    return this.#queue.run(async () => {
      this.#queue.close(new ComputerError('provider-unavailable', 'The daemon is shutting down.'));
      // A paused Computer was synced just before its pause.
      const backend = this.state === 'paused' ? undefined : await this.#sequences.connect();
      if (!backend) return this.linked?.link.close();
      const failure = await this.#context.hooks.sync(backend, { last: false });
      await abortable(this.#context.hooks.checkpoint(backend, { isLive: true, signal: late }), late).catch(() => {});
      backend.link.close();
      if (failure) throw unstored(failure);
    });
  }

  /**
   * Runs after each command. If a leftover container cannot be removed, it stays counted and the idle reaper tries
   * again.
   */
  async #settle(): Promise<void> {
    this.#shell.announce();
    await this.#shell.send({ type: 'tidy' }).catch(() => {});
  }
}
