import { canonicalJson } from '../../base/canonical.js';
import { ComputerError } from '../../protocol/errors.js';
import type { ComputerState, RebindReason } from '../../protocol/methods/computer.js';
import { invalidated } from '../../protocol/revision.js';
import type { Provider } from '../../providers/provider.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import { bindGuest } from '../link/bind.js';
import type { GuestLink } from '../link/guest-link.js';
import { findGuest } from '../link/guests.js';
import { noteOutcome } from '../problems.js';
import { type Assignment, requireAssignment } from '../record.js';
import { syncLast, unstored } from './last-sync.js';
import { bindFailure, explainLoss, replacedAfter, startFailure } from './loss.js';
import type { Parts } from './parts.js';
import { type GuestIdentity, guestOf, type Status, shownStateOf, storedFormOf } from './status.js';
import { type Effect, type Event, type Step, type Transition, transition } from './transition.js';

/** Holds one Computer's status, and performs what `transition` decides. Nothing else changes the status. */
export class Shell {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #reconnect: () => void;
  #status: Status;
  #announced: ComputerState;
  /** The last backend that was bound. The status says whether it may still serve. */
  #backend?: Backend;

  /** `reconnect` is called when the guest is needed, but its link has broken or it is paused. */
  constructor(context: Context, parts: Parts, reconnect: () => void) {
    this.#context = context;
    this.#parts = parts;
    this.#reconnect = reconnect;
    this.#status = parts.record.status;
    this.#announced = shownStateOf(this.#status);
  }

  get status(): Status {
    return this.#status;
  }

  /** The backend of the present guest, even if its link has ended. */
  get backend(): Backend | undefined {
    return this.#backend?.guestId === guestOf(this.#status)?.guestId ? this.#backend : undefined;
  }

  /** That backend, while its link lasts. */
  get linked(): Backend | undefined {
    return this.backend?.link.ended.aborted ? undefined : this.backend;
  }

  /**
   * Applies the event, and then runs each step that follows from it. The first change of status is synchronous. Rejects
   * with the error of the first step that failed. Only one event with steps may be under way at a time.
   */
  send(event: Event): Promise<void> {
    return this.#follow(this.apply(event));
  }

  /** Applies an event synchronously, and returns the step that is to follow, if any. */
  apply(event: Event): Step | undefined {
    const decided = transition(this.#status, event);
    const { status, effects = [], step } = decided;
    this.#store(decided, event);
    this.#status = status;
    for (const effect of effects) this.#logFailure(() => this.#perform(effect));
    if ('shownAs' in status || status.name === 'stopping' || status.name === 'lost') this.announce();
    return step;
  }

  /** A settled state is announced only at the end of a command, so that a rebind is never seen as `hibernated`. */
  announce(): void {
    const { announce, record } = this.#parts;
    const state = shownStateOf(this.#status);
    if (state === this.#announced) return;
    this.#logFailure(() => {
      announce({ type: 'computer.state', state, loss: state === 'lost' ? record.lastLoss : undefined });
      this.#announced = state;
    });
  }

  /** Whether the status is `paused` and the provider confirms it. */
  async isReallyPaused(): Promise<boolean> {
    const status = this.#status;
    return status.name === 'paused' && (await this.#provider.inspect(status.guest.containerId)).state === 'paused';
  }

  get #assignment(): Assignment {
    return requireAssignment(this.#parts);
  }

  get #provider(): Provider {
    return this.#context.providers.get(this.#assignment.providerId);
  }

  #store({ status, changes }: Transition, { type }: Event): void {
    const { records, state } = this.#context;
    const { record } = this.#parts;
    const stored = storedFormOf(status);
    if (!changes && (status === this.#status || canonicalJson(stored) === canonicalJson(record.status))) return;
    const write = () => records.update(record, { ...changes, status: stored });
    // A loss or a failure has happened even if it cannot be stored, and the next daemon would detect it again.
    if (type === 'lost' || type === 'failed' || type === 'renewal-ended') this.#logFailure(write);
    // Resuming does not wait for a flush. Only a crash of the machine loses the write, and that ends the container too.
    else if (type === 'resumed') state.unflushed(write);
    else write();
  }

  /**
   * Once the status has changed, its step must follow even if the disk is full. Otherwise the Computer would be stuck.
   */
  #logFailure(write: () => void): void {
    try {
      write();
    } catch (err) {
      this.#context.log.error({ err, computerId: this.#parts.record.id }, 'not written to the state');
    }
  }

  async #follow(first: Step | undefined): Promise<void> {
    const failures: unknown[] = [];
    for (let step = first; step; ) {
      const { type } = step;
      const outcome = await this.#take(step).catch((error: unknown): Event => {
        failures.push(error);
        return { type: 'failed', step: type, loss: type === 'bind-guest' ? bindFailure(error) : startFailure(error) };
      });
      if (
        type === 'start-container' ||
        (type === 'remove-container' && failures.length > 0 && this.#status.name === 'starting')
      )
        this.#logFailure(() => noteOutcome(this.#context.records, this.#parts.record, 'start', failures[0]));
      step = outcome && this.#applyOutcome(type, outcome, failures);
    }
    if (failures.length > 0) throw failures[0];
  }

  /**
   * If a step's outcome cannot be stored, the step counts as failed. Otherwise the Computer would stay half started or
   * stopped.
   */
  #applyOutcome(step: Step['type'], outcome: Event, failures: unknown[]): Step | undefined {
    try {
      return this.apply(outcome);
    } catch (error) {
      failures.push(error);
      return this.apply({ type: 'failed', step });
    }
  }

  #perform(effect: Effect): void {
    const { log, metrics } = this.#context;
    const { record, fence, crashes, tenants } = this.#parts;
    switch (effect.type) {
      case 'void-work':
        fence.invalidate('backendGeneration', undefined, effect.loss && replacedAfter(effect.loss));
        break;
      case 'close-link':
        (effect.link ?? this.#backend?.link)?.close(invalidated('backendGeneration'));
        break;
      case 'count-loss':
        log.warn({ computerId: record.id, ...effect.loss }, 'backend lost; it is replaced on next use');
        metrics.losses.inc({ cause: effect.loss.cause });
        crashes.note(effect.loss);
        break;
      case 'count-rebind':
        this.#countRebind(effect.reason);
        break;
      case 'resume-link':
        this.backend?.link.resume();
        break;
      case 'trim-tenants':
        tenants.trim();
        break;
      case 'warn-unstored':
        log.warn({ computerId: record.id, failure: effect.failure }, 'stopped with files only on its volumes');
        break;
    }
  }

  async #take(step: Step): Promise<Event | undefined> {
    const { volumeSets } = this.#parts;
    switch (step.type) {
      case 'remove-container':
        // The provider is asked even for a new volume set. An unreachable provider then fails here, before any volumes
        // are recorded on it.
        await this.#provider.remove(volumeSets.current?.id ?? volumeSets.nextId());
        return { type: 'removed' };
      case 'start-container':
        return this.#start(step.reason);
      case 'find-guest':
        return this.#find(step.guest);
      case 'bind-guest':
        await this.#bind(step.guest, step.link);
        return { type: 'bound' };
      case 'pause-container':
        this.backend?.link.rest(this.#reconnect);
        await this.#provider.pause(step.guest.containerId);
        return undefined;
      case 'resume-container':
        await this.#provider.resume(step.guest.containerId);
        return { type: 'resumed' };
      case 'fail-unstored':
        throw unstored(step.failure);
      case 'last-sync': {
        const backend = this.#backend?.link.ended.aborted ? undefined : this.#backend;
        return { type: 'synced', ...(await syncLast(backend, this.#context.hooks, step)) };
      }
    }
  }

  async #start(reason: RebindReason): Promise<Event> {
    const { record, volumeSets } = this.#parts;
    const assignment = this.#assignment;
    let reserving: Promise<number> | undefined;
    const reserve = () => (reserving ??= this.#context.records.reserve(record, assignment));
    // The store is written while the guest starts. The step outlasts that write, or it could overtake a later one.
    const { identity: guest, link } = await volumeSets
      .start(this.#provider, assignment, () => void reserve().catch(() => {}))
      .finally(() => reserving?.catch(() => {}));
    const backendGeneration = await reserve().catch((error: unknown) => {
      link.close();
      throw error;
    });
    return { type: 'started', guest, link, reason, changes: { assignment, backendGeneration } };
  }

  async #find(guest: GuestIdentity): Promise<Event> {
    const provider = this.#provider;
    const link = await findGuest(provider, guest);
    if (link === 'incompatible') return { type: 'found-incompatible' };
    if (link) return { type: 'found', link };
    return { type: 'lost', guestId: guest.guestId, loss: await explainLoss(provider, guest.containerId) };
  }

  async #bind(guest: GuestIdentity, link: GuestLink): Promise<void> {
    const provider = this.#provider;
    link.supervise(() => this.#investigate(guest).catch(ComputerError.from));
    const backend = await bindGuest(this.#context, this.#parts, { provider, guest, link });
    if (!this.#isPresent(guest)) {
      link.close();
      throw invalidated('backendGeneration');
    }
    this.#backend = backend;
    this.#context.hooks.bound(backend);
    const facts = { computerId: backend.computerId, backendGeneration: backend.generation };
    this.#context.log.info({ ...facts, containerId: guest.containerId }, 'backend bound');
  }

  #countRebind(reason: RebindReason): void {
    const { record, lineage, announce, activity } = this.#parts;
    const { backendGeneration } = record;
    const { recipeRevision } = this.#assignment;
    activity.touch();
    this.#context.metrics.rebinds.inc({ reason });
    lineage.put(String(backendGeneration), { backendGeneration, reason, recipeRevision, at: new Date().toISOString() });
    announce({ type: 'computer.rebound', backendGeneration, reason });
  }

  #isPresent({ guestId }: GuestIdentity): boolean {
    return guestOf(this.#status)?.guestId === guestId;
  }

  /** Finds out why a link broke. This bypasses the command queue, since a command may be waiting for the result. */
  async #investigate(guest: GuestIdentity): Promise<ComputerError> {
    if (!this.#isPresent(guest)) return invalidated('backendGeneration');
    const interrupted = { reason: 'link_lost', retryable: true };
    const broken = new ComputerError('provider-failure', 'The link to the Computer was interrupted.', interrupted);
    try {
      if (await this.isReallyPaused()) return broken;
      const outcome = await this.#find(guest);
      if (outcome.type === 'found') outcome.link.close();
      if (outcome.type === 'lost') this.apply(outcome);
      this.#reconnect();
      return outcome.type === 'lost' ? replacedAfter(outcome.loss) : broken;
    } catch (error) {
      return ComputerError.from(error).with(interrupted);
    }
  }
}
