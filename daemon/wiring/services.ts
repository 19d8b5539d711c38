import { join } from 'node:path';
import type { Logger } from 'pino';
import { AuditLog } from '../../src/access/audit-log.js';
import { Limits } from '../../src/access/limits.js';
import { Previews } from '../../src/access/previews.js';
import { Tokens } from '../../src/access/tokens.js';
import { Traffic } from '../../src/access/traffic.js';
import { ViewerLinks } from '../../src/access/viewer-links.js';
import { DAY_MS, MiB } from '../../src/base/units.js';
import { Browsers } from '../../src/browser/browsers.js';
import { AutomaticCheckpoints } from '../../src/checkpoints/automatic.js';
import { Checkpoints } from '../../src/checkpoints/checkpoints.js';
import { Grafts } from '../../src/checkpoints/grafts.js';
import { Rebuilds } from '../../src/checkpoints/rebuilds.js';
import { readyFor } from '../../src/computers/admission.js';
import { Computers } from '../../src/computers/fleet/computers.js';
import { DiskWatch } from '../../src/computers/fleet/disk-watch.js';
import { outdatedOf } from '../../src/computers/fleet/outdated.js';
import { computerIdOf } from '../../src/computers/ids.js';
import { PerDesktop } from '../../src/computers/link/per-desktop.js';
import type { ComputerRecord } from '../../src/computers/record.js';
import { Records } from '../../src/computers/records.js';
import { DesktopInput } from '../../src/desktop/input.js';
import { EventLog } from '../../src/events/event-log.js';
import { EffectJournal } from '../../src/fence/effect-journal.js';
import { Effects } from '../../src/fence/effects.js';
import { Experiments } from '../../src/forks/experiments.js';
import { Forks } from '../../src/forks/forks.js';
import { Signer } from '../../src/forks/receipts/signatures.js';
import { Dialer } from '../../src/gateway/dialer.js';
import { Gateway } from '../../src/gateway/gateway.js';
import { Health } from '../../src/health/health.js';
import { Metrics } from '../../src/health/metrics.js';
import { BackgroundProcesses } from '../../src/processes/background.js';
import { ProcessTable } from '../../src/processes/process-table.js';
import { computerState } from '../../src/protocol/methods/computer.js';
import type { Provider } from '../../src/providers/provider.js';
import { ProviderRegistry } from '../../src/providers/registry.js';
import { Runs } from '../../src/runs/runs.js';
import { Screen } from '../../src/screen/screen.js';
import { freeBytesAt } from '../../src/state/free-space.js';
import { eraseFromOldCopies } from '../../src/state/old-copies.js';
import type { State } from '../../src/state/state.js';
import { Heartbeat } from '../../src/stores/heartbeat.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import { Ownership } from '../../src/stores/ownership.js';
import type { SecretKey } from '../../src/stores/secret-key.js';
import { Archive } from '../../src/timeline/archive.js';
import { Timeline } from '../../src/timeline/timeline.js';
import { Usage } from '../../src/usage/usage.js';
import { Webhooks } from '../../src/webhooks/webhooks.js';
import { Layout } from '../../src/workspace/layout.js';
import { Collector } from '../../src/workspace/stored/collector.js';
import { UserStores } from '../../src/workspace/stored/user-stores.js';
import { Workspace } from '../../src/workspace/workspace.js';
import type { Config } from '../config/config.js';
import { STATE_FILES } from '../config/state-directory.js';
import { Drain } from '../dispatch/drain.js';
import { Purges } from '../dispatch/purges.js';
import { VERSION } from '../setup/assets.js';
import { createHooks } from './hooks.js';
import { addProbes } from './probes.js';
import { imageOn } from './providers.js';
import type { Services } from './types.js';

/** Every state is reported, since a missing series is harder to alert on than a zero. */
const NO_COMPUTERS = Object.fromEntries(computerState.options.map((state) => [state, 0]));

interface Foundations {
  config: Config;
  instanceId: string;
  ownerId: string;
  guestDigest: string;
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
  ownerId,
  guestDigest,
  adminToken,
  state,
  store,
  key,
  providers,
  log,
}: Foundations): Services {
  const settings = {
    ...config.computer,
    imageOn: imageOn(config),
    defaultProviderId: config.defaultProvider,
    autoAssign: config.autoAssign,
    hasInternet: config.network.internet,
    diskReserveBytes: config.limits.diskReserveMiB * MiB,
    guestDigest,
  };
  const [health, metrics] = [new Health(), new Metrics()];
  const ownership = new Ownership(store, state, ownerId, new Heartbeat(store, ownerId, config.ownerSilenceMs));

  const events = new EventLog(state);
  const webhooks = new Webhooks({ state, key, events, health, log });
  const usage: Usage = new Usage({
    ...{ state, store, ownership, log },
    ownerOf: (providerId, volumeSetId) => computers.ownersOf(providerId, [volumeSetId])[0]?.[1]?.record.userId,
  });
  const { quotaBytes, historyDays, versionsMax, collectIntervalMs } = config.workspace;
  const layout = new Layout(config.workspace.layout);
  const makeRoom = (bytes: number): Promise<void> => collector.makeRoom(bytes);
  const users = new UserStores({ store, key, layout, ownership, events, quotaBytes, makeRoom });
  const workspace = new Workspace({ state, layout, users, health, metrics, log, ...config.sync });
  const retention = { historyMs: historyDays * DAY_MS, versionsMax, bytesMax: quotaBytes };
  const dropOldCheckpoints = async (userId: string): Promise<void> => {
    for (const record of records.idsOf(userId).flatMap((id) => records.find(id) ?? []))
      await checkpoints.dropOlderAutomatic(record);
  };
  const collector = new Collector({ state, store, users, retention, collectIntervalMs, log, dropOldCheckpoints });
  const browsers = new Browsers({ store, key, ownership, log });
  const processTable = new ProcessTable(state);
  const processes: BackgroundProcesses = new BackgroundProcesses({
    ...{ table: processTable, events, state, key },
    ready: async (backend, botId) =>
      readyFor(await computers.of(backend.userId, backend.forkId), hooks, backend, botId),
  });
  const runs = new Runs(state);
  const isNeeded = (userId: string, checkpointId: string) => new Experiments(state, userId).needs(checkpointId);
  const records = new Records(state, store, key, ownership);
  const grafts = new Grafts(users, workspace);
  const checkpoints = new Checkpoints({ users, workspace, grafts, quotaBytes, log, isNeeded });
  const automaticCheckpoints = new AutomaticCheckpoints({ checkpoints, records, log });
  const dialer = new Dialer(
    config.network,
    config.providers.flatMap((one) => ('host' in one && one.host) || []),
  );
  const countBytes = (userId: string, bytes: number) => usage.counts.addBytes(userId, bytes);
  const gateway = new Gateway({ countBytes, dialer, limits: config.limits, settings, state, events, key, log });
  const screens = new PerDesktop((desktop) => new Screen(desktop));
  const timeline = new Timeline({
    ...{ screens, log, isOnByDefault: config.computer.recording },
    archive: new Archive(join(config.stateDir, STATE_FILES.timeline), key, config.timeline),
    hasRoom: async () => (await freeBytesAt(config.stateDir)) > settings.diskReserveBytes,
  });
  const hooks = createHooks({
    timeline,
    gateway,
    workspace,
    browsers,
    processes,
    processTable,
    runs,
    checkpoints,
    automaticCheckpoints,
    grafts,
    state,
    computers: () => computers,
  });
  const metered = new ProviderRegistry(providers.map((provider) => usage.meters.attach(provider)));
  const context = { state, records, providers: metered, events, settings, hooks, metrics, log };
  const computers: Computers = new Computers(context);
  addProbes(health, { config, imageOn: settings.imageOn, store, providers, ownership, computers });
  metrics.gauge('computers', 'Computers.', 'state', () => ({ ...NO_COMPUTERS, ...computers.countByState() }));
  metrics.gauge('pool', 'Containers for new Users.', 'state', () => ({ ready: computers.pool.readyCount }));
  metrics.gauge('warnings', 'The warnings of /readyz that are raised.', 'name', async () =>
    Object.fromEntries((await health.report()).warnings.map(({ name }) => [name, 1])),
  );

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

  const tokens = new Tokens(state, adminToken);
  const links = new ViewerLinks(tokens, (id) => key.ticketFor(id));
  const identity = {
    version: VERSION,
    instanceId,
    startedAt: new Date().toISOString(),
    providers: providers.map(({ id }) => id),
    runningMax: settings.runningMax,
  };
  const status = async () => {
    const [report, outdated] = await Promise.all([health.report(), outdatedOf(computers.loaded(), context)]);
    return { ...identity, url: links.baseUrl, ...report, computers: computers.countByState(), outdated };
  };
  const audit = new AuditLog(state, log);
  const journal = new EffectJournal(state, key, {
    results: join(config.stateDir, STATE_FILES.results),
    recentEffects: join(config.stateDir, STATE_FILES.recentEffects),
  });
  const effects = new Effects(journal);
  const purges = new Purges({
    ...{
      audit,
      computers,
      effects,
      events,
      forks,
      ownership,
      state,
      store,
      timeline,
      tokens,
      usage,
      users,
      webhooks,
      log,
    },
    eraseFromOldCopies: (userId) =>
      eraseFromOldCopies(join(config.stateDir, STATE_FILES.database), {
        userId,
        computerId: computerIdOf(userId),
        startedRecordOf: (effectKey) => journal.startedRecordOf(effectKey),
      }),
  });
  const services: Services = {
    computers,
    hooks,
    workspace,
    screens,
    timeline,
    inputs: new PerDesktop((desktop) => new DesktopInput(desktop)),
    browsers,
    ...config.doctor,
    store,
    key,
    users,
    collector,
    processes,
    runs,
    checkpoints,
    automaticCheckpoints,
    rebuilds: new Rebuilds(state, key, checkpoints),
    forks,
    events,
    webhooks,
    usage,
    health,
    metrics,
    tokens,
    links,
    previews: new Previews(tokens, config.previewDomain, (id) => key.digest(JSON.stringify(['preview', id]))),
    gateway,
    dialer,
    limits: new Limits(config.limits),
    traffic: new Traffic(config.limits),
    audit,
    drain: new Drain({ computers, records, checkpoints, collector, health, runningMax: settings.runningMax }),
    diskWatch: new DiskWatch(context),
    purges,
    effects,
    ownership,
    state,
    status,
  };
  ownership.onDisplaced = (userId) => {
    const computerId = computerIdOf(userId);
    log.warn({ computerId }, 'another daemon now has this User');
    letGo(services, userId).catch((err: unknown) => log.warn({ err, computerId }, 'stop failed'));
  };
  return services;
}

async function letGo(services: Services, userId: string): Promise<void> {
  await Promise.all(services.computers.ofUser(userId).map(({ lifecycle }) => lifecycle.evict()));
  await services.purges.catchUp(await services.computers.of(userId));
}
