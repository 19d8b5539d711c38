/** A Computer's leases and control epochs as a value, and the pure functions that change it. */
import type { Lease } from '../protocol/methods/control.js';

/** All epochs come from one counter, which each change raises. A Bot that is not in `epochs` has the shared epoch. */
export interface Ledger {
  readonly leases: readonly Lease[];
  readonly sharedEpoch: number;
  readonly epochs: readonly (readonly [botId: string, epoch: number])[];
}

export const EMPTY_LEDGER: Ledger = { leases: [], sharedEpoch: 0, epochs: [] };

export function epochIn({ sharedEpoch, epochs }: Ledger, botId: string): number {
  return epochs.find(([id]) => id === botId)?.[1] ?? sharedEpoch;
}

function newestEpochIn({ sharedEpoch, epochs }: Ledger): number {
  return Math.max(sharedEpoch, ...epochs.map(([, own]) => own));
}

/** Ends some leases and may grant one. Every Bot that any of these covers gets a new epoch. */
export function changed(old: Ledger, ended: Lease[], granted?: Lease): Ledger {
  const added = granted ? [granted] : [];
  const touched = [...ended, ...added];
  const leases = [...old.leases.filter((lease) => !ended.some(({ id }) => id === lease.id)), ...added];
  const epoch = newestEpochIn(old) + 1;
  const epochs = new Map(old.epochs);
  for (const { botId } of touched) {
    if (botId === undefined) return { leases, sharedEpoch: epoch, epochs: [] };
    epochs.set(botId, epoch);
  }
  return { leases, sharedEpoch: old.sharedEpoch, epochs: [...epochs] };
}

/** The leases that have run out by `now`, earliest first. */
export function expiredIn({ leases }: Ledger, now: number): Lease[] {
  return leases
    .filter(({ expiresAt }) => Date.parse(expiresAt) <= now)
    .sort((a, b) => Date.parse(a.expiresAt) - Date.parse(b.expiresAt));
}

/** Each expiry counts as a separate change, so the epochs do not depend on when or how often this is called. */
export function withoutExpired(ledger: Ledger, now: number): Ledger {
  return expiredIn(ledger, now).reduce((before, lease) => changed(before, [lease]), ledger);
}

/**
 * Drops the own epochs of Bots that have no lease and are not in `keptIds`. The shared epoch rises to the newest epoch,
 * so no Bot's epoch ever falls.
 */
export function compacted(ledger: Ledger, keptIds: string[]): Ledger {
  const kept = new Set([...keptIds, ...ledger.leases.flatMap(({ botId }) => botId ?? [])]);
  const epochs = [...kept].map((botId) => [botId, epochIn(ledger, botId)] as const);
  return { leases: ledger.leases, sharedEpoch: newestEpochIn(ledger), epochs };
}
