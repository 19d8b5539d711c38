import type { Logger } from 'pino';
import type { EventLog } from '../events/event-log.js';
import type { LeaseChange } from '../fence/leases.js';
import type { Metrics } from '../health/metrics.js';
import type { ProviderRegistry } from '../providers/registry.js';
import type { State } from '../state/state.js';
import type { Backend } from './link/backend.js';
import type { Standby, StartedGuest } from './link/guests.js';
import type { NetworkTerms } from './network.js';
import type { Assignment, ComputerRecord } from './record.js';
import type { Records } from './records.js';
import type { ComputerSettings } from './settings.js';
import type { Tenant } from './tenants.js';

export interface CheckpointOptions {
  /** Programs are running. */
  isLive: boolean;
  signal?: AbortSignal;
}

/** How Computers reach the layers above them. */
export interface Hooks {
  /**
   * Serves the guest's connections until its link ends, under what `terms` gives at each moment. A standby that becomes
   * the backend is connected again, with other `terms`.
   */
  connect(record: ComputerRecord, guest: StartedGuest, terms: () => NetworkTerms): Promise<void>;
  /** A backend has been bound or adopted. It is served until its link ends. */
  bound(backend: Backend): void;
  /**
   * Resolves when the tenant's files are on the Computer. It runs before every call, so it must be quick once they are.
   */
  prepare(backend: Backend, tenant: Tenant): Promise<void>;
  /**
   * Stores the durable files, and resolves to what went wrong, if anything. Busy files are a failure only if `last`.
   */
  sync(backend: Backend, options: { last: boolean }): Promise<string | undefined>;
  /**
   * Whether a process launched with `keepAwakeMs` still keeps the Computer awake. With `botId`, only that Bot's count.
   */
  keepsAwake(record: ComputerRecord, botId?: string): boolean;
  leasesChanged(computer: { record: ComputerRecord; primary: ComputerRecord }, change: LeaseChange): void;
  /** Stores all that the `sync` before it has left out, and resolves to the id of the checkpoint that has it. */
  checkpoint(backend: Backend, options: CheckpointOptions): Promise<string>;
  /** The id of the newest checkpoint since the Computer's `origin`. */
  latestCheckpoint(record: ComputerRecord): Promise<string | undefined>;
  /** Resolves to the id under which the checkpoint outlasts a destroy. Undefined if it has been deleted. */
  keepCheckpoint(record: ComputerRecord, checkpointId: string): Promise<string | undefined>;
  /** Puts a checkpoint on new volumes. */
  restore(record: ComputerRecord, standby: Standby, checkpointId: string): Promise<void>;
  /**
   * The Computer's volumes are gone. `purge` deletes its history too, and its stored files unless `keepsStore` is set.
   */
  destroyed(record: ComputerRecord, options: { purge: boolean; keepsStore?: boolean }): Promise<void>;
}

/** The cap on Computers that have a container. */
export interface Places {
  /** Runs `start` once there is room for the Computer under `runningMax`. */
  withPlace<T>(computerId: string, start: () => Promise<T>): Promise<T>;
}

/** The containers that are kept ready. */
export interface Spares {
  /** A guest that has never served, if one fits. `record` must put its volume set on the Computer's record. */
  take(
    assignment: Assignment,
    terms: NetworkTerms,
    record: (volumeSetId: string) => void,
  ): Promise<StartedGuest | undefined>;
  /** Removes the spares that no longer fit under `runningMax`. */
  giveWay(): Promise<void>;
}

/** What all Computers of a daemon share. */
export interface Context {
  state: State;
  records: Records;
  providers: ProviderRegistry;
  events: EventLog;
  settings: ComputerSettings;
  hooks: Hooks;
  capacity: Places;
  spares: Spares;
  metrics: Metrics;
  log: Logger;
}
