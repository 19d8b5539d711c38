import type { Duplex } from 'node:stream';
import type { Logger } from 'pino';
import { inParallel, within } from '../base/async.js';
import { MiB, SECOND_MS } from '../base/units.js';
import type { Counters, Provider } from '../providers/provider.js';
import type { State } from '../state/state.js';
import type { Ledger } from './ledger.js';

/** An engine may answer all who have asked once a second. */
const READING_WIDTH = 128;

/** A removal waits this long for the container's last reading. */
const LAST_READING_MS_MAX = 3 * SECOND_MS;

/** One container, as far as the ledger has it. */
interface Meter {
  volumeSetId: string;
  providerId: string;
  containerId: string;
  userId: string;
  at: number;
  isPaused: boolean;
  counters: Counters;
}

interface Parts {
  state: State;
  ledger: Ledger;
  ownerOf(providerId: string, volumeSetId: string): string | undefined;
  log: Logger;
}

/** A total never falls, whether a reading lacks it or has been overtaken. Otherwise the next would count it again. */
function merged(old: Counters, now: Counters): Counters {
  const totalOf = (name: 'cpuMs' | 'networkBytes') => Math.max(old[name] ?? 0, now[name] ?? 0);
  return { ...now, cpuMs: totalOf('cpuMs'), networkBytes: totalOf('networkBytes') };
}

/**
 * Reads every container's counters from its provider. A meter and the ledger advance in one transaction, and the counters
 * go on without the daemon. So after a crash, the next reading makes up for all of the gap, and for none of it twice.
 */
export class Meters {
  readonly #parts: Parts;
  readonly #providers = new Map<string, Provider>();
  readonly #byVolumeSet = new Map<string, Meter>();
  readonly #readings = new Map<Meter, Promise<void>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    for (const { record } of parts.state.all<{ record: string }>('SELECT record FROM meters')) {
      const meter: Meter = JSON.parse(record);
      this.#byVolumeSet.set(meter.volumeSetId, meter);
    }
  }

  /** The provider as the daemon is to use it, so that no container comes or goes unnoticed. */
  attach(provider: Provider): Provider {
    this.#providers.set(provider.id, provider);
    // A stream that ends is the first sign of a guest's death, and the counters outlast that only by moments.
    const watched = (containerId: string, stream?: Duplex) => stream?.once('close', () => this.#readLast(containerId));
    const linked = new Set<string>();
    const own: Pick<Provider, 'start' | 'handOver' | 'connect' | 'connectDirectly' | 'pause' | 'resume' | 'remove'> = {
      start: async (spec) => {
        const started = await provider.start(spec);
        this.#begin(provider.id, spec.volumeSetId, started.containerId);
        return started;
      },
      handOver: (volumeSetId, containerId, whenReady) => {
        this.#begin(provider.id, volumeSetId, containerId);
        const meter = this.#meterOf(containerId);
        if (meter) void this.#track(meter, this.#leaveOutWait(meter, provider, whenReady));
      },
      connect: async (containerId, waitMs) => watched(containerId, await provider.connect(containerId, waitMs)),
      connectDirectly: async (containerId, dial) => {
        const stream = await provider.connectDirectly?.(containerId, dial);
        // Beside the link, any further stream is a download's.
        if (!stream || linked.has(containerId)) return stream;
        linked.add(containerId);
        return watched(
          containerId,
          stream.once('close', () => linked.delete(containerId)),
        );
      },
      pause: (containerId) => provider.pause(containerId).then(() => this.#notePause(containerId, true)),
      resume: (containerId) => provider.resume(containerId).then(() => this.#notePause(containerId, false)),
      remove: async (volumeSetId) => {
        const meter = this.#byVolumeSet.get(volumeSetId);
        if (meter?.providerId !== provider.id) return provider.remove(volumeSetId);
        const askedAt = Date.now();
        await within(LAST_READING_MS_MAX, this.#read(meter), () => {});
        const last = meter.at >= askedAt ? meter.counters : undefined;
        await provider.remove(volumeSetId);
        // Without that reading, the container may have been dead for all of an outage.
        this.#end(meter, Math.min(Date.now(), meter.at + 2 * provider.countersMs), last);
      },
    };
    return new Proxy(provider, {
      get(_, name) {
        const value: unknown = Reflect.get(Object.hasOwn(own, name) ? own : provider, name);
        return typeof value === 'function' ? value.bind(provider) : value;
      },
    });
  }

  /**
   * Never rejects. All fall due at once, since an older engine rests for a second after each reading, and a removal would have to
   * wait for that.
   */
  readDue(): Promise<void> {
    const everyMs = ({ providerId }: Meter) => this.#providers.get(providerId)?.countersMs ?? Infinity;
    const now = Date.now();
    return this.#readAll((meter) => Math.floor(now / everyMs(meter)) !== Math.floor(meter.at / everyMs(meter)));
  }

  /** Never rejects. Without `userId`, reads everyone's. */
  readNow(userId?: string): Promise<void> {
    return this.#readAll((meter) => meter.userId === (userId ?? meter.userId));
  }

  forget(userId: string): void {
    for (const meter of this.#byVolumeSet.values()) if (meter.userId === userId) this.#drop(meter);
  }

  /** Readings that are under way are left to the next daemon. */
  stop(): void {
    this.#byVolumeSet.clear();
  }

  #begin(providerId: string, volumeSetId: string, containerId: string): void {
    const userId = this.#parts.ownerOf(providerId, volumeSetId);
    if (userId === undefined) return;
    const meter = { volumeSetId, providerId, containerId, userId, at: Date.now(), isPaused: false, counters: {} };
    this.#byVolumeSet.set(volumeSetId, meter);
    this.#write(() => this.#save(meter));
  }

  #notePause(containerId: string, isPaused: boolean): void {
    const meter = this.#meterOf(containerId);
    if (meter && meter.isPaused !== isPaused) this.#advance(meter, { at: Date.now(), isPaused });
  }

  /** It does not wait for a reading that is under way, which may have been taken long before. */
  #readLast(containerId: string): void {
    const meter = this.#meterOf(containerId);
    if (meter) void this.#track(meter, this.#ask(meter, true));
  }

  #meterOf(containerId: string): Meter | undefined {
    return [...this.#byVolumeSet.values()].find((one) => one.containerId === containerId);
  }

  #end(meter: Meter, at: number, last: Counters = { isMissing: true }): void {
    if (!this.#isLive(meter)) return;
    this.#advance(meter, { at: Math.max(at, meter.at), counters: merged(meter.counters, last) });
    this.#drop(meter);
  }

  #drop(meter: Meter): void {
    this.#byVolumeSet.delete(meter.volumeSetId);
    this.#write(() => this.#parts.state.run('DELETE FROM meters WHERE volume_set_id = ?', meter.volumeSetId));
  }

  #readAll(isWanted: (meter: Meter) => boolean): Promise<void> {
    return inParallel([...this.#byVolumeSet.values()].filter(isWanted), READING_WIDTH, (meter) => this.#read(meter));
  }

  /** Health reports a provider that does not answer, and the next reading makes up for this one. */
  #read(meter: Meter): Promise<void> {
    return this.#readings.get(meter) ?? this.#track(meter, this.#ask(meter, false));
  }

  /** A spare's start counts as any other's, but not what it has used while it waited. */
  async #leaveOutWait(meter: Meter, provider: Provider, whenReady: Counters): Promise<void> {
    const now = await provider.readCounters(meter.containerId);
    const waited = (name: 'cpuMs' | 'networkBytes') => (now[name] ?? 0) - (whenReady[name] ?? 0);
    meter.counters = merged(meter.counters, { cpuMs: waited('cpuMs'), networkBytes: waited('networkBytes') });
    if (this.#isLive(meter)) this.#write(() => this.#save(meter));
  }

  #track(meter: Meter, work: Promise<void>): Promise<void> {
    const reading: Promise<void> = work
      .catch(() => {})
      .finally(() => this.#readings.get(meter) === reading && this.#readings.delete(meter));
    this.#readings.set(meter, reading);
    return reading;
  }

  async #ask(meter: Meter, mayBeDying: boolean): Promise<void> {
    const provider = this.#providers.get(meter.providerId);
    if (!provider) return;
    const { containerId, at: before } = meter;
    const counters = await provider.readCounters(containerId).catch(() => undefined);
    // The memory of a dying container is no measure of what it has held.
    if (counters && mayBeDying && !counters.isMissing) counters.memoryBytes = meter.counters.memoryBytes;
    const { state, endedAt = 0 } = await provider.inspect(containerId);
    if (state === 'exited' || state === 'gone') return this.#end(meter, Math.min(endedAt, Date.now()), counters);
    // A pause or a resume during the reading is newer than its state.
    const isPaused = meter.at === before ? state === 'paused' : meter.isPaused;
    if (counters && this.#isLive(meter))
      this.#advance(meter, { at: Date.now(), isPaused, counters: merged(meter.counters, counters) });
  }

  #advance(meter: Meter, changes: Pick<Meter, 'at'> & Partial<Meter>): void {
    const next = { ...meter, ...changes };
    const [old, now, ms] = [meter.counters, next.counters, Math.max(0, next.at - meter.at)];
    const growthOf = (name: 'cpuMs' | 'networkBytes') => (now[name] ?? 0) - (old[name] ?? 0);
    const meanOf = (name: 'cores' | 'memoryBytes') => ((old[name] ?? now[name] ?? 0) + (now[name] ?? 0)) / 2;
    const amounts = {
      [meter.isPaused ? 'pausedMs' : 'runningMs']: ms,
      unmeasuredMs: now.isMissing ? ms : 0,
      cpuMs: growthOf('cpuMs') + meanOf('cores') * ms,
      memoryMiBSeconds: ((meanOf('memoryBytes') / MiB) * ms) / SECOND_MS,
      networkBytes: growthOf('networkBytes'),
    };
    const isWritten = this.#write(() => {
      this.#parts.ledger.add(meter.userId, { from: meter.at, to: next.at }, amounts);
      this.#save(next);
    });
    if (isWritten) Object.assign(meter, changes);
  }

  #isLive(meter: Meter): boolean {
    return this.#byVolumeSet.get(meter.volumeSetId) === meter;
  }

  #save(meter: Meter): void {
    this.#parts.state.run('INSERT OR REPLACE INTO meters VALUES (?, ?)', meter.volumeSetId, JSON.stringify(meter));
  }

  /** No start or stop waits for the disk, or fails with it. */
  #write(work: () => void): boolean {
    const { state, log } = this.#parts;
    try {
      state.unflushed(() => state.transaction(work));
      return true;
    } catch (err) {
      log.warn({ err }, 'usage not written');
      return false;
    }
  }
}
