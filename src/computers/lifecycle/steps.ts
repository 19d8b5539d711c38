import { abortable } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { RebindReason } from '../../protocol/methods/computer.js';
import type { Recipe } from '../../protocol/recipe.js';
import type { Context } from '../context.js';
import { atStart, isLocked, locked } from '../fleet/disk-rules.js';
import type { Backend } from '../link/backend.js';
import { diskLimitsOf, measureDisk } from '../link/guests.js';
import { type Assignment, type ComputerRecord, generationOf, revised } from '../records.js';
import type { Binding, Parts } from './binding.js';
import { drain, type LastSync, unstored } from './drain.js';
import { type Renewal, renew } from './renewal.js';
import type { Phase, Transitions } from './transitions.js';
import type { Standby } from './volume-sets.js';

/** What transitions are made of. Each of these runs only inside one. */
export class Steps {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #record: ComputerRecord;
  readonly #binding: Binding;
  readonly #transitions: Transitions;

  constructor(context: Context, parts: Parts, binding: Binding, transitions: Transitions) {
    this.#context = context;
    this.#parts = parts;
    this.#record = parts.record;
    this.#binding = binding;
    this.#transitions = transitions;
  }

  /** The live backend, whatever it takes: resuming, adopting, restoring or starting one. */
  async ensure(): Promise<Backend> {
    const adopted = await this.#binding.adopt();
    if (adopted) return adopted;
    const { leases, crashes, volumeSets } = this.#parts;
    const isUpdate = this.#binding.isIncompatible;
    if (isUpdate && leases.covering().length > 0)
      throw new ComputerError(
        'updating',
        "The Computer's guest is of another version, and is replaced once no lease is held.",
      );
    crashes.beforeStart();
    const assignment = await this.assignment();
    return this.withPlace(async () => {
      if (!isUpdate) await volumeSets.verify();
      if (this.#record.overrun?.stops) await this.#requireDisk(assignment);
      const { carriedId } = this.#record;
      if (carriedId && !volumeSets.current) {
        const fill = (standby: Standby) => this.#context.hooks.restore(this.#record, standby, carriedId);
        return this.renew({ reason: 'restored', fill }, assignment, this.#transitions.patience, undefined, 'starting');
      }
      return this.#transitions.during(isUpdate ? 'updating' : 'starting', () => {
        // It can give no last sync, so the next one stores what is on the volumes.
        if (isUpdate) this.noteStop('updated');
        if (isUpdate) this.#binding.retire();
        return this.#binding.start(assignment);
      });
    });
  }

  /** For a Computer that was stopped for its disk. What it wrote until then is not held against its next backend. */
  async #requireDisk(assignment: Assignment): Promise<void> {
    const { providers, settings, records } = this.#context;
    const { current } = this.#parts.volumeSets;
    const { overrun: before, lastLoss } = this.#record;
    const usage = current && (await measureDisk(providers, settings, assignment, current.id));
    const isJustStopped = lastLoss?.cause === 'disk-full' && this.#record.state === 'lost';
    const limits = diskLimitsOf(settings, assignment);
    const overrun = usage && atStart(before, usage, limits, { isJustStopped });
    records.update(this.#record, { overrun });
    if (usage && isLocked(overrun, usage, limits)) throw locked();
  }

  renew(
    plan: Renewal,
    current: Assignment,
    abandoned: AbortSignal,
    old?: Backend,
    phase: Phase = 'updating',
  ): Promise<Backend> {
    const moved = plan.providerId !== undefined && { providerId: plan.providerId, generation: current.generation + 1 };
    const assignment = { ...current, ...moved, ...revised(current, plan.recipe ?? current.recipe) };
    const scene = {
      context: this.#context,
      parts: this.#parts,
      binding: this.#binding,
      signal: this.#transitions.patience,
    };
    return this.withPlace(() =>
      this.#transitions.during(phase, () => renew({ ...scene, assignment, old, abandoned }, plan)),
    );
  }

  withPlace<T>(start: () => Promise<T>): Promise<T> {
    return this.#context.capacity.withPlace(this.#record.id, start);
  }

  noteStop(stoppedFor: RebindReason): void {
    if (this.#parts.volumeSets.current) this.#context.records.update(this.#record, { stoppedFor });
  }

  /** Claims the User, and assigns one who has no assignment yet. */
  async assignment(): Promise<Assignment> {
    const { settings, records } = this.#context;
    if (!this.#record.assignment && !settings.autoAssign) {
      throw new ComputerError('not-assigned', 'This User has no Computer assigned.', {
        hint: 'Call `computer.assign`.',
      });
    }
    await records.claim(this.#record);
    return this.#record.assignment ?? this.commitAssignment(settings.defaultProviderId, {}, generationOf(this.#record));
  }

  /** Ends processes, syncs, and removes the container. */
  async stop(lastSync: LastSync, isWanted = () => true): Promise<void> {
    const { records, providers, hooks, log } = this.#context;
    const signal = this.#transitions.patience;
    const mustSync = lastSync === 'required';
    const backend = mustSync && !this.#record.synced ? await this.ensure() : await this.#binding.adopt();
    // A sync that is going to fail mostly fails here, before anyone's work has been ended for nothing.
    const early = mustSync && backend && (await abortable(hooks.sync(backend, { last: false }), signal));
    if (early) throw unstored(early);
    const { assignment, state } = this.#record;
    if (!assignment || (state !== 'running' && state !== 'lost') || !isWanted()) return;

    await this.#transitions.during('stopping', async () => {
      this.#binding.retire();
      const failure = backend ? await drain(backend, hooks, lastSync, signal) : 'its backend was lost';
      await providers.get(assignment.providerId).remove(this.#parts.volumeSets.currentId);
      if (failure && mustSync) throw unstored(failure);
      if (failure && lastSync !== 'none')
        log.warn({ computerId: this.#record.id, failure }, 'stopped with files that are only on its volumes');
      records.update(this.#record, { state: 'hibernated', synced: !failure });
      if (!failure) this.#parts.tenants.trim();
    });
  }

  async commitAssignment(providerId: string, recipe: Recipe, generation = 1): Promise<Assignment> {
    const assignment = await this.#context.records.assign(this.#record, { providerId, generation, recipe });
    this.#parts.announce({ type: 'computer.assigned', providerId, assignmentGeneration: assignment.generation });
    return assignment;
  }
}
