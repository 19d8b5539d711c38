import type Docker from 'dockerode';
import type { Counters } from '../provider.js';
import { ignoringStatus } from './engine.js';

const NANOSECONDS_PER_MS = 1e6;

/** The container's cgroup and interfaces, as the engine reads them. */
export async function readCounters(container: Docker.Container): Promise<Counters> {
  const stats: Partial<Docker.ContainerStats> | undefined = await container
    .stats({ stream: false, 'one-shot': true })
    .catch(ignoringStatus(404));
  const { usage = 0, stats: kinds } = stats?.memory_stats ?? {};
  if (usage === 0) return { isMissing: true };
  const interfaces = Object.values(stats?.networks ?? {});
  return {
    cpuMs: (stats?.cpu_stats?.cpu_usage.total_usage ?? 0) / NANOSECONDS_PER_MS,
    // The two names are those of cgroup versions 1 and 2.
    memoryBytes: Math.max(0, usage - (kinds?.total_inactive_file ?? kinds?.inactive_file ?? 0)),
    networkBytes: interfaces.reduce((sum, { rx_bytes, tx_bytes }) => sum + rx_bytes + tx_bytes, 0),
  };
}
