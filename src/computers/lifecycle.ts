import { Serial, within } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { ComputerState } from '../protocol/methods/computer.js';
import type { Recipe } from '../protocol/recipe.js';
import { invalidated } from '../protocol/revision.js';
import type { Provider } from '../providers/provider.js';
import type { Backend } from './backend.js';
import { Binding, type Parts } from './binding.js';
import type { Context } from './context.js';
import type { Assignment, ComputerRecord } from './records.js';

const QUIESCE_MS_MAX = 15 * SECOND_MS;

/** Throws if the caller no longer wants the transition, or no longer may have it, by the time that its turn comes. */
export type Precondition = () => void;

/** The transitions of one Computer. They run one at a time, and one that has begun goes on without its caller. */
export class Lifecycle {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #record: ComputerRecord;
  readonly #binding: Binding;
  readonly #transitions = new Serial();
  #phase?: 'starting' | 'stopping';
  #waking?: Promise<Backend>;
  #detached = false;

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#record = parts.record;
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

  /** The backend if one is running. Never starts one. */
  async adopt(): Promise<Backend | undefined> {
    return this.backend ?? this.#transition(() => this.#binding.adopt());
  }

  rebind(precondition: Precondition): Promise<Backend> {
    return this.#transition(async () => {
      // The volumes stay, so the next backend stores whatever this one could not.
      await this.#stop({ mustSync: false });
      return this.#ensure();
    }, precondition);
  }

  hibernate({ force }: { force: boolean }, precondition: Precondition): Promise<ComputerState> {
    return this.#transition(async () => {
      await this.#stop({ mustSync: !force });
      return this.state;
    }, precondition);
  }

  destroy({ force, purge }: { force: boolean; purge: boolean }, precondition: Precondition): Promise<ComputerState> {
    const { records, providers, hooks } = this.#context;
    return this.#transition(async () => {
      await this.#stop({ mustSync: !force && !purge });
      for (const providerId of this.#record.volumesOn) {
        try {
          await providers.get(providerId).remove(this.#record.id);
          await providers.get(providerId).removeVolumes(this.#record.id);
          records.update(this.#record, { volumesOn: this.#record.volumesOn.filter((id) => id !== providerId) });
        } catch (error) {
          if (!force || providerId === this.#record.assignment?.providerId) throw error;
        }
      }
      records.update(this.#record, { state: 'destroyed', synced: true });
      if (purge) this.#parts.tenants.clear();
      await hooks.destroyed(this.#record, { purge });
      return this.state;
    }, precondition);
  }

  /** Volumes on a provider that the User leaves stay there until the Computer is destroyed. */
  assign(
    wish: { providerId?: string; recipe?: Recipe; force: boolean },
    precondition: Precondition,
  ): Promise<Assignment> {
    const { records, providers, settings } = this.#context;
    return this.#transition(async () => {
      const current = this.#record.assignment;
      const { id } = providers.choose(wish.providerId ?? current?.providerId ?? settings.defaultProviderId);
      try {
        await this.#stop({ mustSync: id !== current?.providerId && !wish.force });
      } catch (error) {
        if (!wish.force) throw error;
        // The old provider is down. The reconciler removes the container when it returns.
        this.#binding.retire();
      }
      return records.assign(this.#record, id, wish.recipe ?? current?.recipe ?? {});
    }, precondition);
  }

  /** Adopts the recorded guest if it is on `provider` and still runs, and removes any other container there. */
  converge(provider: Provider): Promise<void> {
    return this.#transition(async () => {
      if (this.#record.assignment?.providerId === provider.id && (await this.#binding.adopt())) return;
      await provider.remove(this.#record.id);
    });
  }

  /** Stores the durable files and lets go of the guest, which keeps running for the next daemon. */
  detach(): Promise<void> {
    return this.#transition(async () => {
      this.#detached = true;
      const backend = await this.#binding.adopt();
      if (!backend) return;
      const failure = await this.#context.hooks.sync(backend, { last: false });
      backend.link.close();
      if (failure) throw unstored(failure);
    });
  }

  #transition<T>(work: () => Promise<T>, precondition?: Precondition): Promise<T> {
    return this.#transitions.run(async () => {
      if (this.#detached) throw new ComputerError('provider-unavailable', 'The daemon is shutting down.');
      precondition?.();
      return work();
    });
  }

  async #during<T>(phase: 'starting' | 'stopping', work: () => Promise<T>): Promise<T> {
    this.#phase = phase;
    return work().finally(() => {
      this.#phase = undefined;
    });
  }

  async #ensure(): Promise<Backend> {
    const adopted = await this.#binding.adopt();
    if (adopted) return adopted;
    const assignment = this.#record.assignment ?? (await this.#assignByDefault());
    return this.#during('starting', () => this.#binding.start(assignment));
  }

  #assignByDefault(): Promise<Assignment> {
    const { records, settings } = this.#context;
    if (settings.autoAssign) return records.assign(this.#record, settings.defaultProviderId, {});
    throw new ComputerError('not-assigned', 'This User has no Computer assigned.', { hint: 'Call `computer.assign`.' });
  }

  /** Ends processes, syncs, and removes the container. With `mustSync`, unstored files make it fail. */
  async #stop({ mustSync }: { mustSync: boolean }): Promise<void> {
    const { records, providers, hooks, log } = this.#context;
    const backend = mustSync && !this.#record.synced ? await this.#ensure() : await this.#binding.adopt();
    // A sync that is going to fail mostly fails here, before anyone's work has been ended for nothing.
    const early = mustSync && backend && (await hooks.sync(backend, { last: false }));
    if (early) throw unstored(early);
    const { assignment, state } = this.#record;
    if (!assignment || (state !== 'running' && state !== 'lost')) return;

    await this.#during('stopping', async () => {
      this.#binding.retire();
      const failure = backend ? await this.#drain(backend) : 'its backend was lost';
      await providers.get(assignment.providerId).remove(this.#record.id);
      if (failure && mustSync) throw unstored(failure);
      if (failure)
        log.warn({ computerId: this.#record.id, failure }, 'stopped with files that are only on its volumes');
      records.update(this.#record, { state: 'hibernated', synced: !failure });
    });
  }

  /** Resolves to what kept files from being stored, if anything did. */
  async #drain(backend: Backend): Promise<string | undefined> {
    try {
      await within(QUIESCE_MS_MAX, backend.link.call('quiesce', {}), () => {
        throw new Error('the guest did not end its processes');
      });
      return await this.#context.hooks.sync(backend, { last: true });
    } catch (error) {
      return ComputerError.from(error).message;
    } finally {
      backend.link.close(invalidated('backendGeneration'));
    }
  }
}

function unstored(failure: string): ComputerError {
  return new ComputerError('provider-failure', `Some durable files could not be stored: ${failure}`, {
    reason: 'sync_failed',
    hint: "They are safe on the Computer's volumes. Mend the cause and try again, or pass `force` to go on without them.",
  });
}
