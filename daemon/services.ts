import type { Logger } from 'pino';
import { Tokens } from '../src/access/tokens.js';
import { Computers } from '../src/computers/computers.js';
import type { Hooks } from '../src/computers/context.js';
import { Records } from '../src/computers/records.js';
import { EventLog } from '../src/events/event-log.js';
import { Health } from '../src/health/health.js';
import { BackgroundProcesses } from '../src/processes/background.js';
import { ProcessTable } from '../src/processes/process-table.js';
import type { Provider } from '../src/providers/provider.js';
import { ProviderRegistry } from '../src/providers/registry.js';
import type { State } from '../src/state/state.js';
import type { ObjectStore } from '../src/stores/object-store.js';
import type { SecretKey } from '../src/stores/secret-key.js';
import { StoredRoots } from '../src/workspace/stored-roots.js';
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
  addProbes(health, { ...settings, store, providers });

  const events = new EventLog(state);
  const workspace = new Workspace({ state, stored: new StoredRoots(store), health, log, ...config.sync });
  const processTable = new ProcessTable(state);
  const processes = new BackgroundProcesses(processTable, events);
  const hooks: Hooks = {
    ...workspace.hooks,
    bound(backend) {
      workspace.hooks.bound(backend);
      processes.follow(backend);
    },
    destroyed(record, options) {
      if (options.purge) processTable.clear(record.id);
      return workspace.hooks.destroyed(record, options);
    },
  };
  const records = new Records(state, store, key);
  const computers = new Computers({
    state,
    records,
    providers: new ProviderRegistry(providers),
    events,
    settings,
    hooks,
    log,
  });

  const identity = {
    version: VERSION,
    instanceId,
    startedAt: new Date().toISOString(),
    providers: providers.map(({ id }) => id),
  };
  const status = async () => ({ ...identity, ...(await health.report()) });
  return { computers, hooks, workspace, processes, events, health, tokens: new Tokens(state, adminToken), status };
}
