import { onAbort, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { Computer } from '../computers/computer.js';
import type { Hooks } from '../computers/context.js';
import type { Lifecycle } from '../computers/lifecycle/lifecycle.js';
import type { Backend } from '../computers/link/backend.js';
import { ComputerError, messageOf } from '../protocol/errors.js';
import { RESTORE_SYNC_MS_MAX, SYNC_DETAIL_CHARACTERS_MAX } from '../protocol/limits.js';
import type { ComputerOverview } from '../protocol/methods/computer.js';
import { type Check, checked } from '../protocol/methods/doctor.js';
import type { SyncSummary } from '../protocol/methods/sync.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { Reads } from './files/reads.js';
import { restore } from './files/restores.js';
import { type Caller, writingProblem } from './files/target.js';
import { Writes } from './files/writes.js';
import type { RootAddress } from './layout.js';
import type { UserStore } from './stored/user-store.js';
import { BackendSync, type SyncServices } from './sync/backend-sync.js';
import { SyncBase } from './sync/sync-base.js';
import { describeProblems, problemOf, SyncReport } from './sync/sync-report.js';
import { type Unsynced, unsyncedAfter } from './unsynced.js';

/**
 * Before it returns, a write waits up to this long to reach a running Computer, so that the next command sees the file.
 */
const SHOW_MS_MAX = 2 * SECOND_MS;

/** The durable files: served from the store, and kept in sync with each running Computer. */
export class Workspace {
  readonly reads: Reads;
  readonly writes: Writes;
  readonly #services: SyncServices;
  /** Each backend's sync, from its binding until its link ends. */
  readonly #syncs = new Map<Backend, BackendSync>();
  readonly #unsynced = new WeakMap<Backend, Unsynced | undefined>();
  readonly #running = new Map<UserStore, BackendSync>();

  constructor(services: SyncServices) {
    this.#services = services;
    this.reads = new Reads(services.layout, services.users);
    this.writes = new Writes({ ...services, show: (user, address, paths) => this.#show(user, address, paths) });
  }

  readonly hooks: Pick<Hooks, 'bound' | 'prepare' | 'sync' | 'destroyed'> = {
    bound: (backend) => this.#attach(backend),
    prepare: async (backend, { botId }) => {
      const sync = await this.#syncOf(backend);
      await Promise.all([sync.prepare(botId), sync.caughtUp]);
    },
    sync: async (backend, { last }) => {
      const sync = this.#syncs.get(backend);
      if (!sync) return (await backend.link.whyEnded()).message;
      const report = await sync.reconcile();
      this.#unsynced.set(backend, unsyncedAfter(report, this.#unsynced.get(backend)));
      return describeProblems(last ? report.failures : report.faults) || undefined;
    },
    destroyed: async ({ id, userId, forkId }, { purge }) => {
      SyncBase.forgetComputer(this.#services.state, id);
      if (purge) await this.#services.users.purge(userId, forkId);
    },
  };

  async syncTenant(backend: Backend, botId: string, since: number): Promise<SyncSummary> {
    const report = await (await this.#syncOf(backend)).syncTenant(botId, since);
    return (
      report?.summary() ?? { ...new SyncReport().summary(), status: 'skipped', detail: 'A sync is still going on.' }
    );
  }

  /** Syncs a Computer if it is running. */
  async reconcile(
    lifecycle: Lifecycle,
    { root, botId, reason }: Parsed<'sync.reconcile'>,
    principal: Caller['principal'],
  ): Promise<Result<'sync.reconcile'>> {
    const only = root && this.#services.layout.addressOf(root, botId);
    const nothing = new SyncReport();
    try {
      const backend = await lifecycle.running();
      if (!backend) return { ...nothing.summary(), ...asleep(lifecycle) };
      const sync = await this.#syncOf(backend);
      // The signal is read before the scan, so that any change which the scan misses makes the next signal differ.
      const signal = await sync.signal();
      const mayDeclare = only && !writingProblem(only, principal);
      const summary = (await sync.reconcile({ only, mayDeclare })).summary();
      this.#services.log.debug({ computerId: backend.computerId, reason, status: summary.status }, 'reconciled');
      return { ...summary, signal };
    } catch (error) {
      nothing.problems.push(problemOf('', error));
      return nothing.summary();
    }
  }

  restore(
    lifecycle: Lifecycle,
    params: Parsed<'workspace.restore'>,
    caller: Caller,
  ): Promise<Result<'workspace.restore'>> {
    return restore(this.#services, params, caller, {
      store: (address) => this.#syncRoot(lifecycle, address),
      update: async (address) => {
        const report = await this.#syncRoot(lifecycle, address);
        if (report) return report.summary();
        const skipped = { ...new SyncReport().summary(), ...asleep(lifecycle) };
        if (['unstored', 'failing'].includes(this.syncStateOf({ lifecycle }).status))
          skipped.detail += ' Its volumes may have changes that are not stored.';
        // A Computer that is paused or starting has a sync, which must hear of the change.
        await this.#show(this.#services.users.of(params.userId, params.forkId), address, ['']);
        return skipped;
      },
    });
  }

  async signal(lifecycle: Lifecycle): Promise<Result<'sync.signal'>> {
    try {
      const backend = await lifecycle.running();
      if (!backend) return asleep(lifecycle);
      const signal = await (await this.#syncOf(backend)).signal();
      if (signal) return { status: 'ok', detail: '', signal };
      return { status: 'unavailable', detail: "The Computer's file watcher is off, or has failed." };
    } catch (error) {
      return { status: 'unavailable', detail: messageOf(error).slice(0, SYNC_DETAIL_CHARACTERS_MAX).toWellFormed() };
    }
  }

  /** As of the last call of the hook `sync`. */
  unsyncedOf(backend: Backend): Unsynced | undefined {
    return this.#unsynced.get(backend);
  }

  /** The durable roots that the Computer has. */
  async rootsOf({ record: { userId, forkId }, tenants }: Computer): Promise<RootAddress[]> {
    const user = this.#services.users.of(userId, forkId);
    await user.claim();
    const botIds = tenants.list().map(({ botId }) => botId);
    return this.#services.layout.mounted(botIds, user.registry.addresses);
  }

  /** The Computer's sync state as last known. Neither the Computer nor the store is asked. */
  syncStateOf({
    lifecycle,
    record,
  }: Pick<Computer, 'lifecycle'> & Partial<Pick<Computer, 'record'>>): ComputerOverview['sync'] {
    if (lifecycle.isStopped && lifecycle.isSynced) return { status: 'stored', behindMs: 0 };
    if (lifecycle.isStopped) {
      const cause = record?.unstored ?? 'it stopped without a last sync';
      return { status: 'unstored', detail: `Some files may be only on its volumes, until it runs again: ${cause}` };
    }
    const { faults = [], behindMs } = (lifecycle.linked && this.#syncs.get(lifecycle.linked)) ?? {};
    const detail = describeProblems(faults);
    return detail ? { status: 'failing', detail, behindMs } : { status: 'live', behindMs };
  }

  /** For the doctor. It syncs nothing. */
  async checks(computer: Computer): Promise<Check[]> {
    const { userId, forkId } = computer.record;
    const { detail } = this.syncStateOf(computer);
    const listed = await this.reads.roots({ userId, forkId });
    if (listed.status !== 'ok') return ['sync', 'conflicts'].map((name) => checked(name, false, listed.detail));
    const roots = listed.roots.filter(({ conflicts }) => conflicts > 0);
    const open = roots.map(({ root, conflicts }) => `${conflicts} in ${Object.values(root).join(' ')}`).join(', ');
    return [
      checked('sync', !detail, detail ?? 'No failure is known.'),
      checked(
        'conflicts',
        roots.length === 0,
        open ? `Open: ${open}. \`workspace.conflicts\` lists them.` : 'None is open.',
      ),
    ];
  }

  async #show(user: UserStore, address: RootAddress, paths: string[]): Promise<void> {
    const sync = this.#running.get(user);
    if (sync) await within(SHOW_MS_MAX, sync.show(address, paths), () => {});
  }

  /** Syncs one root whole. Undefined if the Computer is not running. Never throws. */
  async #syncRoot(lifecycle: Lifecycle, only: RootAddress): Promise<SyncReport | undefined> {
    const syncing = lifecycle
      .running()
      .then(async (backend) => backend && (await this.#syncOf(backend)).reconcile({ only }));
    try {
      return await within(RESTORE_SYNC_MS_MAX, syncing, () => {
        throw new ComputerError('conflict', 'A sync is still going on.');
      });
    } catch (error) {
      const report = new SyncReport();
      report.problems.push(problemOf('', error));
      return report;
    }
  }

  /** Once the link has ended, this fails as a call to the guest would. */
  async #syncOf(backend: Backend): Promise<BackendSync> {
    return this.#syncs.get(backend) ?? Promise.reject(await backend.link.whyEnded());
  }

  #attach(backend: Backend): void {
    // The guest does this before it reads the next call. If it fails, the sync reports the root that it cannot open.
    backend.link.call('home.makeWay', { mounts: this.#services.layout.homeFolders }).catch(() => {});
    const sync = new BackendSync(this.#services, backend);
    this.#syncs.set(backend, sync);
    const user = this.#services.users.of(backend.userId, backend.forkId);
    this.#running.set(user, sync);
    onAbort(backend.link.ended, () => {
      this.#syncs.delete(backend);
      if (this.#running.get(user) === sync) this.#running.delete(user);
    });
  }
}

function asleep({ state }: Lifecycle) {
  return { status: 'skipped' as const, detail: `The Computer is ${state}.` };
}
