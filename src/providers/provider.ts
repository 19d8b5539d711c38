import type { Duplex } from 'node:stream';
import type { Warning } from '../protocol/methods/daemon.js';
import type { Resources } from '../protocol/recipe.js';

export interface ContainerSpec {
  slotId: string;
  image: string;
  resources: Resources;
  network: 'none' | 'default';
}

/**
 * Somewhere to run Computers: their containers, their volumes, and one byte stream to each guest. A slot is one set of
 * volumes, with at most one container. Every method throws `provider-unavailable` while the provider cannot be reached.
 */
export interface Provider {
  readonly id: string;
  /** The image that is `base` with these Debian packages, built unless it is there, and its SHA-256. */
  image(base: string, packages: string[]): Promise<{ name: string; digest: string }>;
  /** Starts a container with the guest in it, and resolves to its id. Fails if the slot has one. */
  start(spec: ContainerSpec): Promise<string>;
  /** A stream to the guest, which may take `waitMs` to start listening. Undefined if the container is not running. */
  connect(containerId: string, waitMs: number): Promise<Duplex | undefined>;
  /** The last lines that the container printed, to explain a guest that did not start. */
  lastWords(containerId: string): Promise<string>;
  /** Kills and removes the slot's container, if it has one. Its volumes stay. */
  remove(slotId: string): Promise<void>;
  removeVolumes(slotId: string): Promise<void>;
  /** The slots of this daemon that have a container here, running or not. */
  list(): Promise<string[]>;
  /** Calls `onChange` once it is watching, and whenever a container ends. Settles when it can watch no longer. */
  watch(onChange: () => void, signal: AbortSignal): Promise<void>;
  /** What would keep a Computer with this image from working well. Never throws. */
  check(image: string): Promise<Warning[]>;
}
