/** What a Computer's container looks like. */
import type Docker from 'dockerode';
import { MiB } from '../../base/units.js';
import type { Resources } from '../../protocol/recipe.js';
import {
  BOX_UID,
  GATEWAY_SYSCTLS,
  GUEST_BUNDLE,
  GUEST_COMMAND,
  HOME,
  NAME_SERVER,
  RUN_DIRECTORY,
  WORKSPACE,
} from '../../wire/guest.js';
import { ENVIRONMENT, HOSTNAME, VOLUMES } from '../common.js';
import { seccompProfile } from '../seccomp.js';
import { archive } from './archive.js';

export interface ContainerOptions {
  name: string;
  labels: Record<string, string>;
  image: string;
  resources: Resources;
  network: string;
  hasGateway?: boolean;
  runtime?: string;
  socketMount?: Docker.MountSettings;
}

export function containerConfig({
  name,
  labels,
  image,
  resources,
  network,
  hasGateway,
  runtime,
  socketMount,
}: ContainerOptions): Docker.ContainerCreateOptions {
  const volumes = Object.entries(VOLUMES).map(
    ([suffix, Target]): Docker.MountSettings => ({
      Type: 'volume',
      Source: `${name}-${suffix}`,
      Target,
      // The engine makes a volume that is missing.
      VolumeOptions: { Labels: labels } as Docker.MountSettings['VolumeOptions'],
    }),
  );
  return {
    name,
    Image: image,
    Labels: labels,
    Hostname: HOSTNAME,
    User: `${BOX_UID}:${BOX_UID}`,
    WorkingDir: HOME,
    Entrypoint: GUEST_COMMAND,
    Cmd: [],
    Healthcheck: { Test: ['NONE'] },
    Env: Object.entries(ENVIRONMENT).map(([name, value]) => `${name}=${value}`),
    HostConfig: {
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges', `seccomp=${JSON.stringify(seccompProfile)}`],
      Memory: resources.memoryMiB * MiB,
      MemorySwap: resources.memoryMiB * MiB,
      NanoCpus: Math.round(resources.cpus * 1e9),
      PidsLimit: resources.pids,
      ShmSize: resources.shmMiB * MiB,
      Ulimits: [{ Name: 'core', Soft: 0, Hard: 0 }],
      NetworkMode: network,
      ...(hasGateway && { Dns: [NAME_SERVER], DnsSearch: ['.'], Sysctls: GATEWAY_SYSCTLS }),
      // The engine names the container's own address only if it has one.
      ExtraHosts: network === 'none' ? [`${HOSTNAME}:127.0.1.1`] : [],
      Runtime: runtime,
      LogConfig: { Type: 'json-file', Config: { 'max-size': '1m' } },
      Mounts: socketMount ? [...volumes, socketMount] : volumes,
    },
  };
}

/** The guest, and the directories that it needs, so that an image has to provide neither. */
export function guestArchive(bundle: Buffer): Promise<Buffer> {
  return archive([
    { name: GUEST_BUNDLE.slice(1), mode: 0o755, body: bundle },
    { name: 'tmp/.X11-unix', mode: 0o1777 },
    ...[RUN_DIRECTORY, HOME, WORKSPACE].map((path) => ({
      name: path.slice(1),
      mode: 0o755,
      uid: BOX_UID,
      gid: BOX_UID,
    })),
  ]);
}
