import { randomBytes } from 'node:crypto';
import { ComputerError } from '../protocol/errors.js';
import type { Provider } from '../providers/provider.js';
import type { Context } from './context.js';
import { diskLimitsOf, type StartedGuest, startGuest } from './guests.js';
import type { Assignment, ComputerRecord, Slot } from './records.js';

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
    if (!this.current) this.#save([...this.#record.slots, { id: this.#record.id, providerId, use: 'current' }]);
  }

  find(slotId: string): Slot | undefined {
    return this.#record.slots.find(
      ({ id, providerId }) => id === slotId && providerId === this.#record.assignment?.providerId,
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
    const slotId = `${this.#record.id}-${randomBytes(4).toString('hex')}`;
    this.#busy.add(slotId);
    let guest: StartedGuest | undefined;
    try {
      this.#save([...this.#record.slots, { id: slotId, providerId: provider.id, use: 'spare' }]);
      guest = await startGuest(provider, settings, assignment.recipe, slotId);
      guest.link.supervise(
        async () => new ComputerError('provider-failure', 'The new container has ended, or does not answer.'),
      );
      await guest.link.call('bind', {
        control: { sharedEpoch: 0, epochs: {}, suspended: [] },
        disk: diskLimitsOf(settings, assignment.recipe),
      });
      return await work({ ...guest, slotId, assignment });
    } finally {
      if (this.current?.id !== slotId) guest?.link.close();
      this.#busy.delete(slotId);
      // The reconciler tries again.
      await this.sweep(provider).catch((err: unknown) => log.warn({ err, slotId }, 'volumes not removed'));
    }
  }

  /** The slots as they are to be once the spare is current. */
  promoting({ slotId }: Spare, formerUse: Slot['use']): Slot[] {
    const { current } = this;
    return this.#record.slots.map((slot) => ({
      ...slot,
      use: slot.id === slotId ? 'current' : slot === current ? formerUse : slot.use,
    }));
  }

  /** Removes the spares that nothing uses, and those of the containers `found` that no slot should have. */
  async sweep(provider: Provider, found: string[] = []): Promise<void> {
    for (const slotId of found) if (!this.#busy.has(slotId) && slotId !== this.currentId) await provider.remove(slotId);
    for (const slot of this.#record.slots)
      if (slot.providerId === provider.id && slot.use === 'spare' && !this.#busy.has(slot.id)) await this.remove(slot);
  }

  async remove({ id, providerId }: Slot): Promise<void> {
    const provider = this.#context.providers.get(providerId);
    await provider.remove(id);
    await provider.removeVolumes(id);
    const rest = this.#record.slots.filter((slot) => slot.id !== id || slot.providerId !== providerId);
    if (rest.length < this.#record.slots.length) this.#save(rest);
  }

  #save(slots: Slot[]): void {
    this.#context.records.update(this.#record, { slots });
  }
}
