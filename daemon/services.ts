import type { Logger } from 'pino';
import { Tokens } from '../src/access/tokens.js';
import { Browsers } from '../src/browser/browsers.js';
import { Computers } from '../src/computers/computers.js';
import type { Hooks } from '../src/computers/context.js';
import { computerIdOf } from '../src/computers/ids.js';
import { type ComputerRecord, Records } from '../src/computers/records.js';
import { EventLog } from '../src/events/event-log.js';
import { Health } from '../src/health/health.js';
import { BackgroundProcesses } from '../src/processes/background.js';
import { ProcessTable } from '../src/processes/process-table.js';
import { messageOf } from '../src/protocol/errors.js';
import { DAY_MS } from '../src/protocol/limits.js';
import type { Provider } from '../src/providers/provider.js';
import { ProviderRegistry } from '../src/providers/registry.js';
import { Checkpoints } from '../src/runs/checkpoints/checkpoints.js';
import { Experiments } from '../src/runs/forks/experiments.js';
import { Forks } from '../src/runs/forks/forks.js';
import { Rebuilds } from '../src/runs/rebuilds.js';
import { Signer } from '../src/runs/receipts/signatures.js';
import { Runs } from '../src/runs/runs.js';
import { History } from '../src/state/history.js';
import type { State } from '../src/state/state.js';
import type { ObjectStore } from '../src/stores/object-store.js';
import { Ownership } from '../src/stores/ownership.js';
import type { SecretKey } from '../src/stores/secret-key.js';
import { Layout } from '../src/workspace/layout.js';
import { Collector } from '../src/workspace/stored/collector.js';
import { UserStores } from '../src/workspace/stored/user-stores.js';
import { Workspace } from '../src/workspace/workspace.js';
import { defaultImage, VERSION } from './assets.js';
import type { Config } from './config/config.js';
import type { Services } from './handlers/types.js';
import { addProbes } from './probes.js';

interface Foundations {
  config: Config;
  instanceId: string;
  adminToken: string;
  state: State;
  store: ObjectStore;
  key: SecretKey;
  providers: Provider[];
  log: Logger;
}

/** Wires the areas together. */
export function createServices({
  config,
  instanceId,
  adminToken,
  state,
  store,
  key,
  providers,
  log,
}: Foundations): Services {
  const settings = {
    ...config.computer,
    image: config.computer.image ?? defaultImage(),
    defaultProviderId: config.defaultProvider,
    autoAssign: config.autoAssign,
  };
  const health = new Health();
  const ownership = new Ownership(store, state, instanceId);
  addProbes(health, { ...settings, store, providers, ownership });

  const events = new EventLog(state);
  const { quotaBytes, historyDays, versionsMax, collectIntervalMs } = config.workspace;
  const layout = new Layout(config.workspace.layout);
  const users = new UserStores({ store, layout, ownership, events, quotaBytes });
  const workspace = new Workspace({ state, layout, users, health, log, ...config.sync });
  const retention = { historyMs: historyDays * DAY_MS, versionsMax, bytesMax: quotaBytes };
  const collector = new Collector({ state, store, users, retention, collectIntervalMs, log });
  const browsers = new Browsers({ store, key, ownership, log });
  const processTable = new ProcessTable(state);
  const processes = new BackgroundProcesses(processTable, events);
  const runs = new Runs(state);
  const isNeeded = (userId: string, checkpointId: string) => new Experiments(state, userId).needs(checkpointId);
  const checkpoints = new Checkpoints({ store, users, workspace, quotaBytes, log, isNeeded });
  const hooks: Hooks = {
    ...workspace.hooks,
    bound(backend) {
      workspace.hooks.bound(backend);
      processes.follow(backend);
      browsers.loginsOf(backend);
    },
    async sync(backend, options) {
      const saving = browsers
        .loginsOf(backend)
        .save()
        .catch((error: unknown) => `the browser's logins: ${messageOf(error)}`);
      const failures = await Promise.all([workspace.hooks.sync(backend, options), saving]);
      return failures.filter(Boolean).join('; ') || undefined;
    },
    async destroyed(record, options) {
      const computer = computers.byId(record.id);
      if (computer) runs.cancelAll(computer);
      if (options.purge) {
        processTable.clear(record.id);
        History.forget(state, record.id);
      }
      // Checkpoints go first, since the purge of the roots ends the UserStore that their shelf belongs to.
      const purged = options.purge && checkpoints.purge(record);
      await Promise.resolve(purged).finally(() => workspace.hooks.destroyed(record, options));
      if (options.purge) await browsers.purge(record);
    },
  };
  const records = new Records(state, store, key, ownership);
  const computers = new Computers({
    state,
    records,
    providers: new ProviderRegistry(providers),
    events,
    settings,
    hooks,
    log,
  });

  const copyLogins = (fork: ComputerRecord) => browsers.copyLoginsTo(fork);
  const forks = new Forks({
    state,
    computers,
    checkpoints,
    users,
    hooks,
    signer: new Signer(key.signingSeed),
    copyLogins,
  });

  ownership.onDisplaced = (userId) => {
    log.warn({ computerId: computerIdOf(userId) }, 'another daemon has taken this User over');
    for (const { lifecycle, record } of computers.allOf(userId))
      lifecycle.evict().catch((err: unknown) => log.warn({ err, computerId: record.id }, 'stop failed'));
  };

  const identity = {
    version: VERSION,
    instanceId,
    startedAt: new Date().toISOString(),
    providers: providers.map(({ id }) => id),
  };
  const status = async () => ({ ...identity, ...(await health.report()) });
  const tokens = new Tokens(state, adminToken);
  return {
    computers,
    hooks,
    workspace,
    browsers,
    ...config.doctor,
    store,
    users,
    collector,
    processes,
    runs,
    checkpoints,
    rebuilds: new Rebuilds(state, key, checkpoints),
    forks,
    events,
    health,
    tokens,
    status,
  };
}
