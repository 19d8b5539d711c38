import type { ComputerOverview, ComputerState, Problem, RebindReason } from '../../protocol/methods/computer.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import { isAwake } from './fleet.js';

const TONES: Record<ComputerState, string> = {
  running: 'good',
  starting: 'busy',
  updating: 'busy',
  stopping: 'busy',
  lost: 'bad',
  paused: 'idle',
  hibernated: 'idle',
  unprovisioned: 'idle',
  destroyed: 'idle',
};

export const SYNC: Record<ComputerOverview['sync']['status'], string> = {
  live: 'Sync is on',
  failing: 'Sync is failing',
  stored: 'All stored',
  unstored: 'Not all stored',
};

export const nameOf = ({ userId, forkId }: { userId: string; forkId?: string }) =>
  forkId ? `${userId} · ${forkId}` : userId;

export const timeOf = (iso: string) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const PROBLEMS: Record<Problem['name'], string> = {
  start: 'It does not start.',
  recipe: 'Its recipe has failed.',
  reprovision: 'Its last reprovision failed.',
  crash: 'It has crashed.',
  sync: 'Not all of its files are stored.',
  checkpoint: 'Its checkpoint has failed.',
};

export const STARTS: Record<RebindReason, string> = {
  provisioned: 'Made',
  woken: 'Woken',
  recovered: 'Started after a crash',
  rebound: 'Given a new container',
  reassigned: 'Started with a new assignment',
  reprovisioned: 'Reprovisioned',
  restored: 'Restored from a checkpoint',
  updated: 'Updated',
  forked: 'Forked',
};

/** The daemon's record says `running` even while the engine cannot be asked. */
export function isOutOfReach(computer: ComputerOverview, warnings: Warning[] = []): boolean {
  const { providerId } = computer.assignment;
  return (
    isAwake(computer) && warnings.some((one) => one.name === 'engine-unreachable' && one.providerId === providerId)
  );
}

export function conditionOf(computer: ComputerOverview, warnings?: Warning[]): [tone: string, label: string] {
  const { state, problems } = computer;
  if (isOutOfReach(computer, warnings)) return ['bad', 'out of reach'];
  if (state !== 'starting' && problems.some(({ name }) => name === 'start' || name === 'recipe'))
    return ['bad', 'failing'];
  return [TONES[state], state];
}

export function needsAttention(computer: ComputerOverview, warnings?: Warning[]): boolean {
  const { helpRequests, problems, state } = computer;
  return helpRequests.length + problems.length > 0 || state === 'lost' || isOutOfReach(computer, warnings);
}
