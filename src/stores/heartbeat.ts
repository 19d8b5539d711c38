import * as z from 'zod';
import { delay, Mutex } from '../base/async.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';

export const HEARTBEATS_FOLDER = 'daemons';

/** How many heartbeats are written within `silenceMs`, the time after which a silent daemon counts as gone. */
const BEATS_PER_SILENCE = 4;

const heartbeat = z.object({ address: z.string(), aliveUntil: z.iso.datetime() });

const keyOf = (instanceId: string) => `${HEARTBEATS_FOLDER}/${instanceId}.json`;

/**
 * Tells the other daemons on a store that this daemon is alive, and at which address. It starts with the daemon's first
 * claim.
 */
export class Heartbeat {
  /** Set once the daemon is listening. */
  address = '';
  readonly #store: ObjectStore;
  readonly #key: string;
  readonly #silenceMs: number;
  readonly #mutex = new Mutex();
  readonly #stopped = new AbortController();
  #beatAt = -Infinity;
  #beating?: Promise<unknown>;

  constructor(store: ObjectStore, instanceId: string, silenceMs: number) {
    this.#store = store;
    this.#key = keyOf(instanceId);
    this.#silenceMs = silenceMs;
  }

  /** Undefined if that daemon has stopped, or has been silent for too long. */
  async addressOf(instanceId: string): Promise<string | undefined> {
    const found = await readJson(this.#store, keyOf(instanceId), heartbeat);
    return found && Date.parse(found.aliveUntil) > Date.now() ? found.address : undefined;
  }

  /** Resolves once the store has a recent beat. More follow until `stop`. */
  ensure(): Promise<void> {
    this.#beating ??= this.#keepBeating().catch(() => {});
    return this.#mutex.run(async () => {
      const now = performance.now();
      if (this.#stopped.signal.aborted || now - this.#beatAt < this.#silenceMs / BEATS_PER_SILENCE) return;
      const aliveUntil = new Date(Date.now() + this.#silenceMs).toISOString();
      await this.#store.put(this.#key, toJson({ address: this.address, aliveUntil }));
      this.#beatAt = now;
    });
  }

  /** Deletes the heartbeat, so that another daemon may claim this daemon's Users at once. */
  async stop(): Promise<void> {
    this.#stopped.abort();
    if (this.#beating) await this.#mutex.run(() => this.#store.delete(this.#key));
  }

  async #keepBeating(): Promise<never> {
    for (;;) {
      await delay(this.#silenceMs / BEATS_PER_SILENCE / 4, this.#stopped.signal);
      // The error can be ignored, since health reports an unreachable store.
      await this.ensure().catch(() => {});
    }
  }
}
