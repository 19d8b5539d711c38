import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { ComputerState } from '../../protocol/methods/computer.js';
import type { Recipe } from '../../protocol/recipe.js';
import { invalidated } from '../../protocol/revision.js';
import type { Provider } from '../../providers/provider.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import { type Assignment, type ComputerRecord, noSuchFork, purgedError } from '../records.js';
import { Binding, type Parts } from './binding.js';
import { unstored } from './drain.js';
import { lossOf } from './loss.js';
import type { Renewal } from './renewal.js';
import { Steps } from './steps.js';
import { type Precondition, Transitions } from './transitions.js';

/** What can be done to one Computer's backend. Each is one transition. */
export class Lifecycle {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #record: ComputerRecord;
  readonly #binding: Binding;
  readonly #transitions: Transitions;
  readonly #steps: Steps;
  #waking?: Promise<Backend>;

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#record = parts.record;
    // If this fails, the next use or the reconciler tries again.
    this.#binding = new Binding(context, parts, () => void this.adopt().catch(() => {}));
    this.#transitions = new Transitions(parts, () => (this.isIncompatible ? 'updating' : parts.record.state));
    this.#steps = new Steps(context, parts, this.#binding, this.#transitions);
  }

  get state(): ComputerState {
    return this.#transitions.state;
  }

  get isIncompatible(): boolean {
    return this.#binding.isIncompatible;
  }

  get isChanging(): boolean {
    return this.#transitions.isBusy;
  }

  get hasContainer(): boolean {
    return this.#record.backend !== undefined || this.#transitions.phase !== undefined;
  }

  /** The backend, paused or not. */
  get linked(): Backend | undefined {
    return this.#binding.linked;
  }

  /** The backend, if it may be given work. */
  get backend(): Backend | undefined {
    return this.#binding.live;
  }

  /** However many callers race, one backend starts. */
  async wake(): Promise<Backend> {
    this.#parts.activity.touch();
    if (this.backend) return this.backend;
    this.#waking ??= this.#transitions
      .run(() => this.#steps.ensure())
      .finally(() => {
        this.#waking = undefined;
      });
    return this.#waking;
  }

  /** The backend if one is running now. Never wakes one, and does not wait for one that is starting or stopping. */
  async running(): Promise<Backend | undefined> {
    return this.#record.state === 'running' && this.#record.backend ? this.adopt() : undefined;
  }

  /** Rebinds a guest that has stopped answering. It gets no last sync, and its files stay on the volumes. */
  replace(backend: Backend): Promise<Backend> {
    this.#binding.retire();
    backend.link.close(invalidated('backendGeneration'));
    return this.wake();
  }

  /** The backend that is running once the transitions under way have ended. It resumes a paused one, but never starts one. */
  async adopt(): Promise<Backend | undefined> {
    return this.backend ?? this.#transitions.run(() => this.#binding.adopt());
  }

  rebind(precondition: Precondition): Promise<Backend> {
    return this.#transitions.run(async () => {
      this.#parts.crashes.reset();
      return this.#steps.withPlace(async () => {
        // The volumes stay, so the next backend stores whatever this one could not.
        await this.#steps.stop('hurried');
        this.#steps.noteStop('rebound');
        return this.#steps.ensure();
      });
    }, precondition);
  }

  /** A rebind onto new volumes. Calls that need the Computer get `updating` meanwhile. */
  renew(plan: Renewal, precondition?: Precondition): Promise<Backend> {
    return this.#transitions.runRenewal(async (abandoned) => {
      this.#parts.crashes.reset();
      const waking = this.#parts.volumeSets.current || this.#record.carriedId ? this.#steps.ensure() : undefined;
      const old = await (plan.force ? waking?.catch(() => undefined) : waking);
      return this.#steps.renew(plan, await this.#steps.assignment(), abandoned, old);
    }, precondition);
  }

  /** Only while the guest owes no answer, since that would hold up its caller until the next wake. */
  pauseIf(isWanted: () => boolean): Promise<void> {
    return this.#transitions.run(async () => {
      if (this.backend?.link.isQuiet && isWanted()) await this.#binding.pause(this.backend);
    });
  }

  /** `isWanted` is asked again after the sync, which may take long. */
  hibernateIf(isWanted: () => boolean): Promise<void> {
    return this.#transitions.run(async () => {
      if (isWanted()) await this.#steps.stop('required', isWanted);
    });
  }

  hibernate({ force }: { force: boolean }, precondition: Precondition): Promise<ComputerState> {
    if (force) this.#transitions.losePatience();
    return this.#transitions.run(async () => {
      await this.#steps.stop(force ? 'hurried' : 'required');
      return this.state;
    }, precondition);
  }

  destroy(
    { force, purge, keepsStore }: { force: boolean; purge: boolean; keepsStore?: boolean },
    precondition: Precondition,
  ): Promise<ComputerState> {
    const { records, hooks } = this.#context;
    if (force || purge) this.#transitions.losePatience();
    return this.#transitions.run(async () => {
      await this.#steps.stop(purge ? 'none' : force ? 'hurried' : 'required');
      for (const volumeSet of this.#record.volumeSets) {
        await this.#parts.volumeSets.remove(volumeSet).catch((error: unknown) => {
          if (!force || volumeSet.providerId === this.#record.assignment?.providerId) throw error;
        });
      }
      records.update(this.#record, {
        state: 'destroyed',
        synced: true,
        stoppedFor: undefined,
        carriedId: undefined,
        overrun: undefined,
      });
      if (purge) this.#parts.tenants.clear();
      await hooks.destroyed(this.#record, { purge, keepsStore });
      if (this.#record.forkId) this.#transitions.refusal = noSuchFork();
      else if (purge) this.#transitions.refusal = purgedError();
      return this.state;
    }, precondition);
  }

  /**
   * A renewal on another provider. Undefined, with nothing done, if the Computer is there already or has no files to
   * bring, or if it is forced off a provider that cannot run it.
   */
  move(plan: Renewal & { providerId: string }, precondition: Precondition): Promise<Backend | undefined> {
    const { providers, records, log } = this.#context;
    return this.#transitions.runRenewal(async (abandoned) => {
      providers.choose(plan.providerId);
      await records.claim(this.#record, { takeBack: true });
      const { assignment, carriedId } = this.#record;
      if (!assignment || assignment.providerId === plan.providerId || !(this.#parts.volumeSets.current || carriedId))
        return;
      this.#parts.crashes.reset();
      const old = await this.#steps.ensure().catch((err: unknown) => {
        if (!plan.force || !['provider-unavailable', 'provider-failure'].includes(codeOf(err) ?? '')) throw err;
        log.warn({ err, computerId: this.#record.id }, 'forced off its provider, with only what is in the store');
      });
      return old ? this.#steps.renew(plan, assignment, abandoned, old) : undefined;
    }, precondition);
  }

  /** Brings nothing along. Volumes on a provider that the User leaves stay there until the Computer is destroyed. */
  assign(
    params: { providerId?: string; recipe?: Recipe; force: boolean },
    precondition: Precondition,
  ): Promise<Assignment> {
    const { providers, settings, records } = this.#context;
    return this.#transitions.run(async () => {
      // A call that is going to be refused takes the User from nobody.
      if (params.providerId !== undefined) providers.choose(params.providerId);
      await records.claim(this.#record, { takeBack: true });
      const current = this.#record.assignment;
      const { id } = providers.choose(params.providerId ?? current?.providerId ?? settings.defaultProviderId);
      try {
        await this.#steps.stop(id === current?.providerId || params.force ? 'hurried' : 'required');
      } catch (error) {
        if (!params.force) throw error;
        // The old provider is down. The reconciler removes the container when it returns.
        this.#binding.retire();
      }
      this.#steps.noteStop('reassigned');
      this.#parts.crashes.reset();
      const { generation = 0 } = current ?? this.#record.purged ?? {};
      return this.#steps.commitAssignment(id, params.recipe ?? current?.recipe ?? {}, generation + 1);
    }, precondition);
  }

  /** Voids the backend's work at once, and removes its container. Its files stay on the volumes. */
  async stopForDisk(): Promise<void> {
    const { assignment, backend: identity } = this.#record;
    const { linked } = this;
    if (!assignment || !identity) return;
    this.#binding.lose(lossOf('disk-full', 'It kept writing to a full disk. Delete some files.'));
    linked?.link.close(invalidated('backendGeneration'));
    await this.#transitions.run(async () => {
      if (this.#record.backend) return;
      await this.#context.providers.get(assignment.providerId).remove(this.#parts.volumeSets.currentId);
    });
  }

  /** Stops a Computer whose User another daemon has taken. What was not stored stays on its volumes. */
  evict(): Promise<void> {
    return this.#transitions.run(() => this.#steps.stop('none'));
  }

  /** Adopts the recorded guest if it is on `provider` and still runs, and removes any other container there. */
  converge(provider: Provider): Promise<void> {
    return this.#transitions.run(async () => {
      const isHere = this.#record.assignment?.providerId === provider.id;
      if (isHere && ((await this.#binding.isPaused(provider)) || (await this.#binding.adopt()) || this.isIncompatible))
        return;
      await provider.remove(this.#parts.volumeSets.currentId);
    });
  }

  /** Stores the durable files and lets go of the guest, which keeps running for the next daemon. */
  detach(): Promise<void> {
    this.#transitions.abandonRenewals('The daemon was stopped');
    return this.#transitions.run(async () => {
      this.#transitions.refusal = new ComputerError('provider-unavailable', 'The daemon is shutting down.');
      // A paused one was synced as it paused.
      const backend = this.#record.state === 'paused' ? undefined : await this.#binding.adopt();
      if (!backend) return this.linked?.link.close();
      const failure = await this.#context.hooks.sync(backend, { last: false });
      backend.link.close();
      if (failure) throw unstored(failure);
    });
  }
}
