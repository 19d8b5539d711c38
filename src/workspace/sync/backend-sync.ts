import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import { inParallel, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Backend } from '../../computers/link/backend.js';
import type { Health } from '../../health/health.js';
import type { Metrics } from '../../health/metrics.js';
import { ComputerError } from '../../protocol/errors.js';
import type { State } from '../../state/state.js';
import { isDisplaced } from '../../stores/ownership.js';
import type { GuestEvent } from '../../wire/calls.js';
import type { Layout, RootAddress } from '../layout.js';
import type { UserStore } from '../stored/user-store.js';
import type { UserStores } from '../stored/user-stores.js';
import { liveRoot } from './live-root.js';
import { RootSync } from './root-sync.js';
import { type Problem, problemOf, SyncReport } from './sync-report.js';
import { SyncWarnings } from './warnings.js';

export interface SyncServices {
  state: State;
  layout: Layout;
  users: UserStores;
  health: Health;
  metrics: Metrics;
  log: Logger;
  /** Every root is scanned whole this often, which finds what the watcher missed. */
  scanIntervalMs: number;
  /** A larger file is not stored, and counts as a failure. */
  fileBytesMax: number;
  watch: boolean;
  ignore: string[];
}

/**
 * How long a Bot's call waits for a sync. The exception is the restore of its roots, for which it waits without a
 * limit.
 */
const SYNC_WAIT_MS_MAX = 5 * SECOND_MS;

/** A sync that the store interrupted is tried again after this long. */
const RETRY_MS = 5 * SECOND_MS;

const ROOT_WIDTH = 6;

/** Keeps all durable roots of one backend in sync, for as long as its link lasts. */
export class BackendSync {
  readonly #services: SyncServices;
  readonly #backend: Backend;
  readonly #user: UserStore;
  readonly #warnings: SyncWarnings;
  readonly #roots = new Map<string, RootSync>();
  /** The first full sync of each root. A sync that the store interrupted is removed, so that it is tried again. */
  readonly #firstSyncs = new Map<RootSync, Promise<SyncReport>>();
  readonly #prepared = new Map<string, Promise<{ report?: SyncReport; at: number }>>();
  /** The roots that were written to in the store while the Computer was paused, by mount. */
  readonly #missed = new Map<string, RootAddress>();
  readonly #retries = new Map<RootSync, NodeJS.Timeout>();
  readonly #boundAt = performance.now();
  #isWatched: boolean;
  #catchingUp?: Promise<unknown>;
  /** Makes the values of `signal()` differ from those of any other `BackendSync`. */
  readonly #nonce = randomUUID().slice(0, 8);

  constructor(services: SyncServices, backend: Backend) {
    this.#services = services;
    this.#backend = backend;
    this.#isWatched = services.watch;
    this.#user = services.users.of(backend.userId, backend.forkId);
    this.#warnings = new SyncWarnings(services.health, services.log.child({ computerId: backend.computerId }));
    backend.onEvent((event) => this.#onEvent(event));
    backend.link.onResume(() => this.#catchUp());
    const timer = setInterval(() => backend.link.isResting || this.#scanPeriodically(), services.scanIntervalMs);
    onAbort(backend.link.ended, () => {
      clearInterval(timer);
      for (const retry of this.#retries.values()) clearTimeout(retry);
      this.#warnings.close();
    });
    void this.#syncAll(
      () => this.#addresses(),
      (sync) => this.#first(sync),
    );
  }

  get faults(): Problem[] {
    return this.#warnings.faults;
  }

  /** The age of the oldest change that may not be stored yet. */
  get behindMs(): number {
    if (this.#roots.size === 0) return Math.round(performance.now() - this.#boundAt);
    return Math.max(
      ...[...this.#roots.values()].map(({ backlog }) => backlog.behindMs({ isWatched: this.#isWatched })),
    );
  }

  /**
   * Resolves once the Bot's and the User's roots have had their first sync. If the store interrupts that sync, it
   * rejects, and may be called again.
   */
  prepare(botId: string): Promise<{ report?: SyncReport; at: number }> {
    let prepared = this.#prepared.get(botId);
    if (!prepared) {
      prepared = this.#restore(botId).then((report) => ({ report, at: performance.now() }));
      prepared.catch(() => this.#prepared.delete(botId));
      this.#prepared.set(botId, prepared);
    }
    return prepared;
  }

  /**
   * Resolves to the report of a full sync of the Bot's and the User's roots that ended after `since`, and runs one if
   * needed. Undefined if the sync is still running after `SYNC_WAIT_MS_MAX`.
   */
  async syncTenant(botId: string, since: number): Promise<SyncReport | undefined> {
    const { report, at } = await this.prepare(botId);
    if (at >= since) return report;
    return within(
      SYNC_WAIT_MS_MAX,
      this.#syncAll(
        () => this.#addresses(botId),
        (sync) => this.#full(sync),
      ),
      () => undefined,
    );
  }

  /** Syncs every root of the User, or just `only`. With `mayDeclare`, `only` is created if it is new. Never throws. */
  reconcile({ only, mayDeclare }: { only?: RootAddress; mayDeclare?: boolean } = {}): Promise<SyncReport> {
    const addresses = async () => {
      await this.#user.ownerEpoch.confirm();
      if (only && mayDeclare) await this.#user.write(only, async () => {});
      return (await this.#addresses()).filter(({ key }) => key === (only?.key ?? key));
    };
    return this.#syncAll(addresses, (sync) => this.#full(sync));
  }

  /**
   * Syncs paths that have changed in the store or on the Computer. A root that is new to the Computer is restored
   * whole.
   */
  async show(address: RootAddress, paths: string[]): Promise<void> {
    if (this.#backend.link.isResting) return void this.#missed.set(address.mount, address);
    const sync = this.#syncOf(address);
    this.#afterSync(sync, await sync.hinted(paths));
  }

  /** Resolves once the Computer has what was written while it was paused. */
  get caughtUp(): Promise<unknown> | undefined {
    return this.#catchingUp;
  }

  /** A value that changes whenever the guest's watchers see a change. Undefined if a watcher is off or has failed. */
  async signal(): Promise<string | undefined> {
    const { changes } = await this.#backend.link.call('root.signal', {});
    return changes === undefined ? undefined : `${this.#backend.generation}-${this.#nonce}-${changes}`;
  }

  async #scanPeriodically(): Promise<void> {
    const isDue = (address: RootAddress) => !this.#syncOf(address).skipsScan({ isWatched: this.#isWatched });
    const addresses = async () => {
      await this.#user.ownerEpoch.confirm();
      return (await this.#addresses()).filter(isDue);
    };
    await this.#syncAll(addresses, (sync) => this.#full(sync, { routine: true }));
  }

  #catchUp(): void {
    const missed = [...this.#missed.values()];
    this.#missed.clear();
    if (missed.length > 0)
      this.#catchingUp = within(
        SYNC_WAIT_MS_MAX,
        this.#each(missed, (sync) => this.#full(sync, { routine: true })),
        () => {},
      );
  }

  async #restore(botId: string): Promise<SyncReport | undefined> {
    let isWhole = true;
    const restore = async (sync: RootSync) => {
      let report: SyncReport | undefined;
      const first = this.#first(sync);
      do report = await within(SYNC_WAIT_MS_MAX, first, () => undefined);
      while (!report && !sync.isRestored);
      if (report?.interruption && !sync.isRestored) throw report.interruption;
      isWhole &&= report !== undefined;
      return report ?? new SyncReport();
    };
    try {
      const report = await this.#each(await this.#addresses(botId), restore);
      return isWhole ? report : undefined;
    } catch (thrown) {
      const error = ComputerError.from(thrown);
      throw error.with({ message: `The Bot's files could not be restored. ${error.message}` });
    }
  }

  /** The roots of this Bot and of the User. Without `botId`, all roots. */
  async #addresses(botId?: string): Promise<RootAddress[]> {
    await this.#user.claim();
    const botIds = botId === undefined ? this.#backend.tenants.list().map((tenant) => tenant.botId) : [botId];
    const stored = this.#user.registry.addresses.filter(({ root }) => !botId || (root.botId ?? botId) === botId);
    return this.#services.layout.mounted(botIds, stored);
  }

  async #syncAll(
    addresses: () => Promise<RootAddress[]>,
    run: (sync: RootSync) => Promise<SyncReport>,
  ): Promise<SyncReport> {
    try {
      return await this.#each(await addresses(), run);
    } catch (error) {
      const report = new SyncReport();
      report.problems.push(problemOf('', error));
      return report;
    }
  }

  async #each(addresses: RootAddress[], run: (sync: RootSync) => Promise<SyncReport>): Promise<SyncReport> {
    const reports = new Map<RootAddress, SyncReport>();
    await inParallel(
      addresses,
      ROOT_WIDTH,
      async (address) => void reports.set(address, await run(this.#syncOf(address))),
    );
    return addresses.reduce(
      (total, address) => total.add(reports.get(address) ?? new SyncReport(), address),
      new SyncReport(),
    );
  }

  #first(sync: RootSync): Promise<SyncReport> {
    const first = this.#firstSyncs.get(sync) ?? this.#full(sync);
    this.#firstSyncs.set(sync, first);
    void first.then(
      ({ interruption }) => interruption && this.#firstSyncs.get(sync) === first && this.#firstSyncs.delete(sync),
    );
    return first;
  }

  async #full(sync: RootSync, options?: { routine: boolean }): Promise<SyncReport> {
    const report = await sync.full(options);
    this.#afterSync(sync, report, { whole: true });
    return report;
  }

  #afterSync(sync: RootSync, report: SyncReport, { whole = false } = {}): void {
    this.#warnings.afterSync(sync, report, { whole });
    const { link } = this.#backend;
    if (!report.interruption || isDisplaced(report.interruption) || link.ended.aborted || this.#retries.has(sync))
      return;
    const retry = () => {
      this.#retries.delete(sync);
      if (link.isResting) this.#missed.set(sync.address.mount, sync.address);
      else void this.#full(sync, { routine: true });
    };
    this.#retries.set(sync, setTimeout(retry, RETRY_MS));
  }

  #syncOf(address: RootAddress): RootSync {
    const { state, fileBytesMax, watch, ignore } = this.#services;
    const { computerId, providerId, link } = this.#backend;
    let sync = this.#roots.get(address.mount);
    if (!sync) {
      const root = liveRoot(link, address.mount, {
        readOnly: address.access !== 'read-write',
        watch,
        ignore,
        fileBytesMax,
      });
      sync = new RootSync({ state, user: this.#user, volume: { computerId, providerId }, address, root });
      this.#roots.set(address.mount, sync);
    }
    return sync;
  }

  #onEvent(event: GuestEvent): void {
    if (event.type === 'watcher-failed') {
      this.#isWatched = false;
      this.#warnings.watcherFailed(event.problem);
    }
    const sync = event.type === 'files-changed' && this.#roots.get(event.mount);
    if (!sync) return;
    sync.backlog.note(event);
    if (event.paths.length === 0) return;
    const stopTimer = this.#services.metrics.syncLag.startTimer();
    void this.show(sync.address, event.paths).then(() => stopTimer());
  }
}
