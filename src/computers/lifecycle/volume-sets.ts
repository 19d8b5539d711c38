import { randomBytes } from 'node:crypto';
import { ComputerError } from '../../protocol/errors.js';
import type { Provider } from '../../providers/provider.js';
import type { Context } from '../context.js';
import { diskLimitsOf, type StartedGuest, startGuest } from '../link/guests.js';
import type { Assignment, ComputerRecord, Slot } from '../records.js';

/** A guest on new volumes, which serves no caller. */
export interface Spare extends StartedGuest {
  slotId: string;
  assignment: Assignment;
}

export function computerIdOfSlot(slotId: string): string {
  return slotId.replace(/-.*/, '');
}

/** One Computer's sets of volumes. Each is on record before it is made, so that no crash leaves one behind. */
export class Slots {
  readonly #context: Context;
  readonly #record: ComputerRecord;
  readonly #busy = new Set<string>();

  constructor(context: Context, record: ComputerRecord) {
    this.#context = context;
    this.#record = record;
  }

  /** The one with the Computer's files, on the provider that it is assigned to. */
  get current(): Slot | undefined {
    const { slots, assignment } = this.#record;
    return slots.find(({ use, providerId }) => use === 'current' && providerId === assignment?.providerId);
  }

  get currentId(): string {
    return this.current?.id ?? this.#record.id;
  }

  /** Forgets a current slot whose volumes are not there, as on a new host. */
  async verify(): Promise<void> {
    const { current } = this;
    if (current && !(await this.#context.providers.get(current.providerId).hasVolumes(current.id)))
      await this.remove(current);
  }

  ensureCurrent(providerId: string): void {
    if (this.current) return;
    const slot: Slot = { id: this.#record.id, providerId, use: 'current' };
    this.#save([...this.#without(slot), slot]);
  }

  /** A spare that is being filled may be on another provider than the assigned one. */
  find(slotId: string): Slot | undefined {
    const { slots, assignment } = this.#record;
    return slots.find(
      ({ id, providerId }) => id === slotId && (this.#busy.has(id) || providerId === assignment?.providerId),
    );
  }

  note(slotId: string, facts: Pick<Slot, 'applied' | 'checkpointId'>): void {
    const noted = this.find(slotId);
    this.#save(this.#record.slots.map((slot) => (slot === noted ? { ...slot, ...facts } : slot)));
  }

  /** The spare is removed afterwards, unless `work` has made it the current slot. */
  async withSpare<T>(assignment: Assignment, work: (spare: Spare) => Promise<T>): Promise<T> {
    const { providers, settings, log } = this.#context;
    const provider = providers.get(assignment.providerId);
    const former = this.current?.providerId ?? provider.id;
    const slotId = `${this.#record.id}-${randomBytes(4).toString('hex')}`;
    this.#busy.add(slotId);
    let guest: StartedGuest | undefined;
    try {
      this.#save([...this.#record.slots, { id: slotId, providerId: provider.id, use: 'spare' }]);
      guest = await startGuest(provider, settings, assignment, slotId);
      guest.link.supervise(
        async () => new ComputerError('provider-failure', 'The new container has ended, or does not answer.'),
      );
      await guest.link.call('bind', {
        control: { sharedEpoch: 0, epochs: {}, held: [], suspended: [] },
        disk: diskLimitsOf(settings, assignment),
      });
      return await work({ ...guest, slotId, assignment });
    } finally {
      if (this.current?.id !== slotId) guest?.link.close();
      this.#busy.delete(slotId);
      // The reconciler tries again.
      for (const providerId of new Set([provider.id, former]))
        await this.sweep(providers.get(providerId)).catch((err: unknown) =>
          log.warn({ err, slotId }, 'volumes not removed'),
        );
    }
  }

  /** The slots as they are to be once the spare is current. */
  promoting({ slotId, assignment }: Spare, formerUse: Slot['use']): Slot[] {
    const { current } = this;
    const useOf = (slot: Slot): Slot['use'] => {
      if (slot.id === slotId) return 'current';
      if (slot === current) return formerUse;
      // From an earlier stay on this provider, which was ended by force.
      return slot.use === 'current' && slot.providerId === assignment.providerId ? 'left' : slot.use;
    };
    return this.#record.slots.map((slot) => ({ ...slot, use: useOf(slot) }));
  }

  /** Removes the spares that nothing uses, and those of the containers `found` that no slot should have. */
  async sweep(provider: Provider, found: string[] = []): Promise<void> {
    for (const slotId of found) if (!this.#busy.has(slotId) && slotId !== this.currentId) await provider.remove(slotId);
    // Each is looked up anew, since a spare may become current while another is being removed.
    const unused = () =>
      this.#record.slots.find(
        ({ id, providerId, use }) => providerId === provider.id && use === 'spare' && !this.#busy.has(id),
      );
    for (let slot = unused(); slot; slot = unused()) await this.remove(slot);
  }

  async remove(slot: Slot): Promise<void> {
    const provider = this.#context.providers.get(slot.providerId);
    await provider.remove(slot.id);
    await provider.removeVolumes(slot.id);
    const rest = this.#without(slot);
    if (rest.length < this.#record.slots.length) this.#save(rest);
  }

  #without({ id, providerId }: Slot): Slot[] {
    return this.#record.slots.filter((slot) => slot.id !== id || slot.providerId !== providerId);
  }

  #save(slots: Slot[]): void {
    this.#context.records.update(this.#record, { slots });
  }
}
