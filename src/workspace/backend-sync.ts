import type { Logger } from 'pino';
import type { Backend } from '../computers/backend.js';
import type { Health } from '../health/health.js';
import { onAbort, within } from '../protocol/async.js';
import { ComputerError, messageOf } from '../protocol/errors.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { Warning } from '../protocol/methods/daemon.js';
import type { State } from '../state/state.js';
import type { GuestEvent } from '../wire/calls.js';
import { type RootAddress, tenantRoot } from './layout.js';
import { liveRoot } from './live-root.js';
import { RootSync } from './root-sync.js';
import type { StoredRoots } from './stored-roots.js';
import { describeProblems, Tally } from './tally.js';

export interface SyncServices {
  state: State;
  stored: StoredRoots;
  health: Health;
  log: Logger;
  /** Every root is scanned whole this often, which finds what the watcher missed. */
  scanIntervalMs: number;
  /** A larger file is not stored, and counts as a failure. */
  fileBytesMax: number;
}

/** A Bot waits as long as it takes for its own files to be restored, and this long for any other syncing. */
const COURTESY_MS = 5 * SECOND_MS;

const SYNC_FAILING: Warning = {
  name: 'sync-failing',
  message: "Some of a Computer's durable files could not be synced.",
  hint: 'The log names the Computer, and `sync.reconcile` the files.',
  blocking: false,
};

const WATCHER_FAILED: Warning = {
  name: 'watcher-failed',
  message: "A Computer's file watcher has failed, so its files are stored only by the periodic scan.",
  hint: 'Raise fs.inotify.max_user_watches and fs.inotify.max_user_instances on its host.',
  blocking: false,
};

/** Keeps all durable roots of one backend in sync, for as long as its link lasts. */
export class BackendSync {
  readonly #services: SyncServices;
  readonly #backend: Backend;
  readonly #roots = new Map<string, RootSync>();
  readonly #prepared = new Map<string, Promise<unknown>>();
  readonly #first: Promise<Tally>;
  /** The sources of this backend's warnings. */
  readonly #watcher = {};
  readonly #failing = new Set<RootSync>();

  constructor(services: SyncServices, backend: Backend) {
    this.#services = services;
    this.#backend = backend;
    backend.onEvent((event) => this.#onEvent(event));
    const timer = setInterval(() => this.reconcile(), services.scanIntervalMs);
    onAbort(backend.link.ended, () => {
      clearInterval(timer);
      for (const source of [this.#watcher, ...this.#failing]) services.health.set(source, undefined);
    });
    this.#first = this.reconcile();
  }

  /** Resolves once the tenant's root has had its first sync. Rejects, and may be tried again, if the store cut that short. */
  prepare(botId: string): Promise<unknown> {
    let prepared = this.#prepared.get(botId);
    if (!prepared) {
      prepared = Promise.all([this.#restore(tenantRoot(botId)), within(COURTESY_MS, this.#first, () => {})]);
      prepared.catch(() => this.#prepared.delete(botId));
      this.#prepared.set(botId, prepared);
    }
    return prepared;
  }

  /** A full sync of one root. Undefined if it is still going on after a while. */
  syncBriefly(address: RootAddress): Promise<Tally | undefined> {
    return within(COURTESY_MS, this.#syncRoot(address), () => undefined);
  }

  async #restore(address: RootAddress): Promise<void> {
    const sync = this.#syncOf(address);
    const pass = this.#syncRoot(address);
    let tally: Tally | undefined;
    do tally = await within(COURTESY_MS, pass, () => undefined);
    while (!tally && !sync.isRestored);
    if (!tally?.storeFailed || sync.isRestored) return;
    throw new ComputerError(
      'provider-unavailable',
      `The Bot's files could not be restored. ${describeProblems(tally.of('failed'))}`,
    );
  }

  /** Syncs every root of the User. Never throws. */
  async reconcile(): Promise<Tally> {
    const { userId, tenants } = this.#backend;
    const total = new Tally();
    const addresses: RootAddress[] = [];
    try {
      addresses.push(...tenants.list().map(({ botId }) => tenantRoot(botId)));
      addresses.push(...(await this.#services.stored.list(userId)));
    } catch (error) {
      total.problems.push({ path: '', problem: messageOf(error), kind: 'failed' });
    }
    for (const address of new Map(addresses.map((one) => [one.mount, one])).values()) {
      total.add(await this.#syncRoot(address), address.mount);
    }
    return total;
  }

  #syncOf(address: RootAddress): RootSync {
    const { state, stored, fileBytesMax } = this.#services;
    const { userId, computerId, providerId, link } = this.#backend;
    const owner = { userId, computerId, providerId };
    const sync =
      this.#roots.get(address.mount) ??
      new RootSync({ state, stored, owner, address, root: liveRoot(link, address.mount, fileBytesMax) });
    this.#roots.set(address.mount, sync);
    return sync;
  }

  async #syncRoot(address: RootAddress): Promise<Tally> {
    const sync = this.#syncOf(address);
    const tally = await sync.full();
    if (!this.#warn(sync, address.mount, tally)) {
      this.#failing.delete(sync);
      this.#services.health.set(sync, undefined);
    }
    return tally;
  }

  /** Returns whether anything failed. A root is logged when it begins to fail, not at every pass. */
  #warn(sync: RootSync, mount: string, tally: Tally): boolean {
    const failed = tally.of('failed');
    if (failed.length === 0 || this.#backend.link.ended.aborted) return false;
    if (this.#failing.has(sync)) return true;
    this.#failing.add(sync);
    this.#services.health.set(sync, SYNC_FAILING);
    this.#services.log.warn(
      { computerId: this.#backend.computerId, mount, detail: describeProblems(failed) },
      'sync failed',
    );
    return true;
  }

  #onEvent(event: GuestEvent): void {
    if (event.type === 'watcher-failed') {
      this.#services.health.set(this.#watcher, WATCHER_FAILED);
      this.#services.log.warn({ computerId: this.#backend.computerId, problem: event.problem }, 'file watcher failed');
    } else if (event.type === 'files-changed') {
      const sync = this.#roots.get(event.mount);
      void sync?.hinted(event.paths).then((tally) => this.#warn(sync, event.mount, tally));
    }
  }
}
