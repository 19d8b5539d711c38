import { delay, within } from '../../base/async.js';
import { TokenBucket } from '../../base/token-bucket.js';
import { SECOND_MS } from '../../base/units.js';
import type { Announce } from '../../events/event-log.js';
import type { Fence } from '../../fence/fence.js';
import type { Leases } from '../../fence/leases.js';
import { ComputerError, codeOf, messageOf } from '../../protocol/errors.js';
import type { LineageEntry, Loss, RebindReason } from '../../protocol/methods/computer.js';
import { invalidated } from '../../protocol/revision.js';
import type { Provider } from '../../providers/provider.js';
import type { History } from '../../state/history.js';
import type { GuestEvent } from '../../wire/calls.js';
import type { Activity } from '../activity.js';
import type { Context } from '../context.js';
import type { Backend } from '../link/backend.js';
import { Desktops } from '../link/desktops.js';
import type { GuestLink } from '../link/guest-link.js';
import { diskLimitsOf, findGuest, type GuestIdentity, type StartedGuest, startGuest } from '../link/guests.js';
import type { Assignment, ComputerRecord } from '../records.js';
import { controlOf } from '../takeover.js';
import type { Tenants } from '../tenants.js';
import type { Crashes } from './crashes.js';
import { explainLoss, lossOf } from './loss.js';
import type { VolumeSets } from './volume-sets.js';

const BIND_MS_MAX = 30 * SECOND_MS;
const DETAIL_CHARACTERS_MAX = 2000;

/** A guest's further events wait in the guest, since each may cost the daemon a write to its disk. */
const EVENTS_PER_SECOND_MAX = 100;

export interface Parts {
  record: ComputerRecord;
  fence: Fence;
  leases: Leases;
  tenants: Tenants;
  volumeSets: VolumeSets;
  lineage: History<LineageEntry>;
  announce: Announce;
  activity: Activity;
  crashes: Crashes;
}

/** Which guest one Computer is bound to. Its caller runs `adopt`, `start` and `pause` one at a time. */
export class Binding {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #readopt: () => void;
  #backend?: Backend;
  /** The recorded guest runs, but this daemon cannot talk to it. */
  isIncompatible = false;

  /** `readopt` is called when the guest is needed and not live: its link has broken, or it is paused. */
  constructor(context: Context, parts: Parts, readopt: () => void) {
    this.#context = context;
    this.#parts = parts;
    this.#readopt = readopt;
  }

  /** The backend, paused or not, while its link lasts. */
  get linked(): Backend | undefined {
    return this.#backend?.link.ended.aborted ? undefined : this.#backend;
  }

  /** The backend, if it may be given work. */
  get live(): Backend | undefined {
    return this.#parts.record.state === 'paused' ? undefined : this.linked;
  }

  /** The live backend, or else the recorded guest if it is still running or paused. Not a rebind. */
  async adopt(): Promise<Backend | undefined> {
    if (this.live) return this.live;
    if (!this.linked) await this.#backend?.link.whyEnded();
    const { assignment, backend: identity } = this.#parts.record;
    if (!assignment || !identity) return undefined;
    const provider = this.#context.providers.get(assignment.providerId);
    if (this.#parts.record.state === 'paused') return this.#resume(provider, identity).then(() => this.adopt());
    const link = await findGuest(provider, identity);
    this.isIncompatible = link === 'incompatible';
    if (link === 'incompatible') return undefined;
    if (link) return this.#serve(provider, assignment, identity, link);
    this.lose(await explainLoss(provider, identity.containerId));
    return undefined;
  }

  /** It is on record first, so that no crash leaves a paused container that passes for a dead one. */
  async pause({ link, providerId }: Backend): Promise<void> {
    const { record, activity } = this.#parts;
    const { containerId = '' } = record.backend ?? {};
    this.#context.records.update(record, { state: 'paused', usedAt: activity.usedAt() });
    link.rest(this.#readopt);
    await this.#context.providers
      .get(providerId)
      .pause(containerId)
      .catch((error: unknown) => {
        this.#readopt();
        throw error;
      });
  }

  async isPaused(provider: Provider): Promise<boolean> {
    const { state, backend } = this.#parts.record;
    return (
      state === 'paused' && backend !== undefined && (await provider.inspect(backend.containerId)).state === 'paused'
    );
  }

  /** A rebind: a new container, whose generation is committed before it serves anything. */
  async start(assignment: Assignment): Promise<Backend> {
    const { records, providers, settings } = this.#context;
    const { record, volumeSets } = this.#parts;
    const provider = providers.get(assignment.providerId);
    const volumeSetId = volumeSets.currentId;
    const reason =
      !volumeSets.current && !record.stoppedFor
        ? 'provisioned'
        : (record.stoppedFor ?? (record.state === 'lost' ? 'recovered' : 'woken'));
    // This comes first so that a provider which never answered is not recorded as holding volumes.
    await provider.remove(volumeSetId);
    volumeSets.ensureCurrent(provider.id);
    let guest: StartedGuest | undefined;
    try {
      guest = await startGuest(provider, settings, assignment, volumeSetId);
      const backendGeneration = await records.reserve(record, assignment);
      return await this.commit(guest, reason, { assignment, backendGeneration });
    } catch (error) {
      guest?.link.close();
      this.retire();
      if (codeOf(error) === 'provider-failure')
        this.#note(lossOf('start-failed', messageOf(error).slice(0, DETAIL_CHARACTERS_MAX)));
      // If this fails too, the reconciler removes the container.
      await provider.remove(volumeSetId).catch(() => {});
      throw error;
    }
  }

  /** Binds a guest under a generation that has been reserved. It is on record by the time that this returns. */
  commit(
    { identity, link }: StartedGuest,
    reason: RebindReason,
    changes: Partial<ComputerRecord> & { assignment: Assignment; backendGeneration: number },
  ): Promise<Backend> {
    const { records, providers, metrics } = this.#context;
    const { record, lineage, announce, activity } = this.#parts;
    const { assignment, backendGeneration } = changes;
    records.update(record, {
      ...changes,
      backend: identity,
      state: 'running',
      synced: false,
      stoppedFor: undefined,
      carriedId: undefined,
    });
    activity.touch();
    metrics.rebinds.inc({ reason });
    const { recipeRevision } = assignment;
    lineage.put(String(backendGeneration), { backendGeneration, reason, recipeRevision, at: new Date().toISOString() });
    announce({ type: 'computer.rebound', backendGeneration, reason });
    return this.#serve(providers.get(assignment.providerId), assignment, identity, link);
  }

  /** Voids the backend's work, and sees to it that the guest never serves again. Its link stays open for a last sync. */
  retire(why?: ComputerError): void {
    const { fence, record } = this.#parts;
    fence.invalidate('backendGeneration', undefined, why);
    this.#backend = undefined;
    this.isIncompatible = false;
    if (record.backend) this.#context.records.update(record, { backend: undefined, state: 'lost' });
  }

  async #resume(provider: Provider, identity: GuestIdentity): Promise<void> {
    const { records, state } = this.#context;
    const { record } = this.#parts;
    await provider.resume(identity.containerId);
    if (record.state === 'paused') state.unflushed(() => records.update(record, { state: 'running' }));
    this.#backend?.link.resume();
  }

  #note(loss: Loss): void {
    this.#parts.crashes.note(loss);
    this.#context.records.update(this.#parts.record, { lastLoss: loss });
  }

  lose(loss: Loss): void {
    const { record } = this.#parts;
    this.#context.log.warn({ computerId: record.id, ...loss }, 'backend lost; it is replaced on next use');
    this.#context.metrics.losses.inc({ cause: loss.cause });
    this.#note(loss);
    this.retire(replacedAfter(loss));
  }

  async #serve(provider: Provider, assignment: Assignment, identity: GuestIdentity, link: GuestLink): Promise<Backend> {
    const { settings, hooks, log } = this.#context;
    const { record, fence, leases, tenants } = this.#parts;
    const { backendGeneration } = record;
    link.supervise(() => this.#investigate(provider, identity).catch(ComputerError.from));
    const disk = { ...diskLimitsOf(settings, assignment), isOverrun: Boolean(record.overrun?.stops) };
    const binding = link.call('bind', { control: controlOf(leases), disk });
    const bound = await within(BIND_MS_MAX, binding, () => {
      throw new ComputerError('provider-failure', 'The guest does not answer.');
    }).catch((error: unknown) => {
      link.close();
      this.retire();
      throw error;
    });

    const size = assignment.recipe.display ?? settings.display;
    const { desktopsMax } = settings;
    const desktops = new Desktops({ link, backendGeneration, fence, tenants, size, desktopsMax }, bound.desktops);
    const listeners: ((event: GuestEvent) => void)[] = [];
    const bucket = new TokenBucket(EVENTS_PER_SECOND_MAX, 2 * EVENTS_PER_SECOND_MAX);
    const onItem = (event: GuestEvent) => {
      if (event.type === 'desktop-closed') desktops.forget(event.displayId);
      for (const listener of listeners) listener(event);
      const debtMs = bucket.charge(1);
      return debtMs > 0 ? delay(debtMs) : undefined;
    };
    // Without its events the backend cannot be followed, so the link is made again.
    link.call('events', {}, { onItem }).then(link.break, link.break);

    this.#backend = {
      computerId: record.id,
      userId: record.userId,
      forkId: record.forkId,
      providerId: provider.id,
      capabilities: provider.capabilities,
      recipe: assignment.recipe,
      generation: backendGeneration,
      link,
      tenants,
      desktops,
      continueGuest: () => provider.continueGuest(identity.containerId),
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
    const broken = new ComputerError('provider-failure', 'The link to the Computer was interrupted.', interrupted);
    try {
      if (await this.isPaused(provider)) return broken;
      const probe = await findGuest(provider, identity);
      if (typeof probe === 'object') probe.close();
      const loss = probe ? undefined : await explainLoss(provider, identity.containerId);
      if (loss && isBound()) this.lose(loss);
      this.#readopt();
      return loss ? replacedAfter(loss) : broken;
    } catch (error) {
      return ComputerError.from(error).with(interrupted);
    }
  }
}

function replacedAfter({ detail }: Loss): ComputerError {
  const error = invalidated('backendGeneration');
  return error.with({ message: `${error.message} ${detail}` });
}
