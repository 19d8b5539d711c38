import { ComputerError } from '../../protocol/errors.js';
import { invalidated } from '../../protocol/revision.js';
import type { Provider } from '../../providers/provider.js';
import type { Context } from '../context.js';
import { newVolumeSetId } from '../ids.js';
import { diskLimitsOf, type Standby, type StartedGuest, startGuest } from '../link/guests.js';
import { networkTermsOf } from '../network.js';
import { type Assignment, type ComputerRecord, currentVolumeSetOf, type VolumeSet } from '../record.js';

/** One Computer's volume sets. Each is recorded before it is created, so that a crash leaves no unrecorded volumes. */
export class VolumeSets {
  readonly #context: Context;
  readonly #record: ComputerRecord;
  readonly #primary: ComputerRecord;
  readonly #busy = new Set<string>();

  constructor(context: Context, record: ComputerRecord, primary: ComputerRecord) {
    this.#context = context;
    this.#primary = primary;
    this.#record = record;
  }

  /** The set with the Computer's files, on the provider that it is assigned to. */
  get current(): VolumeSet | undefined {
    return this.currentOn(this.#record.assignment?.providerId);
  }

  /** The id of the current set, for a Computer that has a backend. */
  get currentId(): string {
    const { current } = this;
    if (current) return current.id;
    throw invalidated('backendGeneration');
  }

  currentOn(providerId: string | undefined): VolumeSet | undefined {
    return currentVolumeSetOf(this.#record, providerId);
  }

  /**
   * Forgets a current set whose volumes are not there, as on a new host. Records the set that the store names if its
   * volumes are there, as after the loss of the database. A set that has lost a volume gives way to a checkpoint.
   */
  async verify(): Promise<void> {
    const { current } = this;
    const { assignment, storedVolumeSetId, status } = this.#record;
    const isForgotten = status.name === 'unprovisioned' && this.nextId() === storedVolumeSetId;
    const id = current?.id ?? (isForgotten ? storedVolumeSetId : undefined);
    const provider = this.#context.providers.all().find((one) => one.id === assignment?.providerId);
    if (!id || !provider) return;
    const found = await provider.findVolumes(id);
    if (found === 'none') return current && this.remove(current);
    const volumeSet = this.ensureCurrent(provider.id);
    // The missing volume would start empty, and the next checkpoints would displace those that have its files.
    if (found === 'some' && (await this.#context.hooks.latestCheckpoint(this.#record)))
      this.#save([...this.#without(volumeSet), { ...volumeSet, use: 'left' }]);
  }

  /** The id for a new current set. The id in the store is preferred, since its volumes may still exist. */
  nextId(): string {
    const { storedVolumeSetId, volumeSets } = this.#record;
    return storedVolumeSetId && !volumeSets.some(({ id }) => id === storedVolumeSetId)
      ? storedVolumeSetId
      : newVolumeSetId();
  }

  /** Starts the Computer's guest on its current volumes. One that has never had any gets a spare, if one fits. */
  async start(provider: Provider, assignment: Assignment, onContainer: () => void): Promise<StartedGuest> {
    const { settings, spares } = this.#context;
    const terms = networkTermsOf({ record: this.#record, primary: this.#primary });
    const isNew = !this.current && !this.#record.storedVolumeSetId;
    const spare = isNew && (await spares.take(assignment, terms, (id) => this.ensureCurrent(provider.id, id)));
    if (spare) return spare;
    await spares.giveWay();
    return startGuest(provider, settings, assignment, this.ensureCurrent(provider.id).id, terms, onContainer);
  }

  ensureCurrent(providerId: string, id = this.nextId()): VolumeSet {
    const volumeSet: VolumeSet = this.current ?? { id, providerId, use: 'current' };
    if (!this.current) this.#save([...this.#record.volumeSets, volumeSet]);
    return volumeSet;
  }

  /**
   * Finds a set on the assigned provider, or a standby's set that is being filled, which may be on another provider.
   */
  find(volumeSetId: string): VolumeSet | undefined {
    const { volumeSets, assignment } = this.#record;
    return volumeSets.find(
      ({ id, providerId }) => id === volumeSetId && (this.#busy.has(id) || providerId === assignment?.providerId),
    );
  }

  note(volumeSetId: string, facts: Pick<VolumeSet, 'applied' | 'checkpointId' | 'hasGrafts' | 'installed'>): void {
    const noted = this.find(volumeSetId);
    this.#save(
      this.#record.volumeSets.map((volumeSet) => (volumeSet === noted ? { ...volumeSet, ...facts } : volumeSet)),
    );
  }

  /** The standby is removed afterwards, unless `work` has made it the current set. */
  async withStandby<T>(assignment: Assignment, work: (standby: Standby) => Promise<T>): Promise<T> {
    const { providers, settings, hooks, log } = this.#context;
    const terms = () => networkTermsOf({ record: this.#record, primary: this.#primary }, assignment);
    const provider = providers.get(assignment.providerId);
    const former = this.current?.providerId ?? provider.id;
    const volumeSetId = newVolumeSetId();
    this.#busy.add(volumeSetId);
    let guest: StartedGuest | undefined;
    try {
      this.#save([...this.#record.volumeSets, { id: volumeSetId, providerId: provider.id, use: 'standby' }]);
      await this.#context.spares.giveWay();
      guest = await startGuest(provider, settings, assignment, volumeSetId, terms());
      guest.link.supervise(
        async () => new ComputerError('provider-failure', 'The new container has ended, or does not answer.'),
      );
      await guest.link.call('bind', {
        control: { sharedEpoch: 0, epochs: {}, held: [], suspended: [] },
        disk: diskLimitsOf(settings, assignment),
      });
      await hooks.connect(this.#record, guest, terms);
      return await work({ ...guest, volumeSetId, assignment });
    } finally {
      if (this.current?.id !== volumeSetId) guest?.link.close();
      this.#busy.delete(volumeSetId);
      // If a removal fails, the reconciler tries again.
      for (const providerId of new Set([provider.id, former]))
        await this.sweep(providers.get(providerId)).catch((err: unknown) =>
          log.warn({ err, volumeSetId }, 'volumes not removed'),
        );
    }
  }

  /** The sets as they are to be once the standby is current. */
  promoting({ volumeSetId, assignment }: Standby, formerUse: VolumeSet['use']): VolumeSet[] {
    const { current } = this;
    const useOf = (volumeSet: VolumeSet): VolumeSet['use'] => {
      if (volumeSet.id === volumeSetId) return 'current';
      if (volumeSet === current) return formerUse;
      // Another current set on the new provider is left over from a time when the User was forced off that provider.
      return volumeSet.use === 'current' && volumeSet.providerId === assignment.providerId ? 'left' : volumeSet.use;
    };
    return this.#record.volumeSets.map((volumeSet) => ({ ...volumeSet, use: useOf(volumeSet) }));
  }

  /** Removes unused standby sets. Also removes each container in `found`, unless its set is current or being filled. */
  async sweep(provider: Provider, found: string[] = []): Promise<void> {
    for (const volumeSetId of found)
      if (!this.#busy.has(volumeSetId) && volumeSetId !== this.currentOn(provider.id)?.id)
        await provider.remove(volumeSetId);
    // Each is looked up anew, since a standby may become current while another is being removed.
    const unused = () =>
      this.#record.volumeSets.find(
        ({ id, providerId, use }) => providerId === provider.id && use === 'standby' && !this.#busy.has(id),
      );
    for (let volumeSet = unused(); volumeSet; volumeSet = unused()) await this.remove(volumeSet);
  }

  async remove(volumeSet: VolumeSet): Promise<void> {
    const provider = this.#context.providers.get(volumeSet.providerId);
    await provider.remove(volumeSet.id);
    await provider.removeVolumes(volumeSet.id);
    const rest = this.#without(volumeSet);
    if (rest.length < this.#record.volumeSets.length) this.#save(rest);
  }

  #without({ id, providerId }: VolumeSet): VolumeSet[] {
    return this.#record.volumeSets.filter((volumeSet) => volumeSet.id !== id || volumeSet.providerId !== providerId);
  }

  #save(volumeSets: readonly VolumeSet[]): void {
    this.#context.records.update(this.#record, { volumeSets });
  }
}
