import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Access } from '../src/access/access.js';
import { Computers } from '../src/computers/computers.js';
import { reconcile } from '../src/computers/reconciler.js';
import { Records } from '../src/computers/records.js';
import { Health } from '../src/health/health.js';
import { within } from '../src/protocol/async.js';
import { MINUTE_MS } from '../src/protocol/limits.js';
import { DockerProvider } from '../src/providers/docker/docker-provider.js';
import { ProviderRegistry } from '../src/providers/registry.js';
import { State } from '../src/state/state.js';
import { DiskStore } from '../src/stores/disk/disk-store.js';
import { claimStore } from '../src/stores/format.js';
import { SecretKey } from '../src/stores/secret-key.js';
import { StoredRoots } from '../src/workspace/stored-roots.js';
import { Workspace } from '../src/workspace/workspace.js';
import { defaultImage, guestBundle, VERSION } from './assets.js';
import type { Config } from './config/config.js';
import { Dispatcher } from './dispatcher.js';
import { createLogger } from './logger.js';
import { addProbes } from './probes.js';
import { startServer } from './server/server.js';
import { claimStateDirectory, STATE_FILES } from './state-directory.js';

/** The last sync gets this long. What it has not stored by then stays on the volumes for the next daemon. */
const LAST_SYNC_MS_MAX = MINUTE_MS;

export interface Daemon {
  url: string;
  adminToken: string;
  /** Aborts calls, stores the durable files, and leaves the Computers running. */
  stop(): Promise<void>;
}

/** Wires the parts together and starts to serve. It installs nothing, and starts even while the engine is away. */
export async function startDaemon(config: Config): Promise<Daemon> {
  const { adminToken, secretKey, unlock } = claimStateDirectory(config.stateDir);
  const log = createLogger(config.logLevel, [adminToken, secretKey]);
  const state = new State(join(config.stateDir, STATE_FILES.database));
  const { instanceId } = state;
  const key = new SecretKey(secretKey);
  const store = await DiskStore.open(config.store.path);
  await claimStore(store, key);

  const bundle = guestBundle();
  const providers = config.providers.map((entry) => new DockerProvider({ ...entry, instanceId, guestBundle: bundle }));
  const settings = {
    ...config.computer,
    image: config.computer.image ?? defaultImage(),
    defaultProviderId: config.defaultProvider,
    autoAssign: config.autoAssign,
  };
  const health = new Health();
  addProbes(health, { ...settings, store, providers });

  const workspace = new Workspace({ state, stored: new StoredRoots(store), health, log, ...config.sync });
  const computers = new Computers({
    state,
    records: new Records(state, store, key),
    providers: new ProviderRegistry(providers),
    settings,
    hooks: workspace.hooks,
    log,
  });
  const identity = { version: VERSION, instanceId, startedAt: new Date().toISOString() };
  const status = async () => ({ ...identity, providers: providers.map(({ id }) => id), ...(await health.report()) });
  const dispatcher = new Dispatcher({ computers, workspace, status }, log);

  const server = await startServer({ config, dispatcher, access: new Access(adminToken), health });
  writeFileSync(join(config.stateDir, STATE_FILES.url), `${server.url}\n`);
  const running = new AbortController();
  for (const provider of providers) void reconcile(provider, computers, log, running.signal);
  log.info({ url: server.url, stateDir: config.stateDir, version: VERSION }, 'serving');
  void health.report().then(({ warnings }) => {
    for (const { message, ...warning } of warnings) log.warn(warning, message);
  });

  return {
    url: server.url,
    adminToken,
    async stop() {
      log.info('stopping');
      server.close();
      running.abort();
      await within(LAST_SYNC_MS_MAX, computers.detach(), () => log.warn('the last sync ran out of time'));
      state.close();
      unlock();
      log.info('stopped');
    },
  };
}
