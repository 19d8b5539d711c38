/** The states of a Computer. `transition.ts` has the ways between them. */
import type { ComputerState, RebindReason } from '../../protocol/methods/computer.js';
import type { Connectivity } from '../../providers/provider.js';

/** Names one guest, and says what its container was made of. */
export interface GuestIdentity {
  containerId: string;
  guestId: string;
  imageDigest: string;
  baseDigest: string;
  buildDigest: string;
  guestDigest: string;
  connectivity: Connectivity;
}

/** No guest may serve the Computer. */
export interface Stopped {
  name: 'unprovisioned' | 'hibernated' | 'lost' | 'destroyed';
  /** The volumes may hold durable files that the store lacks. */
  isUnsynced?: boolean;
  /** A checkpoint of all else that is on the volumes. */
  checkpointId?: string;
  /** A container may still be there. It counts against `runningMax` until it has been removed. */
  hasContainer?: boolean;
  /** The reason to give for the next rebind, where the name of the state does not tell it. */
  nextReason?: RebindReason;
}

export interface Running {
  name: 'running';
  guest: GuestIdentity;
}

interface Paused {
  name: 'paused';
  guest: GuestIdentity;
  /** The last use, as `Date.now()`. It is stored, so that a restart of the daemon does not delay hibernation. */
  usedAt: number;
}

/** The guest runs, but speaks another version of the wire protocol. */
interface Incompatible {
  name: 'incompatible';
  guest: GuestIdentity;
}

/** The states that the database holds. */
export type StoredStatus = Stopped | Running | Paused;

/** The states in which no command is at work. */
export type Settled = StoredStatus | Incompatible;

export type Progress = 'starting' | 'updating';

/** With `required`, unstored files fail the stop. With `hurried`, they stay on the volumes. `none` skips the sync. */
export type LastSync = 'required' | 'hurried' | 'none';

export type Status =
  | Settled
  /** A container is being started on the current volumes. */
  | { name: 'starting'; shownAs: Progress; from: Stopped; reason: RebindReason }
  /** A standby is being built on new volumes. `from` is the old backend's status meanwhile. */
  | { name: 'renewing'; shownAs: Progress; from: Settled }
  /** A new guest is on record, and is getting its leases and limits. */
  | { name: 'binding'; shownAs: Progress; guest: GuestIdentity }
  /** `failure` says why the last sync did not store everything. */
  | { name: 'stopping'; lastSync: LastSync; nextReason?: RebindReason; failure?: string; checkpointId?: string };

/** The state that the next daemon should find if this one died now. */
export function storedFormOf(status: Status): StoredStatus {
  switch (status.name) {
    case 'incompatible':
    case 'binding':
      return { name: 'running', guest: status.guest };
    case 'starting':
      return { ...status.from, hasContainer: true };
    case 'renewing':
      return storedFormOf(status.from);
    case 'stopping':
      return { name: 'hibernated', isUnsynced: true, hasContainer: true, nextReason: status.nextReason };
    default:
      return status;
  }
}

/** The state that callers see. */
export function shownStateOf(status: Status): ComputerState {
  if ('shownAs' in status) return status.shownAs;
  return status.name === 'incompatible' ? 'updating' : status.name;
}

export function isStopped(status: Status): status is Stopped {
  return ['unprovisioned', 'hibernated', 'lost', 'destroyed'].includes(status.name);
}

/** The one guest that may serve the Computer without a rebind. */
export function guestOf(status: Status): GuestIdentity | undefined {
  const stored = storedFormOf(status);
  return isStopped(stored) ? undefined : stored.guest;
}

/** Whether the volumes are known to hold no durable file that the store lacks. */
export function isSynced(status: Status): boolean {
  const stored = storedFormOf(status);
  return isStopped(stored) && !stored.isUnsynced;
}
