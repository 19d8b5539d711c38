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
    return this.#phase ?? this.#record.state;
  }

  /** The backend, if it may be given work. */
  get backend(): Backend | undefined {
    return this.#binding.live;
  }

  /** However many callers race, one backend starts. */
  async wake(): Promise<Backend> {
    if (this.backend) return this.backend;
    this.#waking ??= this.#transition(() => this.#ensure()).finally(() => {
      this.#waking = undefined;
    });
    return this.#waking;
  }

  /** The backend if one is running now. Never starts one, and does not wait for one that is starting or stopping. */
  async running(): Promise<Backend | undefined> {
    return this.#record.backend && this.adopt();
  }

  /** Rebinds a guest that has stopped answering. It gets no last sync, and its files stay on the volumes. */
  replace(backend: Backend): Promise<Backend> {
    this.#binding.retire();
    backend.link.close(invalidated('backendGeneration'));
    return this.wake();
  }

  /** The backend that is running once the transitions under way have ended. Never starts one. */
  async adopt(): Promise<Backend | undefined> {
    return this.backend ?? this.#transition(() => this.#binding.adopt());
  }

  rebind(precondition: Precondition): Promise<Backend> {
    return this.#transition(async () => {
      // The volumes stay, so the next backend stores whatever this one could not.
      await this.#stop('hurried');
      this.#noteStop('rebound');
      return this.#ensure();
    }, precondition);
  }

  /** A rebind onto new volumes. Calls that need the Computer get `updating` meanwhile. */
  renew(plan: Renewal, precondition?: Precondition): Promise<Backend> {
    const wanted = new AbortController();
    this.#renewals.add(wanted);
    return this.#transition(async () => {
      wanted.signal.throwIfAborted();
      const waking = this.#parts.slots.current && this.#ensure();
      const old = await (plan.force ? waking?.catch(() => undefined) : waking);
      const current = await this.#assignment();
      const assignment = { ...current, ...revised(current, plan.recipe ?? current.recipe) };
      const scene = {
        context: this.#context,
        parts: this.#parts,
        binding: this.#binding,
        signal: this.#patience.signal,
        abandoned: wanted.signal,
      };
      return this.#during('updating', () => renew({ ...scene, assignment, old }, plan));
    }, precondition).finally(() => this.#renewals.delete(wanted));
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
      records.update(this.#record, { state: 'destroyed', synced: true, stoppedFor: undefined });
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
      if (this.#record.assignment?.providerId === provider.id && (await this.#binding.adopt())) return;
      await provider.remove(this.#parts.slots.currentId);
    });
  }

  /** Stores the durable files and lets go of the guest, which keeps running for the next daemon. */
  detach(): Promise<void> {
    this.#abandonRenewals('The daemon was stopped');
    return this.#transition(async () => {
      this.#refusal = new ComputerError('provider-unavailable', 'The daemon is shutting down.');
      const backend = await this.#binding.adopt();
      if (!backend) return;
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
    if (this.state !== this.#announced) this.#parts.announce({ type: 'computer.state', state: this.state });
    this.#announced = this.state;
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
    const assignment = await this.#assignment();
    return this.#during('starting', () => this.#binding.start(assignment));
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
  async #stop(lastSync: LastSync): Promise<void> {
    const { records, providers, hooks, log } = this.#context;
    const { signal } = this.#patience;
    const mustSync = lastSync === 'required';
    const backend = mustSync && !this.#record.synced ? await this.#ensure() : await this.#binding.adopt();
    // A sync that is going to fail mostly fails here, before anyone's work has been ended for nothing.
    const early = mustSync && backend && (await abortable(hooks.sync(backend, { last: false }), signal));
    if (early) throw unstored(early);
    const { assignment, state } = this.#record;
    if (!assignment || (state !== 'running' && state !== 'lost')) return;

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
