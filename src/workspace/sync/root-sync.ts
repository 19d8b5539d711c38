import { Mutex } from '../../base/async.js';
import { codeOf } from '../../protocol/errors.js';
import type { State } from '../../state/state.js';
import { isDisplaced } from '../../stores/ownership.js';
import { HINTS_MAX } from '../../wire/calls.js';
import type { RootAddress } from '../layout.js';
import type { RootJournal } from '../stored/journal.js';
import type { UserStore } from '../stored/user-store.js';
import { Backlog } from './backlog.js';
import type { LiveRoot } from './live-root.js';
import { syncScopes } from './slices.js';
import { SyncBase } from './sync-base.js';
import { problemOf, SyncReport } from './sync-report.js';

/** A sync makes up to this many passes over files that keep changing before it reports them. */
const PASSES_MAX = 3;

/** While nothing changes, a root is scanned at the pace of this many entries per interval, so idling costs the same at any size. */
const IDLE_ENTRIES_PER_SCAN = 10_000;

export interface RootSyncOptions {
  state: State;
  user: UserStore;
  volume: { computerId: string; providerId: string };
  address: RootAddress;
  root: LiveRoot;
  slicing?: { entriesMax: number; unslicedMax: number };
}

/** Runs the passes of one root on one backend, one at a time. It never throws: failures go in the sync report. */
export class RootSync {
  readonly address: RootAddress;
  readonly backlog = new Backlog();
  readonly #options: RootSyncOptions;
  readonly #passes = new Mutex();
  readonly #hints = new Set<string>();
  #syncBase?: SyncBase;
  #mustRefresh = false;
  #scansToSkip = 0;
  #nextFull?: Promise<SyncReport>;
  #nextHinted?: Promise<SyncReport>;

  constructor(options: RootSyncOptions) {
    this.#options = options;
    this.address = options.address;
  }

  /** Whether the directory has been fully restored from the store. */
  get isRestored(): boolean {
    return this.#syncBase?.restored === true;
  }

  /** To be asked once for each periodic scan. */
  skipsScan({ isWatched }: { isWatched: boolean }): boolean {
    return this.#scansToSkip-- > 0 && this.backlog.behindMs({ isWatched }) === 0;
  }

  /**
   * Syncs the whole root, with a scan that starts no earlier than this call. Only the User's owner writes to the store,
   * so a `routine` sync saves a request by not rereading the journal.
   */
  full({ routine = false } = {}): Promise<SyncReport> {
    this.#mustRefresh ||= !routine;
    this.#nextFull ??= this.#passes.run(() => {
      const refresh = this.#mustRefresh;
      this.#mustRefresh = false;
      this.#nextFull = undefined;
      const { entries } = this.#options.user.journal(this.address.key).catalogue;
      this.#scansToSkip = Math.floor(entries / IDLE_ENTRIES_PER_SCAN) - 1;
      return this.backlog.during(() => this.#sync([''], { refresh }));
    });
    return this.#nextFull;
  }

  /** Scans these paths and what is below them. Hints that come during a pass share the next one. */
  hinted(paths: string[]): Promise<SyncReport> {
    for (const path of paths) this.#hints.add(this.#hints.size < HINTS_MAX - 1 ? path : '');
    this.#nextHinted ??= this.#passes.run(() => {
      const scopes = [...this.#hints];
      this.#hints.clear();
      this.#nextHinted = undefined;
      this.#scansToSkip = 0;
      return this.backlog.during(() => this.#sync(scopes, { refresh: false }));
    });
    return this.#nextHinted;
  }

  async #sync(scopes: string[], { refresh }: { refresh: boolean }): Promise<SyncReport> {
    const { user, address, root } = this.#options;
    const report = new SyncReport();
    const restless = new Set<string>();
    for (let pass = 0; pass < PASSES_MAX; pass++) {
      report.problems = [];
      report.interruption = undefined;
      try {
        await user.claim();
        const journal = user.journal(address.key);
        if (refresh || journal.isDoubtful) await journal.refresh();
        this.#syncBase = await this.#openSyncBase(journal);
        const writable = address.access === 'read-write';
        const sides = { root, user, address, journal, syncBase: this.#syncBase, writable, restless };
        await syncScopes(sides, scopes, report, this.#options.slicing);
      } catch (error) {
        if (codeOf(error) === 'provider-unavailable' || isDisplaced(error)) report.interruption = error;
        report.problems.push(problemOf('', error));
      }
      // Another pass reads from copies what has changed under this one. For anything else it would do no better.
      const busy = report.of('busy').filter(({ path }) => !restless.has(path));
      if (report.interruption || busy.length === 0) break;
      for (const { path } of busy) restless.add(path);
    }
    return report;
  }

  async #openSyncBase(journal: RootJournal): Promise<SyncBase> {
    const { state, volume, address, root } = this.#options;
    const place = { ...volume, rootKey: address.key };
    const known = SyncBase.find(state, journal, place, await root.open());
    if (known) return known;
    const syncBase = SyncBase.begin(state, journal, place);
    await root.mark(syncBase.marker);
    return syncBase;
  }
}
