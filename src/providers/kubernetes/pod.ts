/** What a Computer's Pod and its claim look like. */

import { posix } from 'node:path';
import type {
  V1Container,
  V1ObjectMeta,
  V1PersistentVolumeClaim,
  V1Pod,
  V1PodSpec,
  V1Toleration,
} from '@kubernetes/client-node';
import { SECOND_MS } from '../../base/units.js';
import type { Placement } from '../../protocol/recipe.js';
import {
  BOX_UID,
  GATEWAY_SYSCTLS,
  GUEST_BUNDLE,
  GUEST_COMMAND,
  HOME,
  NAME_SERVER,
  RUN_DIRECTORY,
} from '../../wire/guest.js';
import { ENVIRONMENT, HOSTNAME, VOLUMES } from '../common.js';
import type { ContainerSpec } from '../provider.js';

export const CONTAINER = 'computer';

/** It shares only the Pod's network with the Computer, which can neither see nor change it. */
export const TRAFFIC_METER = 'traffic';

export interface PodOptions extends Placement {
  imagePullSecrets: string[];
  /** A file in the nodes' seccomp directory. Without it the runtime's default profile holds. */
  seccompProfile?: string;
  /** What the scheduler sets aside. The recipe's resources are the limits. */
  requests: { cpus: number; memoryMiB: number };
  diskReserveMiB: number;
  annotations: Record<string, string>;
  labels: Record<string, string>;
  tolerations: V1Toleration[];
}

/** The size when none is configured. It is modest, since a claim is paid for whether or not it is filled. */
const DISK_MIB_DEFAULT = 16_384;

/**
 * Without these, an autoscaler would evict a busy Computer to empty its node. An idle one hibernates, and so leaves.
 */
const KEEP_ANNOTATIONS = {
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

const CONTAINER_SECURITY = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

/** Directories that last as long as the Pod. They are volumes, so that an image need not provide them. */
const SCRATCH = { guest: posix.dirname(GUEST_BUNDLE), run: RUN_DIRECTORY, sockets: '/tmp/.X11-unix' };

/**
 * Creates each missing directory on the claim as a copy of the image's. The kubelet's would be empty and owned by root.
 */
const PREPARE = `cd /claim
  while [ $# -gt 0 ]; do
    if [ ! -d "$1" ]; then
      rm -rf new; mkdir new; chmod 00755 new
      [ ! -d "$2" ] || cp -RT --preserve=mode,timestamps "$2" new
      mv new "$1"
    fi
    shift 2
  done`;

/**
 * Nothing can be copied into a Pod before it runs, so the Pod waits for the guest to be delivered. The `KUBERNETES_`
 * variables are unset because they name the API server.
 */
const BOOT = `until [ -e ${GUEST_BUNDLE} ]; do sleep 0.02; done; ulimit -c 0; unset \${!KUBERNETES_@}; exec "$@"`;

/** Prints the bytes that the Pod has sent and received, whenever they have changed. */
const PRINT_TRAFFIC = `trap exit TERM
  while :; do
    total=0
    while IFS=': ' read -r name received _ _ _ _ _ _ _ sent _; do
      [[ $name == lo || $sent != [0-9]* ]] || ((total += received + sent))
    done </proc/net/dev
    [[ $total == "$printed" ]] || echo $total
    printed=$total
    sleep 1 & wait
  done`;

/** An exec stream cannot close its stdin alone, so the script is told how many bytes to read. */
export function deliveryCommand(bytes: number): string[] {
  const script =
    'head -c "$2" >"$1.new"; [ `wc -c <"$1.new"` = "$2" ]; chmod 555 "$1.new"; mv "$1.new" "$1"; echo delivered';
  return ['bash', '-ec', script, '-', GUEST_BUNDLE, String(bytes)];
}

export function volumeClaimFor(
  metadata: V1ObjectMeta,
  spec: ContainerSpec,
  options: PodOptions,
): V1PersistentVolumeClaim {
  return {
    metadata,
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: spec.kubernetes?.storageClass ?? options.storageClass,
      // The guest keeps the reserve free.
      resources: { requests: { storage: `${(spec.askedDiskMiB ?? DISK_MIB_DEFAULT) + options.diskReserveMiB}Mi` } },
    },
  };
}

export function podFor(metadata: V1ObjectMeta & { name: string }, spec: ContainerSpec, options: PodOptions): V1Pod {
  const { memoryMiB, cpus, shmMiB } = spec.resources;
  const diskMiB = spec.askedDiskMiB ?? DISK_MIB_DEFAULT;
  const { requests } = options;
  const millicores = (count: number) => `${Math.round(count * 1000)}m`;
  const common: Omit<V1Container, 'name'> = {
    image: spec.image,
    securityContext: CONTAINER_SECURITY,
    terminationMessagePolicy: 'FallbackToLogsOnError',
    resources: {
      limits: { cpu: millicores(cpus), memory: `${memoryMiB}Mi`, 'ephemeral-storage': `${diskMiB}Mi` },
      requests: {
        cpu: millicores(Math.min(requests.cpus, cpus)),
        memory: `${Math.min(requests.memoryMiB, memoryMiB)}Mi`,
        // If this request were omitted, it would default to the limit.
        'ephemeral-storage': '64Mi',
      },
    },
  };
  return {
    metadata: marked(metadata, options),
    spec: {
      ...connected(confined(spec.kubernetes, options), spec),
      volumes: [
        { name: 'claim', persistentVolumeClaim: { claimName: metadata.name } },
        { name: 'shm', emptyDir: { medium: 'Memory', sizeLimit: `${shmMiB}Mi` } },
        ...Object.keys(SCRATCH).map((name) => ({ name, emptyDir: {} })),
      ],
      initContainers: [
        {
          ...common,
          name: 'prepare',
          command: ['bash', '-ec', PREPARE, '-', ...Object.entries(VOLUMES).flat()],
          volumeMounts: [{ name: 'claim', mountPath: '/claim' }],
        },
      ],
      containers: [
        {
          ...common,
          name: CONTAINER,
          command: ['bash', '-ec', BOOT, '-', ...GUEST_COMMAND],
          workingDir: HOME,
          env: Object.entries(ENVIRONMENT).map(([name, value]) => ({ name, value })),
          volumeMounts: [
            ...Object.entries(VOLUMES).map(([subPath, mountPath]) => ({ name: 'claim', subPath, mountPath })),
            ...Object.entries({ ...SCRATCH, shm: '/dev/shm' }).map(([name, mountPath]) => ({ name, mountPath })),
          ],
        },
        ...(spec.connectivity === 'direct' ? [trafficMeterOf(spec.image)] : []),
      ],
    },
  };
}

function trafficMeterOf(image: string): V1Container {
  const resources = {
    requests: { cpu: '1m', memory: '4Mi', 'ephemeral-storage': '1Mi' },
    limits: { cpu: '200m', memory: '32Mi', 'ephemeral-storage': '256Mi' },
  };
  const command = ['bash', '-c', PRINT_TRAFFIC];
  return { name: TRAFFIC_METER, image, command, resources, securityContext: CONTAINER_SECURITY };
}

/** A Pod that is placed and confined as a Computer's is, and only runs one command. */
export function probePodFor(
  metadata: V1ObjectMeta,
  { image, command, lifetimeMs }: { image: string; command: string[]; lifetimeMs: number },
  options: PodOptions,
): V1Pod {
  const resources = { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '500m', memory: '64Mi' } };
  return {
    metadata: marked(metadata, options),
    spec: {
      ...confined(undefined, options),
      activeDeadlineSeconds: lifetimeMs / SECOND_MS,
      containers: [{ name: CONTAINER, image, command, resources, securityContext: CONTAINER_SECURITY }],
    },
  };
}

function connected(pod: Omit<V1PodSpec, 'containers'>, { connectivity }: ContainerSpec): typeof pod {
  if (connectivity !== 'gateway') return pod;
  const sysctls = Object.entries(GATEWAY_SYSCTLS).map(([name, value]) => ({ name, value }));
  const securityContext = { ...pod.securityContext, sysctls };
  return { ...pod, dnsPolicy: 'None', dnsConfig: { nameservers: [NAME_SERVER] }, securityContext };
}

function marked(metadata: V1ObjectMeta, { annotations, labels }: PodOptions): V1ObjectMeta {
  return {
    ...metadata,
    labels: { ...labels, ...metadata.labels },
    annotations: { ...KEEP_ANNOTATIONS, ...annotations },
  };
}

function confined(placement: Placement | undefined, options: PodOptions): Omit<V1PodSpec, 'containers'> {
  const { seccompProfile, tolerations } = options;
  return {
    // A restart would make a new guest. That is a rebind, which only the daemon may do.
    restartPolicy: 'Never',
    // With 0 the API would forget the Pod before its node has ended it.
    terminationGracePeriodSeconds: 1,
    hostname: HOSTNAME,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    nodeSelector: placement?.nodeSelector ?? options.nodeSelector,
    runtimeClassName: placement?.runtimeClass ?? options.runtimeClass,
    tolerations,
    imagePullSecrets: options.imagePullSecrets.map((name) => ({ name })),
    securityContext: {
      runAsNonRoot: true,
      runAsUser: BOX_UID,
      runAsGroup: BOX_UID,
      fsGroup: BOX_UID,
      // Otherwise each start would change the modes of the User's files.
      fsGroupChangePolicy: 'OnRootMismatch',
      seccompProfile: seccompProfile
        ? { type: 'Localhost', localhostProfile: seccompProfile }
        : { type: 'RuntimeDefault' },
    },
  };
}
