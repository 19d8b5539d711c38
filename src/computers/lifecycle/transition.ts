/** The lifecycle, as one pure function. `shell.ts` performs what it decides. */
import type { Loss, RebindReason } from '../../protocol/methods/computer.js';
import type { GuestLink } from '../link/guest-link.js';
import type { Assignment, ComputerRecord, Origin, VolumeSet } from '../record.js';
import {
  type GuestIdentity,
  guestOf,
  isStopped,
  type LastSync,
  type Progress,
  type Settled,
  type Status,
  type Stopped,
} from './status.js';

/** A new guest, whose generation the store has already reserved. */
export interface Started {
  type: 'started';
  guest: GuestIdentity;
  link: GuestLink;
  reason: RebindReason;
  changes: { assignment: Assignment; backendGeneration: number; volumeSets?: readonly VolumeSet[]; origin?: Origin };
}

export type Event =
  // What a command asks for.
  | { type: 'start'; hasVolumes: boolean }
  | { type: 'connect' }
  | { type: 'pause'; usedAt: number }
  | { type: 'resume' }
  /** `forced` cuts the last sync short. A rebind makes no checkpoint, since its Computer goes on at once. */
  | { type: 'stop'; lastSync: LastSync; nextReason?: RebindReason; forced?: AbortSignal }
  | { type: 'tidy' }
  | { type: 'destroyed' }
  // The stages of a renewal.
  | { type: 'renewal-began'; shownAs: Progress }
  | { type: 'standby-ready' }
  | { type: 'renewal-ended' }
  // How a step has ended.
  | Started
  | { type: 'removed' }
  | { type: 'found'; link: GuestLink }
  | { type: 'found-incompatible' }
  | { type: 'bound' }
  | { type: 'resumed' }
  | { type: 'synced'; failure?: string; checkpointId?: string }
  | { type: 'failed'; step: Step['type']; loss?: Loss }
  // The only event that can come at any moment.
  | { type: 'lost'; guestId: string; loss: Loss };

/** Performed at once, in the same turn as the change of state. */
export type Effect =
  | { type: 'void-work'; loss?: Loss }
  /** Closes `link`, or by default the backend's link. */
  | { type: 'close-link'; link?: GuestLink }
  | { type: 'count-loss'; loss: Loss }
  | { type: 'count-rebind'; reason: RebindReason }
  | { type: 'resume-link' }
  | { type: 'trim-tenants' }
  | { type: 'warn-unstored'; failure: string };

/** Takes time, and ends in another event. */
export type Step =
  | { type: 'remove-container' }
  | { type: 'start-container'; reason: RebindReason }
  | { type: 'find-guest'; guest: GuestIdentity }
  | { type: 'bind-guest'; guest: GuestIdentity; link: GuestLink }
  | { type: 'pause-container' | 'resume-container'; guest: GuestIdentity }
  | { type: 'last-sync'; lastSync: LastSync; withCheckpoint: boolean; forced?: AbortSignal }
  /** Fails the command, since files that had to be stored were not. */
  | { type: 'fail-unstored'; failure: string };

export interface Transition {
  status: Status;
  /** Further fields of the record, which are written together with the status. */
  changes?: Partial<ComputerRecord>;
  effects?: Effect[];
  step?: Step;
}

const REMOVE: Step = { type: 'remove-container' };
const LOST: Stopped = { name: 'lost', isUnsynced: true, hasContainer: true };

/** An event that does not apply to the status leaves the status unchanged. */
export function transition(status: Status, event: Event): Transition {
  if (event.type === 'lost') return whenLost(status, event);
  // The guest was lost while it was being looked for.
  if (event.type === 'found' && status.name !== 'running')
    return { status, effects: [{ type: 'close-link', link: event.link }] };
  return next(status, event) ?? { status };
}

function next(status: Status, event: Event): Transition | undefined {
  switch (status.name) {
    case 'starting':
      return whileStarting(status, event);
    case 'renewing':
      return whileRenewing(status, event);
    case 'binding':
      if (event.type === 'bound') return { status: { name: 'running', guest: status.guest } };
      return event.type === 'failed' ? lose(event.loss) : undefined;
    case 'stopping':
      return whileStopping(status, event);
    default:
      if (event.type === 'renewal-began') return { status: { name: 'renewing', shownAs: event.shownAs, from: status } };
      return isStopped(status) ? whileStopped(status, event) : whileUp(status, event);
  }
}

function whileStopped(status: Stopped, event: Event): Transition | undefined {
  switch (event.type) {
    case 'start': {
      const usual = status.name === 'lost' ? 'recovered' : 'woken';
      const reason = status.nextReason ?? (event.hasVolumes ? usual : 'provisioned');
      // A container that nobody has recorded may hold the volumes, so every start begins with a removal.
      return { status: { name: 'starting', shownAs: 'starting', from: status, reason }, step: REMOVE };
    }
    case 'stop': {
      const nextReason = event.nextReason ?? status.nextReason;
      if (status.name !== 'lost')
        return { status: { ...status, nextReason }, step: status.hasContainer ? REMOVE : undefined };
      const failure = 'its backend was lost';
      return { status: { name: 'stopping', lastSync: event.lastSync, nextReason, failure }, step: REMOVE };
    }
    case 'tidy':
      return status.hasContainer ? { status, step: REMOVE } : undefined;
    case 'removed':
      return { status: { ...status, hasContainer: undefined } };
    case 'destroyed':
      return {
        status: { name: 'destroyed' },
        changes: {
          carriedId: undefined,
          overrun: undefined,
          checkpointFailure: undefined,
          failure: undefined,
          unstored: undefined,
        },
      };
    default:
      return undefined;
  }
}

function whileUp(status: Exclude<Settled, Stopped>, event: Event): Transition | undefined {
  const { name, guest } = status;
  switch (event.type) {
    case 'connect':
      return name === 'paused' ? undefined : { status, step: { type: 'find-guest', guest } };
    // An adopted guest is `running` already, so the event `bound` that follows has nothing to change.
    case 'found':
      return { status, step: { type: 'bind-guest', guest, link: event.link } };
    case 'found-incompatible':
      return { status: { name: 'incompatible', guest } };
    case 'pause':
      // The status is stored before the pause. Otherwise, after a crash, the next daemon would take the paused guest
      // for dead.
      return { status: { name: 'paused', guest, usedAt: event.usedAt }, step: { type: 'pause-container', guest } };
    case 'resume':
      return name === 'paused' ? { status, step: { type: 'resume-container', guest } } : undefined;
    case 'resumed':
      if (name !== 'paused') return undefined;
      return { status: { name: 'running', guest }, effects: [{ type: 'resume-link' }] };
    case 'failed':
      if (event.step === 'pause-container') return { status, step: { type: 'resume-container', guest } };
      return event.step === 'bind-guest' ? lose(event.loss) : undefined;
    case 'start': {
      if (name !== 'incompatible') return undefined;
      // An incompatible guest cannot do a last sync, so the next guest stores what is on the volumes.
      const from: Stopped = { name: 'hibernated', isUnsynced: true, hasContainer: true, nextReason: 'updated' };
      const starting: Status = { name: 'starting', shownAs: 'updating', from, reason: 'updated' };
      return { status: starting, effects: [{ type: 'void-work' }], step: REMOVE };
    }
    case 'stop': {
      const { lastSync, nextReason, forced } = event;
      const stopping: Status = { name: 'stopping', lastSync, nextReason };
      return {
        status: stopping,
        effects: [{ type: 'void-work' }],
        step: { type: 'last-sync', lastSync, withCheckpoint: nextReason !== 'rebound', forced },
      };
    }
    default:
      return undefined;
  }
}

function whileStarting(status: Status & { name: 'starting' }, event: Event): Transition | undefined {
  const { from, reason, shownAs } = status;
  if (event.type === 'removed') return { status, step: { type: 'start-container', reason } };
  if (event.type === 'started') return bind(shownAs, event);
  if (event.type !== 'failed') return undefined;
  if (event.step === 'remove-container') return { status: from };
  return { status: { ...from, hasContainer: true }, ...counting(event.loss) };
}

function whileRenewing(status: Status & { name: 'renewing' }, event: Event): Transition | undefined {
  if (event.type === 'started') return bind(status.shownAs, event);
  if (event.type === 'renewal-ended') return { status: status.from };
  if (event.type !== 'standby-ready' || isStopped(status.from)) return undefined;
  // If the daemon dies before the switch, the next daemon starts a new container on the old volumes.
  const from: Stopped = { name: 'hibernated', isUnsynced: true, hasContainer: true, nextReason: 'recovered' };
  return { status: { ...status, from }, effects: [{ type: 'void-work' }] };
}

function whileStopping(status: Status & { name: 'stopping' }, event: Event): Transition | undefined {
  const { lastSync, nextReason, failure, checkpointId } = status;
  if (event.type === 'synced')
    return { status: { ...status, failure: event.failure, checkpointId: event.checkpointId }, step: REMOVE };
  const unsynced: Stopped = { name: 'hibernated', isUnsynced: true, nextReason, checkpointId };
  if (event.type === 'failed') return { status: { ...unsynced, hasContainer: true } };
  if (event.type !== 'removed') return undefined;
  if (!failure)
    return { status: { name: 'hibernated', nextReason, checkpointId }, effects: [{ type: 'trim-tenants' }] };
  const changes = { unstored: failure };
  if (lastSync === 'none') return { status: unsynced, changes };
  if (lastSync === 'required') return { status: unsynced, changes, step: { type: 'fail-unstored', failure } };
  return { status: unsynced, changes, effects: [{ type: 'warn-unstored', failure }] };
}

function whenLost(status: Status, { guestId, loss }: Event & { type: 'lost' }): Transition {
  if (guestOf(status)?.guestId !== guestId) return { status };
  return status.name === 'renewing' ? { ...lose(loss), status: { ...status, from: LOST } } : lose(loss);
}

function lose(loss: Loss | undefined): Transition {
  const { changes, effects = [] } = counting(loss);
  return { status: LOST, changes, effects: [{ type: 'void-work', loss }, { type: 'close-link' }, ...effects] };
}

function counting(loss: Loss | undefined): Pick<Transition, 'changes' | 'effects'> {
  return loss ? { changes: { lastLoss: loss }, effects: [{ type: 'count-loss', loss }] } : {};
}

/** The guest and its generation are on record before it serves anything. */
function bind(shownAs: Progress, { guest, link, reason, changes }: Started): Transition {
  return {
    status: { name: 'binding', shownAs, guest },
    changes: { ...changes, carriedId: undefined, unstored: undefined },
    effects: [{ type: 'count-rebind', reason }],
    step: { type: 'bind-guest', guest, link },
  };
}
