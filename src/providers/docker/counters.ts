import { basename } from 'node:path';
import type Docker from 'dockerode';
import type { Counters } from '../provider.js';
import { type Engine, ignoringStatus } from './engine.js';
import { KernelCounters } from './kernel-counters.js';

const NANOSECONDS_PER_MS = 1e6;

/** Reads containers' cgroups and interfaces: from the kernel where the daemon can, and otherwise through the engine. */
export class CounterReader {
  readonly #engine: Engine;
  readonly #known = new Map<string, { name: string; kernel?: KernelCounters }>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async read(containerId: string): Promise<Counters> {
    const direct = this.#known.get(containerId)?.kernel;
    if (direct) return direct.read();
    return this.#engine.request("reading a container's counters", async (docker) => {
      const container = docker.getContainer(containerId);
      if (!this.#known.has(containerId)) await this.#learn(container);
      return this.#known.get(containerId)?.kernel?.read() ?? askEngine(container);
    });
  }

  forget(containerName: string): void {
    for (const [id, { name, kernel }] of this.#known) {
      if (name !== containerName) continue;
      this.#known.delete(id);
      kernel?.close();
    }
  }

  async #learn(container: Docker.Container): Promise<void> {
    const found = await container.inspect().catch(ignoringStatus(404));
    if (!found?.State.Running || this.#known.has(container.id)) return;
    // Under another runtime, such as gVisor or Kata, the host's interfaces are not the container's.
    const kernel = /^(runc|crun)$/.test(found.HostConfig.Runtime ?? '')
      ? KernelCounters.of(found.Id, found.State.Pid)
      : undefined;
    this.#known.set(container.id, { name: basename(found.Name), kernel });
  }
}

async function askEngine(container: Docker.Container): Promise<Counters> {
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
