import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { within } from '../src/base/async.js';
import { MINUTE_MS, SECOND_MS } from '../src/base/units.js';
import { IdleReaper } from '../src/computers/fleet/idle-reaper.js';
import { reconcile } from '../src/computers/fleet/reconciler.js';
import { ComputerError } from '../src/protocol/errors.js';
import { pixelThread } from '../src/screen/remote-frame.js';
import { State } from '../src/state/state.js';
import { attachStore } from '../src/stores/format.js';
import { SecretKey } from '../src/stores/secret-key.js';
import { hashOf } from '../src/wire/files.js';
import type { Config } from './config/config.js';
import { openStateDirectory, STATE_FILES } from './config/state-directory.js';
import { startServer } from './server/server.js';
import { guestBundle, VERSION } from './setup/assets.js';
import { createDispatcher } from './wiring/dispatcher.js';
import { createLogger } from './wiring/logger.js';
import { migrate } from './wiring/migration.js';
import { logWarnings } from './wiring/probes.js';
import { openProviders } from './wiring/providers.js';
import { createServices } from './wiring/services.js';
import { openStore } from './wiring/store.js';

/** The last sync gets this long. What it has not stored by then stays on the volumes for the next daemon. */
const LAST_SYNC_MS_MAX = MINUTE_MS;

/**
 * How long a stop waits to be recorded in the store. Without that record, other daemons wait for the heartbeat to
 * lapse.
 */
const FAREWELL_MS_MAX = 5 * SECOND_MS;

export interface Daemon {
  url: string;
  /** Reads the TLS certificate and key again. */
  reload(): void;
  /** Aborts calls, stores the durable files, and leaves the Computers running. */
  stop(): Promise<void>;
}

/** Starts to serve. Installs nothing, and starts even if the engine is unreachable. */
export async function startDaemon(config: Config): Promise<Daemon> {
  const { adminToken, secretKey, instanceId, ownerId, unlock } = openStateDirectory(config.stateDir);
  const log = createLogger(config.logLevel, [adminToken, secretKey]);
  const state = new State(join(config.stateDir, STATE_FILES.database));
  const key = new SecretKey(secretKey);
  const store = await openStore(config);
  await attachStore(store, key, state);
  await migrate(config, { store, key, log, ownerId });

  const bundle = guestBundle();
  const guestDigest = hashOf(bundle);
  const providers = await openProviders(config, {
    instanceId,
    guestBundle: bundle,
    network: config.network,
    socketDirectory: join(config.stateDir, STATE_FILES.sockets),
  });
  const services = createServices({
    config,
    instanceId,
    ownerId,
    guestDigest,
    adminToken,
    state,
    store,
    key,
    providers,
    log,
  });
  const { computers, tokens, health, collector, effects, ownership, purges } = services;
  await purges.follow();

  const server = await startServer({ ...services, config, dispatcher: createDispatcher(services, log) });
  services.links.baseUrl = (config.publicUrl ?? server.url).replace(/\/+$/, '');
  services.previews.addresses = { own: server.url, published: config.publicUrl };
  ownership.heartbeat.address = services.links.baseUrl;
  if (ownership.hasOwnedAny)
    await ownership.heartbeat.ensure().catch((err: unknown) => log.warn({ err }, 'no heartbeat'));
  // A certificate seldom names the listen address, so with TLS the public URL is preferred.
  writeFileSync(join(config.stateDir, STATE_FILES.url), `${(config.tls && config.publicUrl) || server.url}\n`);
  pixelThread();
  const running = new AbortController();
  for (const provider of providers) void reconcile(provider, computers, log, running.signal);
  const pooling = computers.pool.run(running.signal);
  void collector.run(running.signal);
  services.forks.recover().catch((err: unknown) => log.warn({ err }, 'half-started forks not discarded'));
  log.info({ url: server.url, stateDir: config.stateDir, version: VERSION }, 'serving');
  void new IdleReaper(config.idle, services.hooks, log).run(computers, running.signal);
  void services.automaticCheckpoints.run(computers, services.hooks, config.checkpoints.intervalMs, running.signal);
  const watchingDisks = services.diskWatch.run(computers, running.signal);
  const followingPurges = purges.keepFollowing(running.signal);
  void services.timeline.keepExpiring(running.signal);
  void services.usage.run(running.signal);
  void logWarnings(health, log, running.signal);

  return {
    url: server.url,
    reload() {
      try {
        server.reloadCertificate();
      } catch (err) {
        log.error({ err }, 'the old certificate stays');
      }
    },
    async stop() {
      log.info('stopping');
      running.abort();
      tokens.close();
      await server.close();
      await effects.close(new ComputerError('aborted', 'The daemon was stopped.'));
      await within(LAST_SYNC_MS_MAX, computers.detach(), () => log.warn('the last sync ran out of time'));
      await within(
        FAREWELL_MS_MAX,
        Promise.allSettled([ownership.heartbeat.stop(), watchingDisks, followingPurges, pooling]),
        () => {},
      );
      await services.timeline.close();
      services.webhooks.stop();
      services.usage.stop();
      state.close();
      unlock();
      log.info('stopped');
    },
  };
}
