import { randomUUID } from 'node:crypto';
import type { Announce } from '../events/event-log.js';
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { LeaseEnd } from '../protocol/methods/events.js';
import { invalidated } from '../protocol/revision.js';
import type { State } from '../state/state.js';
import type { Fence } from './fence.js';
import { covers, heldBy, type LeaseParams, rule } from './lease-rules.js';

/** A further lease is `limit-exceeded`. */
const LEASES_MAX = 256;

/** Past this many, only Bots that have a lease or have used the Computer keep an epoch of their own. */
const EPOCHS_MAX = 2048;

/** Each change takes the next number of one counter. A Bot that is not in `epochs` has the shared epoch. */
interface Ledger {
  leases: Lease[];
  sharedEpoch: number;
  epochs: [botId: string, epoch: number][];
}

export interface LeaseChange {
  granted?: Lease;
  ended: Lease[];
  how: LeaseEnd;
}

interface LeasesOptions {
  state: State;
  computerId: string;
  fence: Fence;
  announce: Announce;
  /** The Bots that have used the Computer. Their work must not be voided to keep the ledger small. */
  tenantIds(): string[];
}

/** One Computer's leases and control epochs. They are on disk before anyone learns of them. */
export class Leases {
  readonly #options: LeasesOptions;
  readonly #listeners = new Set<(change: LeaseChange) => void>();
  #ledger: Ledger;
  #timer?: NodeJS.Timeout;

  constructor(options: LeasesOptions) {
    this.#options = options;
    const [row] = options.state.all<{ ledger: string }>(
      'SELECT ledger FROM control WHERE computer_id = ?',
      options.computerId,
    );
    this.#ledger = row ? JSON.parse(row.ledger) : { leases: [], sharedEpoch: 0, epochs: [] };
    this.#schedule();
  }

  /** A lease that has run out is never seen, however late the timer is. */
  get ledger(): Readonly<Ledger> {
    const now = Date.now();
    const ended = this.#ledger.leases.filter(({ expiresAt }) => Date.parse(expiresAt) <= now);
    if (ended.length > 0) this.#change({ ended, how: 'expired' });
    return this.#ledger;
  }

  /** Unlike the other questions, it ends no lease that has run out. */
  get isHeld(): boolean {
    return this.#ledger.leases.length > 0;
  }

  /** With no `botId`, all of them. */
  covering(botId?: string): Lease[] {
    return this.ledger.leases.filter((lease) => covers(lease, botId));
  }

  find(leaseId: string | undefined): Lease | undefined {
    return this.ledger.leases.find(({ id }) => id === leaseId);
  }

  epochOf(botId: string): number {
    return epochIn(this.ledger, botId);
  }

  /** Throws unless the caller may use the Bot's desktop now. Returns the lease that the caller holds on it, if any. */
  permit(botId: string, leaseId: string | undefined): Lease | undefined {
    const covering = this.covering(botId);
    const own = covering.find(({ id }) => id === leaseId);
    if (!own && covering[0]) throw heldBy(covering[0]);
    // Input from a holder whose lease has ended must not land among the Bot's.
    if (leaseId !== undefined && !this.find(leaseId))
      throw invalidated('controlEpoch').with({ message: 'The lease has ended.' });
    return own;
  }

  acquire(params: LeaseParams, resumes?: (lease: Lease) => boolean): { lease: Lease; isNew: boolean } {
    const decision = rule(this.ledger.leases, params, resumes);
    if ('refusedBy' in decision) throw heldBy(decision.refusedBy);
    if ('held' in decision) return { lease: this.#extend({ ...decision.held, ...params }), isNew: false };
    if (this.#ledger.leases.length - decision.displaces.length >= LEASES_MAX)
      throw new ComputerError('limit-exceeded', `This Computer already has ${LEASES_MAX} leases, which is its limit.`);
    const granted = withExpiry({ id: randomUUID(), ...params });
    this.#change({ granted, ended: decision.displaces, how: 'displaced' });
    return { lease: granted, isNew: true };
  }

  renew(leaseId: string, ttlMs: number | undefined): Lease {
    const lease = this.find(leaseId);
    if (lease) return this.#extend({ ...lease, ttlMs: ttlMs ?? lease.ttlMs });
    throw new ComputerError('not-found', 'The lease has ended.', { hint: 'Acquire another.' });
  }

  end(ended: Lease[], how: LeaseEnd): void {
    if (ended.length > 0) this.#change({ ended, how });
  }

  /** Returns a function that stops listening. */
  onChange(listener: (change: LeaseChange) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Leaves expiry to the next daemon. */
  close(): void {
    clearTimeout(this.#timer);
  }

  #extend(lease: Lease): Lease {
    const extended = withExpiry(lease);
    this.#save({ ...this.#ledger, leases: this.#ledger.leases.map((old) => (old.id === lease.id ? extended : old)) });
    return extended;
  }

  #change(change: LeaseChange): void {
    const { fence, announce } = this.#options;
    const { granted, ended, how } = change;
    const added = granted ? [granted] : [];
    const touched = [...ended, ...added];
    const old = this.#ledger;
    const epoch = Math.max(old.sharedEpoch, ...old.epochs.map(([, own]) => own)) + 1;
    const epochs = new Map(old.epochs);
    for (const { botId } of touched) if (botId !== undefined) epochs.set(botId, epoch);
    const isShared = touched.some(({ botId }) => botId === undefined);
    const ledger: Ledger = {
      leases: [...old.leases.filter((lease) => !ended.some(({ id }) => id === lease.id)), ...added],
      sharedEpoch: isShared ? epoch : old.sharedEpoch,
      epochs: isShared ? [] : [...epochs],
    };
    this.#save(ledger.epochs.length > EPOCHS_MAX ? compacted(ledger, this.#options.tenantIds(), epoch) : ledger);

    for (const { botId } of touched) fence.invalidate('controlEpoch', botId);
    for (const lease of ended) announce({ type: 'lease.ended', lease, how }, lease.botId);
    if (granted) announce({ type: 'lease.granted', lease: granted }, granted.botId);
    for (const listener of this.#listeners) listener(change);
  }

  #save(ledger: Ledger): void {
    this.#options.state.run(
      'INSERT OR REPLACE INTO control VALUES (?, ?)',
      this.#options.computerId,
      JSON.stringify(ledger),
    );
    this.#ledger = ledger;
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    const next = Math.min(...this.#ledger.leases.map(({ expiresAt }) => Date.parse(expiresAt)));
    if (next === Infinity) return;
    this.#timer = setTimeout(
      () => {
        // Reading the ledger ends what has run out. A timer may also fire a moment early.
        if (this.ledger.leases.length > 0) this.#schedule();
      },
      Math.max(1, next - Date.now()),
    ).unref();
  }
}

function epochIn({ sharedEpoch, epochs }: Ledger, botId: string): number {
  return epochs.find(([id]) => id === botId)?.[1] ?? sharedEpoch;
}

/** Moves every Bot without a lease, and not in `keptIds`, up to the newest epoch. So no Bot's epoch ever falls. */
function compacted(ledger: Ledger, keptIds: string[], newestEpoch: number): Ledger {
  const kept = new Set([...keptIds, ...ledger.leases.flatMap(({ botId }) => botId ?? [])]);
  return { ...ledger, sharedEpoch: newestEpoch, epochs: [...kept].map((botId) => [botId, epochIn(ledger, botId)]) };
}

function withExpiry(lease: Omit<Lease, 'expiresAt'>): Lease {
  return { ...lease, expiresAt: new Date(Date.now() + lease.ttlMs).toISOString() };
}
