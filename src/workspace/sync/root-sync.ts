import { Serial } from '../../base/async.js';
import { codeOf } from '../../protocol/errors.js';
import type { State } from '../../state/state.js';
import { isDisplaced } from '../../stores/ownership.js';
import { HINTS_MAX } from '../../wire/calls.js';
import type { RootAddress } from '../layout.js';
import type { Journal } from '../stored/journal.js';
import type { UserStore } from '../stored/user-store.js';
import type { LiveRoot } from './live-root.js';
import { Agreement } from './sync-base.js';
import { syncPass } from './sync-pass.js';
import { problemOf, Tally } from './sync-report.js';

/** A full sync makes this many passes over files that keep changing before it reports them. */
const PASSES_MAX = 3;

export interface RootSyncOptions {
  state: State;
  user: UserStore;
  volume: { computerId: string; providerId: string };
  address: RootAddress;
  root: LiveRoot;
}

/** Runs the passes of one root on one backend, one at a time. It never throws: failures are in the tally. */
export class RootSync {
  readonly address: RootAddress;
  readonly #options: RootSyncOptions;
  readonly #passes = new Serial();
  readonly #hints = new Set<string>();
  #agreed?: Agreement;
  #mustRefresh = false;
  #nextFull?: Promise<Tally>;
  #nextHinted?: Promise<Tally>;

  constructor(options: RootSyncOptions) {
    this.#options = options;
    this.address = options.address;
  }

  /** Whether the directory has been seen to hold what the store did. */
  get isRestored(): boolean {
    return this.#agreed?.restored === true;
  }

  /**
   * Scans everything, beginning no earlier than this call. The owner makes every write to the store itself, so a
   * `routine` sync spares the request that would ask the store for news.
   */
  full({ routine = false } = {}): Promise<Tally> {
    this.#mustRefresh ||= !routine;
    this.#nextFull ??= this.#passes.run(() => {
      const refresh = this.#mustRefresh;
      this.#mustRefresh = false;
      this.#nextFull = undefined;
      return this.#sync([''], { passes: PASSES_MAX, refresh });
    });
    return this.#nextFull;
  }

  /** Scans these paths and what is below them. Hints that come during a pass share the next one. */
  hinted(paths: string[]): Promise<Tally> {
    for (const path of paths) this.#hints.add(this.#hints.size < HINTS_MAX - 1 ? path : '');
    this.#nextHinted ??= this.#passes.run(() => {
      const scopes = [...this.#hints];
      this.#hints.clear();
      this.#nextHinted = undefined;
      // A file that changes during this pass raises another hint.
      return this.#sync(scopes, { passes: 1, refresh: false });
    });
    return this.#nextHinted;
  }

  async #sync(scopes: string[], { passes, refresh }: { passes: number; refresh: boolean }): Promise<Tally> {
    const { user, address, root } = this.#options;
    const tally = new Tally();
    for (let pass = 0; pass < passes; pass++) {
      tally.problems = [];
      tally.interruption = undefined;
      try {
        await user.claim();
        const journal = user.journal(address.key);
        if (refresh || journal.isDoubtful) await journal.refresh();
        this.#agreed = await this.#agreement(journal);
        const writable = address.access === 'read-write';
        await syncPass({ root, user, address, journal, agreement: this.#agreed, writable }, scopes, tally);
      } catch (error) {
        if (codeOf(error) === 'provider-unavailable' || isDisplaced(error)) tally.interruption = error;
        tally.problems.push(problemOf('', error));
      }
      if (tally.interruption || tally.of('busy').length === 0) break;
    }
    return tally;
  }

  async #agreement(journal: Journal): Promise<Agreement> {
    const { state, volume, address, root } = this.#options;
    const place = { ...volume, rootKey: address.key };
    const known = Agreement.find(state, journal, place, await root.open());
    if (known) return known;
    const agreement = Agreement.begin(state, journal, place);
    await root.mark(agreement.marker);
    return agreement;
  }
}
