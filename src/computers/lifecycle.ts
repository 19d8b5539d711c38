import { abortable, Serial } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import type { ComputerState, RebindReason } from '../protocol/methods/computer.js';
import type { Recipe } from '../protocol/recipe.js';
import { invalidated } from '../protocol/revision.js';
import type { Provider } from '../providers/provider.js';
import type { Backend } from './backend.js';
import { Binding, type Parts } from './binding.js';
import type { Context } from './context.js';
import { drain, type LastSync, unstored } from './drain.js';
import { type Assignment, type ComputerRecord, noSuchFork, revised } from './records.js';
import { type Renewal, renew } from './renewal.js';
import type { Spare } from './slots.js';

/** Throws if the caller no longer wants the transition, or no longer may have it, by the time that its turn comes. */
export type Precondition = () => void;

type Phase = 'starting' | 'updating' | 'stopping';

/** The transitions of one Computer. They run one at a time, and one that has begun goes on without its caller. */
export class Lifecycle {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #record: ComputerRecord;
  readonly #binding: Binding;
  readonly #transitions = new Serial();
  #phase?: Phase;
  #waking?: Promise<Backend>;
  /** Why no transition may run any more. */
  #refusal?: ComputerError;
  #announced: ComputerState;
  /** Aborted by a forced transition, which would otherwise queue behind a sync that may take hours. */
  #patience = new AbortController();
  /** Of the renewals that have been asked for and have not ended. */
  readonly #renewals = new Set<AbortController>();

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#record = parts.record;
    this.#announced = parts.record.state;
    // If this fails, the next use or the reconciler tries again.
    this.#binding = new Binding(context, parts, () => void this.adopt().catch(() => {}));
  }

  get state(): ComputerState {
    return this.#phase ?? (this.isIncompatible ? 'updating' : this.#record.state);
  }

  get isIncompatible(): boolean {
    return this.#binding.isIncompatible;
  }

  get isChanging(): boolean {
    return this.#transitions.isBusy;
  }

  get hasContainer(): boolean {
    return this.#record.backend !== undefined || this.#phase !== undefined;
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
    this.#waking ??= this.#transition(() => this.#ensure()).finally(() => {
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
    return this.backend ?? this.#transition(() => this.#binding.adopt());
  }

  rebind(precondition: Precondition): Promise<Backend> {
    return this.#transition(async () => {
      this.#parts.crashes.reset();
      return this.#withPlace(async () => {
        // The volumes stay, so the next backend stores whatever this one could not.
        await this.#stop('hurried');
        this.#noteStop('rebound');
        return this.#ensure();
      });
    }, precondition);
  }

  /** A rebind onto new volumes. Calls that need the Computer get `updating` meanwhile. */
  renew(plan: Renewal, precondition?: Precondition): Promise<Backend> {
    const wanted = new AbortController();
    this.#renewals.add(wanted);
    return this.#transition(async () => {
      wanted.signal.throwIfAborted();
      this.#parts.crashes.reset();
      const waking = this.#parts.slots.current || this.#record.carriedId ? this.#ensure() : undefined;
      const old = await (plan.force ? waking?.catch(() => undefined) : waking);
      return this.#renew(plan, await this.#assignment(), wanted.signal, old);
    }, precondition).finally(() => this.#renewals.delete(wanted));
  }

  /** Only while the guest owes no answer, since that would hold up its caller until the next wake. */
  pauseIf(isWanted: () => boolean): Promise<void> {
    return this.#transition(async () => {
      if (this.backend?.link.isQuiet && isWanted()) await this.#binding.pause(this.backend);
    });
  }

  /** `isWanted` is asked again after the sync, which may take long. */
  hibernateIf(isWanted: () => boolean): Promise<void> {
    return this.#transition(async () => {
      if (isWanted()) await this.#stop('required', isWanted);
    });
  }

  hibernate({ force }: { force: boolean }, precondition: Precondition): Promise<ComputerState> {
    if (force) this.#losePatience();
    return this.#transition(async () => {
      await this.#stop(force ? 'hurried' : 'required');
      return this.state;
    }, precondition);
  }

  destroy({ force, purge }: { force: boolean; purge: boolean }, precondition: Precondition): Promise<ComputerState> {
    const { records, hooks } = this.#context;
    if (force || purge) this.#losePatience();
    return this.#transition(async () => {
      await this.#stop(purge ? 'none' : force ? 'hurried' : 'required');
      for (const slot of this.#record.slots) {
        await this.#parts.slots.remove(slot).catch((error: unknown) => {
          if (!force || slot.providerId === this.#record.assignment?.providerId) throw error;
        });
      }
      records.update(this.#record, { state: 'destroyed', synced: true, stoppedFor: undefined, carriedId: undefined });
      if (purge) this.#parts.tenants.clear();
      await hooks.destroyed(this.#record, { purge });
      if (this.#record.forkId) this.#refusal = noSuchFork();
      return this.state;
    }, precondition);
  }

  /** Volumes on a provider that the User leaves stay there until the Computer is destroyed. */
  assign(
    wish: { providerId?: string; recipe?: Recipe; force: boolean },
    precondition: Precondition,
  ): Promise<Assignment> {
    const { providers, settings, records } = this.#context;
    return this.#transition(async () => {
      // A call that is going to be refused takes the User from nobody.
      if (wish.providerId !== undefined) providers.choose(wish.providerId);
      await records.claim(this.#record, { takeBack: true });
      const current = this.#record.assignment;
      const { id } = providers.choose(wish.providerId ?? current?.providerId ?? settings.defaultProviderId);
      try {
        await this.#stop(id === current?.providerId || wish.force ? 'hurried' : 'required');
      } catch (error) {
        if (!wish.force) throw error;
        // The old provider is down. The reconciler removes the container when it returns.
        this.#binding.retire();
      }
      this.#noteStop('reassigned');
      this.#parts.crashes.reset();
      return this.#commitAssignment(id, wish.recipe ?? current?.recipe ?? {});
    }, precondition);
  }

  /** Stops a Computer whose User another daemon has taken. What was not stored stays on its volumes. */
  evict(): Promise<void> {
    return this.#transition(() => this.#stop('none'));
  }

  /** Adopts the recorded guest if it is on `provider` and still runs, and removes any other container there. */
  converge(provider: Provider): Promise<void> {
    return this.#transition(async () => {
      const isHere = this.#record.assignment?.providerId === provider.id;
      if (isHere && ((await this.#binding.isPaused(provider)) || (await this.#binding.adopt()) || this.isIncompatible))
        return;
      await provider.remove(this.#parts.slots.currentId);
    });
  }

  /** Stores the durable files and lets go of the guest, which keeps running for the next daemon. */
  detach(): Promise<void> {
    this.#abandonRenewals('The daemon was stopped');
    return this.#transition(async () => {
      this.#refusal = new ComputerError('provider-unavailable', 'The daemon is shutting down.');
      // A paused one was synced as it paused.
      const backend = this.#record.state === 'paused' ? undefined : await this.#binding.adopt();
      if (!backend) return this.linked?.link.close();
      const failure = await this.#context.hooks.sync(backend, { last: false });
      backend.link.close();
      if (failure) throw unstored(failure);
    });
  }

  #transition<T>(work: () => Promise<T>, precondition?: Precondition): Promise<T> {
    return this.#transitions.run(async () => {
      if (this.#refusal) throw this.#refusal;
      precondition?.();
      return work().finally(() => this.#announceState());
    });
  }

  #announceState(): void {
    const { state } = this;
    if (state !== this.#announced)
      this.#parts.announce({
        type: 'computer.state',
        state,
        loss: state === 'lost' ? this.#record.lastLoss : undefined,
      });
    this.#announced = state;
  }

  #abandonRenewals(why: string): void {
    for (const renewal of this.#renewals)
      renewal.abort(new ComputerError('aborted', `${why} before the switch to the new backend.`));
  }

  #losePatience(): void {
    this.#abandonRenewals('The Computer was stopped by force');
    this.#patience.abort(new ComputerError('aborted', 'A forced stop cut the sync short.'));
    this.#patience = new AbortController();
  }

  async #commitAssignment(providerId: string, recipe: Recipe): Promise<Assignment> {
    const assignment = await this.#context.records.assign(this.#record, providerId, recipe);
    this.#parts.announce({ type: 'computer.assigned', providerId, assignmentGeneration: assignment.generation });
    return assignment;
  }

  async #during<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    this.#phase = phase;
    this.#announceState();
    return work().finally(() => {
      this.#phase = undefined;
    });
  }

  async #ensure(): Promise<Backend> {
    const adopted = await this.#binding.adopt();
    if (adopted) return adopted;
    const { leases, crashes, slots } = this.#parts;
    const isUpdate = this.isIncompatible;
    if (isUpdate && leases.covering().length > 0)
      throw new ComputerError(
        'updating',
        "The Computer's guest is of another version, and is replaced once no lease is held.",
      );
    crashes.beforeStart();
    const assignment = await this.#assignment();
    return this.#withPlace(async () => {
      if (!isUpdate) await slots.verify();
      const { carriedId } = this.#record;
      if (carriedId && !slots.current) {
        const fill = (spare: Spare) => this.#context.hooks.restore(this.#record, spare, carriedId);
        return this.#renew({ reason: 'restored', fill }, assignment, this.#patience.signal, undefined, 'starting');
      }
      return this.#during(isUpdate ? 'updating' : 'starting', () => {
        // It can give no last sync, so the next one stores what is on the volumes.
        if (isUpdate) this.#noteStop('updated');
        if (isUpdate) this.#binding.retire();
        return this.#binding.start(assignment);
      });
    });
  }

  #renew(
    plan: Renewal,
    current: Assignment,
    abandoned: AbortSignal,
    old?: Backend,
    phase: Phase = 'updating',
  ): Promise<Backend> {
    const assignment = { ...current, ...revised(current, plan.recipe ?? current.recipe) };
    const scene = { context: this.#context, parts: this.#parts, binding: this.#binding, signal: this.#patience.signal };
    return this.#withPlace(() => this.#during(phase, () => renew({ ...scene, assignment, old, abandoned }, plan)));
  }

  #withPlace<T>(start: () => Promise<T>): Promise<T> {
    return this.#context.capacity.withPlace(this.#record.id, start);
  }

  #noteStop(stoppedFor: RebindReason): void {
    if (this.#parts.slots.current) this.#context.records.update(this.#record, { stoppedFor });
  }

  /** Claims the User, and assigns one who has no assignment yet. */
  async #assignment(): Promise<Assignment> {
    const { settings, records } = this.#context;
    if (!this.#record.assignment && !settings.autoAssign) {
      throw new ComputerError('not-assigned', 'This User has no Computer assigned.', {
        hint: 'Call `computer.assign`.',
      });
    }
    await records.claim(this.#record);
    return this.#record.assignment ?? this.#commitAssignment(settings.defaultProviderId, {});
  }

  /** Ends processes, syncs, and removes the container. */
  async #stop(lastSync: LastSync, isWanted = () => true): Promise<void> {
    const { records, providers, hooks, log } = this.#context;
    const { signal } = this.#patience;
    const mustSync = lastSync === 'required';
    const backend = mustSync && !this.#record.synced ? await this.#ensure() : await this.#binding.adopt();
    // A sync that is going to fail mostly fails here, before anyone's work has been ended for nothing.
    const early = mustSync && backend && (await abortable(hooks.sync(backend, { last: false }), signal));
    if (early) throw unstored(early);
    const { assignment, state } = this.#record;
    if (!assignment || (state !== 'running' && state !== 'lost') || !isWanted()) return;

    await this.#during('stopping', async () => {
      this.#binding.retire();
      const failure = backend ? await drain(backend, hooks, lastSync, signal) : 'its backend was lost';
      await providers.get(assignment.providerId).remove(this.#parts.slots.currentId);
      if (failure && mustSync) throw unstored(failure);
      if (failure && lastSync !== 'none')
        log.warn({ computerId: this.#record.id, failure }, 'stopped with files that are only on its volumes');
      records.update(this.#record, { state: 'hibernated', synced: !failure });
    });
  }
}
