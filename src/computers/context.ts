import type { Logger } from 'pino';
import type { EventLog } from '../events/event-log.js';
import type { Metrics } from '../health/metrics.js';
import type { Size } from '../protocol/fields.js';
import type { Resources } from '../protocol/recipe.js';
import type { ProviderRegistry } from '../providers/registry.js';
import type { State } from '../state/state.js';
import type { Capacity } from './fleet/capacity.js';
import type { Standby } from './lifecycle/volume-sets.js';
import type { Backend } from './link/backend.js';
import type { ComputerRecord, Records } from './records.js';
import type { Tenant } from './tenants.js';

/** How Computers reach the layers above them. */
export interface Hooks {
  /** A backend has been bound or adopted. It is served until its link ends. */
  bound(backend: Backend): void;
  /** Resolves when the tenant's files are on the Computer. Called for every call, so it must be quick once they are. */
  prepare(backend: Backend, tenant: Tenant): Promise<void>;
  /** Stores the durable files, and resolves to what went wrong, if anything. Before the last, busy files are excused. */
  sync(backend: Backend, options: { last: boolean }): Promise<string | undefined>;
  /** Whether a process that was launched to keep it awake still does. With `botId`, one of that Bot's. */
  keepsAwake(record: ComputerRecord, botId?: string): boolean;
  /** Puts a checkpoint on new volumes. */
  restore(record: ComputerRecord, standby: Standby, checkpointId: string): Promise<void>;
  /** The Computer's volumes are gone. With `purge` its history is to go too, and its stored files unless `keepsStore`. */
  destroyed(record: ComputerRecord, options: { purge: boolean; keepsStore?: boolean }): Promise<void>;
}

export interface ComputerSettings {
  defaultProviderId: string;
  /** Whether a User without an assignment gets the default provider. */
  autoAssign: boolean;
  /** For a recipe that names none. */
  imageOn(providerId: string): string;
  display: Size;
  resources: Omit<Resources, 'diskMiB'> & { diskMiB?: number };
  desktopsMax: number;
  runningMax: number;
  diskReserveBytes: number;
  /** Of the guest that a new container gets. */
  guestDigest: string;
}

/** What all Computers of a daemon share. */
export interface Context {
  state: State;
  records: Records;
  providers: ProviderRegistry;
  events: EventLog;
  settings: ComputerSettings;
  hooks: Hooks;
  capacity: Capacity;
  metrics: Metrics;
  log: Logger;
}
