/**
 * A container's counters, straight from the kernel, where the engine runs on the daemon's own host. The engine takes up to a
 * second to answer. These reads take none, so they also succeed between a guest's death and the removal of its cgroup.
 */
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import type { Counters } from '../provider.js';

const CGROUPS = '/sys/fs/cgroup';

const textOf = (...path: string[]) => readFileSync(path.join('/'), 'latin1');
const fieldOf = (text: string, name: string) => Number(new RegExp(`^${name} (\\d+)`, 'm').exec(text)?.[1]);

/** What has been sent and received, by the text of /proc/net/dev. Loopback does not count. */
function networkBytesIn(table: string): number {
  const rows = [...table.matchAll(/(\S+):\s*(\d+)(?:\s+\d+){7}\s+(\d+)/g)].filter(([, name]) => name !== 'lo');
  return rows.reduce((sum, [, , received, sent]) => sum + Number(received) + Number(sent), 0);
}

/** `membership` is a process's /proc/PID/cgroup. Version 2 has one line, which names no controller. */
function readerOf(membership: string, containerId: string): () => Counters {
  const directoryOf = (controller: string) => {
    const lines = membership.split('\n').map((line) => line.split(':'));
    const [, controllers, path] = lines.find(([, names]) => names?.split(',').includes(controller)) ?? [];
    return path?.includes(containerId) ? `${CGROUPS}/${controllers}${path}` : undefined;
  };
  const [cpu, memory, unified] = ['cpuacct', 'memory', ''].map(directoryOf);
  const inUse = (directory: string, total: string, cache: string) =>
    Math.max(0, Number(textOf(directory, total)) - fieldOf(textOf(directory, 'memory.stat'), cache));
  if (cpu && memory)
    return () => ({
      cpuMs: Number(textOf(cpu, 'cpuacct.usage')) / 1e6,
      memoryBytes: inUse(memory, 'memory.usage_in_bytes', 'total_inactive_file'),
    });
  if (!unified) throw new Error('That process is not the container.');
  return () => ({
    cpuMs: fieldOf(textOf(unified, 'cpu.stat'), 'usage_usec') / 1e3,
    memoryBytes: inUse(unified, 'memory.current', 'inactive_file'),
  });
}

export class KernelCounters {
  readonly #readCgroup: () => Counters;
  /** The table of interfaces. It is kept open, since its path ends with the container's first process. */
  readonly #interfaces: number;

  /** Undefined where the daemon does not see the engine's processes, as from a container or outside a virtual machine. */
  static of(containerId: string, pid: number): KernelCounters | undefined {
    try {
      return new KernelCounters(containerId, pid);
    } catch {
      return undefined;
    }
  }

  private constructor(containerId: string, pid: number) {
    this.#readCgroup = readerOf(textOf(`/proc/${pid}/cgroup`), containerId);
    this.#readCgroup();
    this.#interfaces = openSync(`/proc/${pid}/net/dev`, 'r');
  }

  read(): Counters {
    try {
      const table = Buffer.alloc(4096);
      const length = readSync(this.#interfaces, table, { position: 0 });
      return { ...this.#readCgroup(), networkBytes: networkBytesIn(table.toString('latin1', 0, length)) };
    } catch {
      return { isMissing: true };
    }
  }

  close(): void {
    closeSync(this.#interfaces);
  }
}
