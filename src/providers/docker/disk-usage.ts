/** Measures a Computer's disk use from a helper container, which nothing in the Computer can stop or deceive. */

import type Docker from 'dockerode';
import { KiB, MiB } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { SCRATCH_DIRECTORIES, SYSTEM_DIRECTORIES } from '../../wire/guest.js';
import { VOLUMES } from '../common.js';
import type { DiskUsage } from '../provider.js';
import { ignoringStatus } from './engine.js';
import { runHelper } from './helper.js';

/**
 * Prints four figures in kB: space in files, in system files that have changed since the container was made, in files that
 * are deleted but still open, and free space. Deleted files on tmpfs take no disk, and are left out.
 */
const MEASURE = `
  du -skxc ${Object.values(VOLUMES).join(' ')} $SCRATCH 2>/dev/null | tail -n 1 | cut -f 1
  { [ -z "$SYSTEM" ] || find $SYSTEM -xdev -path '*/root/var/tmp' -prune -o -newerct "$CREATED" -printf '%k\\n' 2>/dev/null; } |
    awk '{ sum += $1 } END { printf "%.0f\\n", sum }'
  find -L /proc/[0-9]*/fd -maxdepth 1 -type f -links 0 -printf '%D:%i %k %p\\n' 2>/dev/null | sort -u -k 1,1 | {
    while read -r _ size path; do [[ $(stat -f -c %T "$path" 2>/dev/null) =~ ^(tmpfs|)$ ]] || ((sum += size)); done
    echo "\${sum:-0}"
  }
  df -k --output=avail ${VOLUMES.home} | tail -n 1`;

const MEMORY_BYTES_MAX = 512 * MiB;

/** The engine takes `size`, which dockerode's types lack. `SizeRw` is what has been written outside the volumes. */
interface SizedContainer {
  inspect(
    options: Docker.ContainerInspectOptions & { size: boolean },
  ): Promise<Docker.ContainerInspectInfo & { SizeRw?: number }>;
}

export const meterNameOf = (name: string) => `${name}-meter`;

/** `name` is the volume set's name. Under a custom `runtime`, the helper cannot see the container's processes. */
export async function measureDisk(docker: Docker, name: string, image: string, runtime?: string): Promise<DiskUsage> {
  const container: SizedContainer = docker.getContainer(name);
  const found = await container.inspect({ size: runtime !== undefined }).catch(ignoringStatus(404));
  const isVisible = found?.State.Running && !runtime;
  // A mount by name would create a volume again that has just been removed. `VolumesFrom` does not.
  const volumes = found
    ? { VolumesFrom: [`${found.Id}:ro`] }
    : { Binds: Object.entries(VOLUMES).map(([suffix, path]) => `${name}-${suffix}:${path}:ro`) };
  const inside = (paths: string[]) => (isVisible ? paths.map((path) => `/proc/1/root${path}`).join(' ') : '');
  const { output } = await runHelper(docker, {
    name: meterNameOf(name),
    image: found?.Image ?? image,
    script: MEASURE,
    // Scratch directories are measured with `du` where possible, as the engine's figure counts holes in sparse files.
    variables: {
      SCRATCH: inside(SCRATCH_DIRECTORIES),
      SYSTEM: inside(SYSTEM_DIRECTORIES),
      CREATED: found?.Created ?? '',
    },
    host: {
      NetworkMode: 'none',
      PidMode: isVisible ? `container:${found.Id}` : undefined,
      CapAdd: ['DAC_READ_SEARCH', 'SYS_PTRACE'],
      Memory: MEMORY_BYTES_MAX,
      ...volumes,
    },
  });
  const [, inFiles, inSystem = 0, deleted, free] = (/^(\d+)\n(\d+)\n(\d+)\n *(\d+)$/.exec(output) ?? []).map(
    (kB) => Number(kB) * KiB,
  );
  if (inFiles === undefined || deleted === undefined || free === undefined)
    throw new ComputerError('provider-failure', `The Computer's files could not be measured: ${output}`);
  return { usedBytes: inFiles + inSystem + deleted + (found?.SizeRw ?? 0), freeBytes: free };
}
