import { Serial } from '../protocol/async.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { State } from '../state/state.js';
import { HINTS_MAX } from '../wire/calls.js';
import { Agreement } from './agreement.js';
import type { Journal } from './journal.js';
import type { RootAddress } from './layout.js';
import type { LiveRoot } from './live-root.js';
import type { StoredRoots } from './stored-roots.js';
import { syncPass } from './sync-pass.js';
import { Tally } from './tally.js';

/** A full sync makes this many passes over files that keep changing before it reports them. */
const PASSES_MAX = 3;

export interface RootSyncOptions {
  state: State;
  stored: StoredRoots;
  owner: { userId: string; computerId: string; providerId: string };
  address: RootAddress;
  root: LiveRoot;
}

/** Runs the passes of one root on one backend, one at a time. It never throws: failures are in the tally. */
export class RootSync {
  readonly #options: RootSyncOptions;
  readonly #passes = new Serial();
  readonly #hints = new Set<string>();
  #agreed?: Agreement;
  #nextFull?: Promise<Tally>;
  #nextHinted?: Promise<Tally>;

  constructor(options: RootSyncOptions) {
    this.#options = options;
  }

  /** Whether the directory has been seen to hold what the store did. */
  get isRestored(): boolean {
    return this.#agreed?.restored === true;
  }

  /** Scans everything, beginning no earlier than this call. */
  full(): Promise<Tally> {
    this.#nextFull ??= this.#passes.run(() => {
      this.#nextFull = undefined;
      return this.#sync([''], PASSES_MAX);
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
      return this.#sync(scopes, 1);
    });
    return this.#nextHinted;
  }

  async #sync(scopes: string[], passes: number): Promise<Tally> {
    const { stored, owner, address, root } = this.#options;
    const tally = new Tally();
    for (let pass = 0; pass < passes; pass++) {
      tally.problems = [];
      tally.storeFailed = false;
      try {
        const journal = stored.journal(owner.userId, address);
        await journal.refresh();
        this.#agreed = await this.#agreement(journal);
        const sides = { root, journal, blobs: stored.blobs(owner.userId), agreement: this.#agreed };
        await syncPass({ ...sides, writable: address.writable }, scopes, tally);
      } catch (error) {
        tally.storeFailed = codeOf(error) === 'provider-unavailable';
        tally.problems.push({
          path: '',
          problem: messageOf(error),
          kind: codeOf(error) === 'conflict' ? 'busy' : 'failed',
        });
      }
      if (tally.of('busy').length === 0) break;
    }
    return tally;
  }

  async #agreement(journal: Journal): Promise<Agreement> {
    const { state, stored, owner, address, root } = this.#options;
    const place = { ...owner, rootKey: address.key };
    const known = Agreement.find(state, journal, place, await root.open());
    if (known) return known;
    await stored.register(owner.userId, address);
    const agreement = Agreement.begin(state, journal, place);
    await root.mark(agreement.marker);
    return agreement;
  }
}
