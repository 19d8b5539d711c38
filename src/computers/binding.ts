import type { Announce } from '../events/event-log.js';
import type { Fence } from '../fence/fence.js';
import type { Leases } from '../fence/leases.js';
import { within } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { LineageEntry, RebindReason } from '../protocol/methods/computer.js';
import { invalidated } from '../protocol/revision.js';
import type { Provider } from '../providers/provider.js';
import type { History } from '../state/history.js';
import type { GuestEvent } from '../wire/calls.js';
import type { Backend } from './backend.js';
import type { Context } from './context.js';
import { Desktops } from './desktops.js';
import type { GuestLink } from './guest-link.js';
import { findGuest, type GuestIdentity, type StartedGuest, startGuest } from './guests.js';
import type { Assignment, ComputerRecord } from './records.js';
import type { Slots } from './slots.js';
import { controlOf } from './takeover.js';
import type { Tenants } from './tenants.js';

const BIND_MS_MAX = 30 * SECOND_MS;

export interface Parts {
  record: ComputerRecord;
  fence: Fence;
  leases: Leases;
  tenants: Tenants;
  slots: Slots;
  lineage: History<LineageEntry>;
  announce: Announce;
}

/** Which guest one Computer is bound to. Its caller runs `adopt` and `start` one at a time. */
export class Binding {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #onBroken: () => void;
  #backend?: Backend;

  /** `onBroken` is called when the link has broken, and it is known whether the guest can be adopted again. */
  constructor(context: Context, parts: Parts, onBroken: () => void) {
    this.#context = context;
    this.#parts = parts;
    this.#onBroken = onBroken;
  }

  /** The backend, if it may be given work. */
  get live(): Backend | undefined {
    return this.#backend?.link.ended.aborted ? undefined : this.#backend;
  }

  /** The live backend, or else the recorded guest if it is still running. Not a rebind. */
  async adopt(): Promise<Backend | undefined> {
    if (this.live) return this.live;
    await this.#backend?.link.whyEnded();
    const { assignment, backend: identity } = this.#parts.record;
    if (!assignment || !identity) return undefined;
    const provider = this.#context.providers.get(assignment.providerId);
    const link = await findGuest(provider, identity);
    if (link) return this.#serve(provider, assignment, identity, link);
    this.#lose();
    return undefined;
  }

  /** A rebind: a new container, whose generation is committed before it serves anything. */
  async start(assignment: Assignment): Promise<Backend> {
    const { records, providers, settings } = this.#context;
    const { record, slots } = this.#parts;
    const provider = providers.get(assignment.providerId);
    const slotId = slots.currentId;
    const reason =
      !slots.current && !record.stoppedFor
        ? 'provisioned'
        : (record.stoppedFor ?? (record.state === 'lost' ? 'recovered' : 'woken'));
    // This comes first so that a provider which never answered is not recorded as holding volumes.
    await provider.remove(slotId);
    slots.ensureCurrent(provider.id);
    let guest: StartedGuest | undefined;
    try {
      guest = await startGuest(provider, settings, assignment.recipe, { slotId, network: 'default' });
      const backendGeneration = await records.reserve(record, assignment);
      return await this.commit(guest, reason, { assignment, backendGeneration });
    } catch (error) {
      guest?.link.close();
      this.retire();
      // If this fails too, the reconciler removes the container.
      await provider.remove(slotId).catch(() => {});
      throw error;
    }
  }

  /** Binds a guest under a generation that has been reserved. It is on record by the time that this returns. */
  commit(
    { identity, link }: StartedGuest,
    reason: RebindReason,
    changes: Partial<ComputerRecord> & { assignment: Assignment; backendGeneration: number },
  ): Promise<Backend> {
    const { records, providers } = this.#context;
    const { record, lineage, announce } = this.#parts;
    const { assignment, backendGeneration } = changes;
    records.update(record, { ...changes, backend: identity, state: 'running', synced: false, stoppedFor: undefined });
    const { recipeRevision } = assignment;
    lineage.put(String(backendGeneration), { backendGeneration, reason, recipeRevision, at: new Date().toISOString() });
    announce({ type: 'computer.rebound', backendGeneration, reason });
    return this.#serve(providers.get(assignment.providerId), assignment, identity, link);
  }

  /** Voids the backend's work, and sees to it that the guest never serves again. Its link stays open for a last sync. */
  retire(): void {
    const { fence, record } = this.#parts;
    fence.invalidate('backendGeneration');
    this.#backend = undefined;
    if (record.backend) this.#context.records.update(record, { backend: undefined, state: 'lost' });
  }

  #lose(lastWords?: string): void {
    this.#context.log.warn(
      { computerId: this.#parts.record.id, lastWords },
      'backend lost; it is replaced on next use',
    );
    this.retire();
  }

  async #serve(provider: Provider, assignment: Assignment, identity: GuestIdentity, link: GuestLink): Promise<Backend> {
    const { settings, hooks, log } = this.#context;
    const { record, fence, leases, tenants } = this.#parts;
    const { backendGeneration } = record;
    link.supervise(() => this.#investigate(provider, identity).catch(ComputerError.from));
    const bound = await within(BIND_MS_MAX, link.call('bind', { control: controlOf(leases) }), () => {
      throw new ComputerError('provider-failure', 'The guest does not answer.');
    }).catch((error: unknown) => {
      link.close();
      this.#lose();
      throw error;
    });

    const size = assignment.recipe.display ?? settings.display;
    const { desktopsMax } = settings;
    const desktops = new Desktops({ link, backendGeneration, fence, tenants, size, desktopsMax }, bound.desktops);
    const listeners: ((event: GuestEvent) => void)[] = [];
    const onItem = (event: GuestEvent) => {
      if (event.type === 'desktop-closed') desktops.forget(event.displayId);
      for (const listener of listeners) listener(event);
    };
    // Without its events the backend cannot be followed, so the link is made again.
    link.call('events', {}, { onItem }).then(link.break, link.break);

    this.#backend = {
      computerId: record.id,
      userId: record.userId,
      forkId: record.forkId,
      providerId: provider.id,
      recipe: assignment.recipe,
      generation: backendGeneration,
      link,
      tenants,
      desktops,
      onEvent: (listener) => listeners.push(listener),
    };
    hooks.bound(this.#backend);
    log.info({ computerId: record.id, backendGeneration, containerId: identity.containerId }, 'backend bound');
    return this.#backend;
  }

  /** Finds out why a link broke. It waits for no transition, since one may be waiting for its answer. */
  async #investigate(provider: Provider, identity: GuestIdentity): Promise<ComputerError> {
    const isBound = () => this.#parts.record.backend?.guestId === identity.guestId;
    if (!isBound()) return invalidated('backendGeneration');
    const interrupted = { reason: 'link_lost', retryable: true };
    let probe: GuestLink | undefined;
    try {
      probe = await findGuest(provider, identity);
    } catch (error) {
      return ComputerError.from(error).with(interrupted);
    }
    if (!probe) {
      const lastWords = await provider.lastWords(identity.containerId).catch(() => undefined);
      if (isBound()) this.#lose(lastWords);
      this.#onBroken();
      return invalidated('backendGeneration');
    }
    probe.close();
    this.#onBroken();
    return new ComputerError('provider-failure', 'The link to the Computer was interrupted.', interrupted);
  }
}
