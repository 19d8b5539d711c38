import type { ComputerOverview, ComputerState } from '../../protocol/methods/computer.js';

export const TONES: Record<ComputerState, string> = {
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
