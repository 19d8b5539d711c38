/** Usage for people, as the CLI and the dashboard show it. */
import { filesize } from 'filesize';
import { HOUR_MS, KiB, MINUTE_MS, SECOND_MS } from '../base/units.js';
import type { UserUsage } from '../protocol/methods/usage.js';

function timeOf(ms: number): string {
  if (ms < MINUTE_MS) return `${(ms / SECOND_MS).toFixed(1)} s`;
  return ms < HOUR_MS ? `${(ms / MINUTE_MS).toFixed(1)} min` : `${(ms / HOUR_MS).toFixed(1)} h`;
}

const sizeOf = (bytes: number) => filesize(bytes, { standard: 'iec', round: 1 });

function memoryOf(mibSeconds: number): string {
  const mibHours = (mibSeconds * SECOND_MS) / HOUR_MS;
  return mibHours < KiB ? `${mibHours.toFixed(1)} MiB·h` : `${(mibHours / KiB).toFixed(1)} GiB·h`;
}

export const USAGE_COLUMNS: { name: string; field: Exclude<keyof UserUsage, 'userId'>; show(value: number): string }[] =
  [
    { name: 'Running', field: 'runningMs', show: timeOf },
    { name: 'Paused', field: 'pausedMs', show: timeOf },
    { name: 'CPU', field: 'cpuMs', show: timeOf },
    { name: 'Memory', field: 'memoryMiBSeconds', show: memoryOf },
    { name: 'Stored', field: 'storedBytes', show: sizeOf },
    { name: 'Traffic', field: 'networkBytes', show: sizeOf },
    { name: 'Calls', field: 'calls', show: (value) => value.toLocaleString('en') },
  ];

/** Undefined if all was measured. */
export function unmeasuredNote(users: UserUsage[]): string | undefined {
  const ms = users.reduce((sum, { unmeasuredMs }) => sum + unmeasuredMs, 0);
  return ms > 0 ? `CPU and memory lack ${timeOf(ms)}, of which the provider told nothing.` : undefined;
}
