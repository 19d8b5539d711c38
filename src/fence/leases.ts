import { randomUUID } from 'node:crypto';
import type { Announce } from '../events/event-log.js';
import { ComputerError } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { LeaseEnd } from '../protocol/methods/events.js';
import { invalidated } from '../protocol/revision.js';
import type { State } from '../state/state.js';
import type { Fence } from './fence.js';
import { covers, heldBy, type LeaseParams, rule } from './lease-rules.js';
import { changed, compacted, EMPTY_LEDGER, epochIn, expiredIn, type Ledger, withoutExpired } from './ledger.js';

/** A further lease is `limit-exceeded`. Humans and agents are counted separately, so no agent can lock a person out. */
const LEASES_MAX = 256;

/** Past this many, only Bots that have a lease or have used the Computer keep an epoch of their own. */
const EPOCHS_MAX = 2048;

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
  /**
   * The Bots that have used the Computer. Compacting the ledger keeps their epochs, so that it never voids their work.
   */
  tenantIds(): string[];
}

/**
 * One Computer's leases and control epochs. A change is on disk before anyone learns of it. Reads change nothing, and
 * never show an expired lease: they work out expiries from the stored ledger and the clock.
 */
export class Leases {
  readonly #options: LeasesOptions;
  readonly #listeners = new Set<(change: LeaseChange) => void>();
  #stored: Ledger;
  #timer?: NodeJS.Timeout;

  constructor(options: LeasesOptions) {
    this.#options = options;
    const [row] = options.state.all<{ ledger: string }>(
      'SELECT ledger FROM control WHERE computer_id = ?',
      options.computerId,
    );
    this.#stored = row ? JSON.parse(row.ledger) : EMPTY_LEDGER;
    this.#schedule();
  }

  /** The ledger as it stands now, which is what `expire` would store. */
  current(): Ledger {
    return withoutExpired(this.#stored, Date.now());
  }

  /** Whether any lease is stored. That includes an expired lease, until `expire` has ended it. */
  get isHeld(): boolean {
    return this.#stored.leases.length > 0;
  }

  /** The leases that cover the Bot. With no `botId`, all leases. */
  covering(botId?: string): Lease[] {
    return this.current().leases.filter((lease) => covers(lease, botId));
  }

  find(leaseId: string | undefined): Lease | undefined {
    return this.current().leases.find(({ id }) => id === leaseId);
  }

  epochOf(botId: string): number {
    return epochIn(this.current(), botId);
  }

  /** Throws unless the caller may use the Bot's desktop now. Returns the lease that the caller holds on it, if any. */
  permit(botId: string, leaseId: string | undefined): Lease | undefined {
    const covering = this.covering(botId);
    const own = covering.find(({ id }) => id === leaseId);
    if (!own && covering[0]) throw heldBy(covering[0]);
    // A caller whose lease has ended is refused, or their input would be mixed with the Bot's.
    if (leaseId !== undefined && !this.find(leaseId))
      throw invalidated('controlEpoch').with({ message: 'The lease has ended.' });
    return own;
  }

  acquire(params: LeaseParams, resumes?: (lease: Lease) => boolean): { lease: Lease; isNew: boolean } {
    this.expire();
    const decision = rule(this.#stored.leases, params, resumes);
    if ('refusedBy' in decision) throw heldBy(decision.refusedBy);
    if ('held' in decision) return { lease: this.#extend({ ...decision.held, ...params }), isNew: false };
    if (this.#stored.leases.filter(({ holder }) => holder === params.holder).length >= LEASES_MAX)
      throw new ComputerError(
        'limit-exceeded',
        `This Computer already has ${LEASES_MAX} leases of this kind, which is its limit.`,
      );
    const granted = withExpiry({ id: randomUUID(), ...params });
    this.#change({ granted, ended: decision.displaces, how: 'displaced' });
    return { lease: granted, isNew: true };
  }

  renew(leaseId: string, ttlMs: number | undefined): Lease {
    this.expire();
    const lease = this.#stored.leases.find(({ id }) => id === leaseId);
    if (lease) return this.#extend({ ...lease, ttlMs: ttlMs ?? lease.ttlMs });
    throw new ComputerError('not-found', 'The lease has ended.', { hint: 'Acquire another.' });
  }

  end(leases: Lease[], how: LeaseEnd): void {
    this.expire();
    const ended = this.#stored.leases.filter((lease) => leases.some(({ id }) => id === lease.id));
    if (ended.length > 0) this.#change({ ended, how });
  }

  /**
   * Ends the expired leases: stores the change, voids the work under them, and announces it. A timer calls this, but
   * may be late. So it is also called before each change, and before a call is admitted or answered.
   */
  expire(): void {
    const now = Date.now();
    // A listener may change the ledger, so the next lease is looked up after each change.
    for (let [lease] = expiredIn(this.#stored, now); lease; [lease] = expiredIn(this.#stored, now))
      this.#change({ ended: [lease], how: 'expired' });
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
    this.#save({ ...this.#stored, leases: this.#stored.leases.map((old) => (old.id === lease.id ? extended : old)) });
    return extended;
  }

  #change(change: LeaseChange): void {
    const { fence, announce } = this.#options;
    const { granted, ended, how } = change;
    const ledger = changed(this.#stored, ended, granted);
    // Only a grant compacts, since an expiry must store exactly the epochs that `current` has shown.
    this.#save(granted && ledger.epochs.length > EPOCHS_MAX ? compacted(ledger, this.#options.tenantIds()) : ledger);

    for (const { botId } of granted ? [...ended, granted] : ended) fence.invalidate('controlEpoch', botId);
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
    this.#stored = ledger;
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    const next = Math.min(...this.#stored.leases.map(({ expiresAt }) => Date.parse(expiresAt)));
    if (next === Infinity) return;
    this.#timer = setTimeout(
      () => {
        this.expire();
        // A timer may fire a moment early.
        this.#schedule();
      },
      Math.max(1, next - Date.now()),
    ).unref();
  }
}

function withExpiry(lease: Omit<Lease, 'expiresAt'>): Lease {
  return { ...lease, expiresAt: new Date(Date.now() + lease.ttlMs).toISOString() };
}
