import type { Logger } from 'pino';
import { Condition, delay, onAbort, within } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import type { Counters, Provider } from '../../providers/provider.js';
import type { ProviderRegistry } from '../../providers/registry.js';
import type { Spares } from '../context.js';
import { newVolumeSetId } from '../ids.js';
import { buildDigestOf, type Standby, type StartedGuest, startGuest } from '../link/guests.js';
import { connectivityFor, type NetworkTerms } from '../network.js';
import type { Assignment } from '../record.js';
import type { ComputerSettings } from '../settings.js';

/** The next spare waits this long, so that it does not slow the first calls of the User who has taken the last. */
const REST_MS = SECOND_MS;

/** How often the image is compared, and a start that has failed is tried again. */
const CHECK_MS = MINUTE_MS;

const PREPARE_MS_MAX = MINUTE_MS;

/** A spare that does not answer in this time is passed over. */
const HELLO_MS_MAX = SECOND_MS;

/** Those of a User who has set nothing. */
const TERMS: NetworkTerms = { network: 'default', secrets: [] };

type Spare = Standby & { whenReady: Counters };

interface Parts {
  providers: ProviderRegistry;
  settings: ComputerSettings;
  log: Logger;
  /** How many places under `runningMax` no Computer has. */
  freePlaces(): number;
  isRecorded(providerId: string, volumeSetId: string): boolean;
}

/** Containers with a desktop that wait for new Users, on the default provider. Each serves one Computer, and is never put back. */
export class Pool implements Spares {
  readonly #parts: Parts;
  readonly #assignment: Assignment;
  readonly #ready: Spare[] = [];
  /** The volume sets that are the pool's: starting, ready, being handed over or being removed. */
  readonly #held = new Set<string>();
  readonly #changed = new Condition();
  #isDue = true;
  #filling?: Promise<void>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#assignment = { providerId: parts.settings.defaultProviderId, recipe: {}, generation: 0, recipeRevision: 0 };
  }

  get readyCount(): number {
    return this.#ready.length;
  }

  holds(volumeSetId: string): boolean {
    return this.#held.has(volumeSetId);
  }

  async take(
    assignment: Assignment,
    terms: NetworkTerms,
    record: (volumeSetId: string) => void,
  ): Promise<StartedGuest | undefined> {
    const { settings } = this.#parts;
    // A setup may configure the desktop, which a spare has started already.
    const fits =
      assignment.recipe.setup === undefined &&
      assignment.providerId === this.#assignment.providerId &&
      connectivityFor(terms, settings) === connectivityFor(TERMS, settings) &&
      buildDigestOf(settings, assignment) === buildDigestOf(settings, this.#assignment);
    const spare = fits ? this.#ready.shift() : undefined;
    if (!spare) return undefined;
    this.wake();
    try {
      const hello = within(HELLO_MS_MAX, spare.link.call('hello', {}), () => undefined).catch(() => undefined);
      const [isCurrent, isAlive] = await Promise.all([this.#isCurrent(spare), hello]);
      if (!isCurrent || !isAlive)
        return await this.#remove(spare).then(
          () => undefined,
          () => undefined,
        );
      // In this order a crash leaves the volumes marked or recorded, and they serve only once they are no longer marked.
      record(spare.volumeSetId);
      await this.#provider.spareMarks?.remove(spare.volumeSetId);
      this.#provider.handOver?.(spare.volumeSetId, spare.identity.containerId, spare.whenReady);
      return spare;
    } catch (error) {
      spare.link.close();
      throw error;
    } finally {
      this.#held.delete(spare.volumeSetId);
    }
  }

  async giveWay(): Promise<void> {
    if (this.#held.size <= this.#parts.freePlaces()) return;
    await this.#filling?.catch(() => {});
    await this.#drop(this.#ready.slice(Math.max(0, this.#parts.freePlaces()))).catch(() => {});
  }

  /** Something has happened after which the pool may be short, or may have room. */
  wake(): void {
    this.#isDue = true;
    this.#changed.notify();
  }

  /** Keeps the pool full until `signal` aborts, and then empties it. Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    const { log, settings } = this.#parts;
    let failures = 0;
    const attempt = (work: Promise<unknown>) =>
      work.then(
        () => {
          failures = 0;
        },
        // Health names the cause, which fails any other start too.
        (err: unknown) => void (failures++ === 0 && log.debug({ err }, 'pool not filled')),
      );
    while (!signal.aborted) {
      this.#isDue = false;
      await attempt(this.#sweep().then(() => this.#fill(signal)));
      if (settings.pool === 0 && failures === 0) return;
      const due = new AbortController();
      const stop = onAbort(signal, () => due.abort());
      const woken = this.#changed.until(() => this.#isDue && failures === 0, due.signal);
      await within(CHECK_MS, woken, () => due.abort()).catch(() => {});
      stop();
      await delay(REST_MS, signal).catch(() => {});
    }
    await attempt(this.#drop(this.#ready));
  }

  get #provider(): Provider {
    return this.#parts.providers.get(this.#assignment.providerId);
  }

  async #isCurrent({ identity, link }: Standby): Promise<boolean> {
    const digest = await this.#provider.digestOf(this.#parts.settings.imageOn(this.#assignment.providerId));
    return digest === identity.baseDigest && !link.ended.aborted;
  }

  /** Removes outdated spares, and those that a crash or a failure has left on any provider. */
  async #sweep(): Promise<void> {
    for (const spare of [...this.#ready]) if (!(await this.#isCurrent(spare))) await this.#drop([spare]);
    const sweepOne = async (provider: Provider) => {
      for (const volumeSetId of (await provider.spareMarks?.list()) ?? [])
        if (!this.holds(volumeSetId)) await this.#erase(provider, volumeSetId);
    };
    for (const other of this.#parts.providers.all()) if (other !== this.#provider) sweepOne(other).catch(() => {});
    await sweepOne(this.#provider);
  }

  async #fill(signal: AbortSignal): Promise<void> {
    const { settings, freePlaces } = this.#parts;
    while (this.#provider.spareMarks && !signal.aborted && this.#ready.length < Math.min(settings.pool, freePlaces())) {
      this.#filling = this.#add();
      await this.#filling;
    }
  }

  async #add(): Promise<void> {
    const [provider, { settings }, volumeSetId] = [this.#provider, this.#parts, newVolumeSetId()];
    let guest: StartedGuest | undefined;
    this.#held.add(volumeSetId);
    try {
      await provider.spareMarks?.add(volumeSetId);
      guest = await startGuest(provider, settings, this.#assignment, volumeSetId, TERMS);
      const display = { number: 1, size: settings.display, hasGateway: guest.identity.connectivity === 'gateway' };
      await guest.link.call('desktop.prepare', display, { signal: AbortSignal.timeout(PREPARE_MS_MAX) });
    } catch (error) {
      await this.#remove({ ...guest, volumeSetId });
      throw error;
    }
    const whenReady = await provider.readCounters(guest.identity.containerId).catch(() => ({}));
    const spare = { ...guest, volumeSetId, assignment: this.#assignment, whenReady };
    this.#ready.push(spare);
    onAbort(spare.link.ended, () => this.wake());
  }

  async #drop(spares: Spare[]): Promise<void> {
    const dropped = spares.filter((spare) => this.#ready.includes(spare));
    for (const spare of dropped) this.#ready.splice(this.#ready.indexOf(spare), 1);
    await Promise.all(dropped.map((spare) => this.#remove(spare)));
  }

  async #remove({ volumeSetId, link }: Pick<Standby, 'volumeSetId'> & Partial<Standby>): Promise<void> {
    link?.close();
    await this.#erase(this.#provider, volumeSetId).finally(() => this.#held.delete(volumeSetId));
  }

  async #erase(provider: Provider, volumeSetId: string): Promise<void> {
    if (!this.#parts.isRecorded(provider.id, volumeSetId)) {
      await provider.remove(volumeSetId);
      await provider.removeVolumes(volumeSetId);
    }
    await provider.spareMarks?.remove(volumeSetId);
  }
}
