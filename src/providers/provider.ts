import type { Duplex } from 'node:stream';
import type { Warning } from '../protocol/methods/daemon.js';
import type { Placement, Resources } from '../protocol/recipe.js';

/** What a provider may lack: pausing a container, and building `packages` into an image. */
export type Capability = 'pause' | 'packages';

/**
 * How a container reaches other hosts: not at all, by its own interface under the network rules, or through the daemon.
 * Only `direct` has more than loopback.
 */
export type Connectivity = 'none' | 'direct' | 'gateway';

export interface ContainerSpec {
  volumeSetId: string;
  image: string;
  /** Debian packages to add to the image. */
  packages: string[];
  resources: Resources;
  /** The size of the disk, if the recipe or the configuration names one. */
  askedDiskMiB?: number;
  /** A provider that cannot give `direct` under the network rules gives `gateway`. */
  connectivity: Connectivity;
  /** Used only by the Kubernetes provider. */
  kubernetes?: Placement;
}

/** Digests are SHA-256, in hex. */
export interface StartedContainer {
  containerId: string;
  imageDigest: string;
  /** The digest of the image before the packages were added. */
  baseDigest: string;
  connectivity: Connectivity;
}

export interface ContainerFacts {
  state: 'running' | 'paused' | 'exited' | 'gone';
  exitCode?: number;
  /** Whether the container ended because the OOM killer killed its guest. */
  outOfMemory?: boolean;
  /** When it exited, as `Date.now()`, if that is known. */
  endedAt?: number;
  /** Why the container is `gone`, as a sentence, if that is known. */
  detail?: string;
}

/** What a container uses, as measured outside it. */
export interface Counters {
  /** Since its start. */
  cpuMs?: number;
  /** Of late, from a provider that does not count from the start. */
  cores?: number;
  /** Without the cache that the kernel can drop. */
  memoryBytes?: number;
  /** Sent and received by its own interfaces, since its start. */
  networkBytes?: number;
  /** The provider can tell nothing of CPU and memory. */
  isMissing?: boolean;
}

export interface DiskUsage {
  usedBytes: number;
  /** On the disk that holds the volumes. */
  freeBytes: number;
}

/**
 * Marks the volume sets that have never served anyone. The marks lie with the volumes, so no state that was restored from an
 * earlier time can take a User's volumes for a spare's.
 */
export interface SpareMarks {
  add(volumeSetId: string): Promise<void>;
  remove(volumeSetId: string): Promise<void>;
  list(): Promise<string[]>;
}

/**
 * Somewhere to run Computers: their containers, their volumes, and one byte stream to each guest. A volume set has at
 * most one container. Every method throws `provider-unavailable` while the provider cannot be reached.
 */
export interface Provider {
  readonly id: string;
  readonly capabilities: readonly Capability[];
  /** How long `inspect` may go on showing a container as running after its guest has died. */
  readonly statusLagMs: number;
  /** How often `readCounters` is worth asking. */
  readonly countersMs: number;
  /** Without it no Computer is kept ready on this provider. */
  readonly spareMarks?: SpareMarks;
  /** Undefined if the image is not there, or the provider cannot tell. */
  digestOf(image: string): Promise<string | undefined>;
  /** Starts a container with the guest in it. Fails if the volume set already has a container. */
  start(spec: ContainerSpec): Promise<StartedContainer>;
  /** Told that a container which was started as a spare is now a Computer's, and what its start had used. */
  handOver?(volumeSetId: string, containerId: string, whenReady: Counters): void;
  /** A stream to the guest, which may take `waitMs` to start listening. Undefined if the container is not running. */
  connect(containerId: string, waitMs: number): Promise<Duplex | undefined>;
  /**
   * A quicker stream to a guest that is already connected. `dial` asks the guest to connect to `DIRECT_SOCKET`. Undefined
   * if this container has no such way.
   */
  connectDirectly?(containerId: string, dial: () => Promise<unknown>): Promise<Duplex | undefined>;
  /**
   * Sends SIGCONT to a stopped guest. That must come from outside, as every process in the container may be stopped.
   */
  continueGuest(containerId: string): Promise<void>;
  inspect(containerId: string): Promise<ContainerFacts>;
  /** For a container that has ended, its last counters or `isMissing`. */
  readCounters(containerId: string): Promise<Counters>;
  /** Freezes every process. Streams to the guest stay open. Needs the capability. */
  pause(containerId: string): Promise<void>;
  /** Does nothing to a container that is not paused. */
  resume(containerId: string): Promise<void>;
  /** The last lines that the container printed, to explain a guest that did not start. */
  lastWords(containerId: string): Promise<string>;
  /** Kills and removes the volume set's container, if it has one. The volumes stay. */
  remove(volumeSetId: string): Promise<void>;
  /** Measures the volume set's disk use with no help from its container. Absent if the provider enforces the limit. */
  measureDisk?(volumeSetId: string, image: string): Promise<DiskUsage>;
  /** The free space on the volumes' disk, if it is known yet. It is asked every second. A helper may run `image`. */
  freeBytes?(image: string): Promise<number | undefined>;
  findVolumes(volumeSetId: string): Promise<'all' | 'some' | 'none'>;
  removeVolumes(volumeSetId: string): Promise<void>;
  /** The ids of this daemon's volume sets that have a container here, running or not. */
  list(): Promise<string[]>;
  /** Calls `onChange` once it is watching, and whenever a container ends. Settles when it can watch no longer. */
  watch(onChange: () => void, signal: AbortSignal): Promise<void>;
  /** What would keep a Computer with this image from working well. Never throws. */
  check(image: string): Promise<Warning[]>;
}
