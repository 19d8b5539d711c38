import type { Duplex } from 'node:stream';
import type { Warning } from '../protocol/methods/daemon.js';
import type { Resources } from '../protocol/recipe.js';

export interface ContainerSpec {
  computerId: string;
  image: string;
  resources: Resources;
}

/**
 * Somewhere to run Computers: their containers, their volumes, and one byte stream to each guest. A Computer has at
 * most one container on a provider. Every method throws `provider-unavailable` while the provider cannot be reached.
 */
export interface Provider {
  readonly id: string;
  /** Starts a container with the guest in it, and resolves to its id. Fails if the Computer has one. */
  start(spec: ContainerSpec): Promise<string>;
  /** A stream to the guest, which may take `waitMs` to start listening. Undefined if the container is not running. */
  connect(containerId: string, waitMs: number): Promise<Duplex | undefined>;
  /** The last lines that the container printed, to explain a guest that did not start. */
  lastWords(containerId: string): Promise<string>;
  /** Kills and removes the Computer's container, if it has one. Its volumes stay. */
  remove(computerId: string): Promise<void>;
  removeVolumes(computerId: string): Promise<void>;
  /** The Computers of this daemon that have a container here, running or not. */
  list(): Promise<string[]>;
  /** Calls `onChange` once it is watching, and whenever a container ends. Settles when it can watch no longer. */
  watch(onChange: () => void, signal: AbortSignal): Promise<void>;
  /** What would keep a Computer with this image from working well. Never throws. */
  check(image: string): Promise<Warning[]>;
}
