import type { AuditLog } from '../../src/access/audit-log.js';
import type { Limits } from '../../src/access/limits.js';
import type { Principal, Tokens } from '../../src/access/tokens.js';
import type { Traffic } from '../../src/access/traffic.js';
import type { ViewerLinks } from '../../src/access/viewer-links.js';
import type { Browsers } from '../../src/browser/browsers.js';
import type { Checkpoints } from '../../src/checkpoints/checkpoints.js';
import type { Rebuilds } from '../../src/checkpoints/rebuilds.js';
import type { DesktopCall } from '../../src/computers/admission.js';
import type { Computer } from '../../src/computers/computer.js';
import type { Hooks } from '../../src/computers/context.js';
import type { Computers } from '../../src/computers/fleet/computers.js';
import type { DiskWatch } from '../../src/computers/fleet/disk-watch.js';
import type { Precondition } from '../../src/computers/lifecycle/command-queue.js';
import type { EventLog } from '../../src/events/event-log.js';
import type { Effects } from '../../src/fence/effects.js';
import type { ItemSink, MakeRoom, Operation } from '../../src/fence/operation.js';
import type { Forks } from '../../src/forks/forks.js';
import type { Health } from '../../src/health/health.js';
import type { Metrics } from '../../src/health/metrics.js';
import type { BackgroundProcesses } from '../../src/processes/background.js';
import type { Item, MethodName, Methods, Parsed, Result } from '../../src/protocol/methods.js';
import type { Runs } from '../../src/runs/runs.js';
import type { State } from '../../src/state/state.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import type { Ownership } from '../../src/stores/ownership.js';
import type { Collector } from '../../src/workspace/stored/collector.js';
import type { UserStores } from '../../src/workspace/stored/user-stores.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import type { Drain } from '../dispatch/drain.js';
import type { Purges } from '../dispatch/purges.js';

export interface Services {
  computers: Computers;
  hooks: Hooks;
  workspace: Workspace;
  browsers: Browsers;
  store: ObjectStore;
  users: UserStores;
  collector: Collector;
  processes: BackgroundProcesses;
  runs: Runs;
  checkpoints: Checkpoints;
  rebuilds: Rebuilds;
  forks: Forks;
  events: EventLog;
  health: Health;
  metrics: Metrics;
  tokens: Tokens;
  links: ViewerLinks;
  limits: Limits;
  traffic: Traffic;
  audit: AuditLog;
  drain: Drain;
  diskWatch: DiskWatch;
  purges: Purges;
  effects: Effects;
  ownership: Ownership;
  state: State;
  /** The name that the doctor looks up. */
  dnsName: string;
  status(): Promise<Result<'daemon.status'>>;
}

/** What the dispatcher has prepared, by what the method `needs`. */
interface Prepared {
  daemon: unknown;
  user: { computer: Computer; precondition: Precondition };
  desktop: { computer: Computer } & DesktopCall;
}

type CallContext<Name extends MethodName> = Services &
  Prepared[Methods[Name]['needs']] & {
    principal: Principal;
    operation: Operation;
    sink: ItemSink<Item<Name>>;
    makeRoom: MakeRoom;
    connection?: AbortSignal;
    upload?: AsyncIterable<Uint8Array>;
  };

export type Handlers = {
  [Name in MethodName]: (context: CallContext<Name>, params: Parsed<Name>) => Result<Name> | Promise<Result<Name>>;
};

export type HandlersFor<Group extends string> = Pick<Handlers, Extract<MethodName, `${Group}.${string}`>>;
