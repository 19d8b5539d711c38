import { Mutex, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { Control } from '../wire/control.js';
import type { Desktop } from './desktop/desktop.js';
import type { Desktops } from './desktop/desktops.js';
import type { Gate } from './gate.js';
import type { BackgroundProcesses } from './processes/background.js';
import type { Suspensions } from './processes/suspensions.js';
import { startedBy } from './processes/tree.js';

/** The key that stands for every Bot. No real key is empty. */
const EVERYONE = '';

/**
 * A handover waits no longer than this for a stuck X server. Only the work on that server's desktop goes on waiting.
 */
const HOLD_MS_MAX = 3 * SECOND_MS;

/** Applies a change of control to the Computer: aborts stale work, holds or frees desktops, and suspends processes. */
export class Handover {
  readonly #gate: Gate;
  readonly #desktops: Desktops;
  readonly #processes: BackgroundProcesses;
  readonly #steps = new Mutex();
  readonly #suspensions: Suspensions;
  /** The epoch under which each key's processes were stopped. What a lease's holder starts later is left running. */
  readonly #stopped = new Map<string, number>();
  #held: Control['held'] = [];

  constructor(gate: Gate, desktops: Desktops, processes: BackgroundProcesses, suspensions: Suspensions) {
    this.#suspensions = suspensions;
    this.#gate = gate;
    this.#desktops = desktops;
    this.#processes = processes;
  }

  async apply(control: Control): Promise<void> {
    const before = this.#desktops.list().map((desktop) => ({ desktop, epoch: this.#gate.epochOf(desktop.key) }));
    const ended = this.#gate.set(control);
    this.#held = control.held;
    const changed = before.filter(({ desktop, epoch }) => epoch !== this.#gate.epochOf(desktop.key));
    const allRead = Promise.all([ended, ...changed.map(({ desktop }) => desktop.inputRunner.letGo())]);
    // Suspension comes last, since a stopped application could not read its keys.
    await this.#steps.run(async () => {
      await allRead;
      const followed = Promise.allSettled(this.#desktops.list().map((desktop) => this.follow(desktop)));
      await within(HOLD_MS_MAX, followed, () => {});
      this.#suspend(control.suspended === 'all' ? [EVERYONE] : control.suspended);
      this.#gate.open(control);
    });
  }

  /** Gives the desktop to the human who holds it, or back to its Bot. */
  follow({ key, hold }: Desktop): Promise<void> {
    return hold.set(this.#held === 'all' || this.#held.includes(key));
  }

  #suspend(keys: string[]): void {
    for (const key of keys) {
      const epoch = this.#gate.epochOf(key);
      // Under a new epoch, the processes that the previous holder started are stopped too.
      if (this.#stopped.get(key) === epoch) continue;
      this.#stopped.set(key, epoch);
      this.#suspensions.hold(
        key,
        startedBy(key || undefined, () => this.#processes.sessions(key || undefined)),
      );
    }
    for (const key of this.#stopped.keys()) {
      if (keys.includes(key)) continue;
      this.#stopped.delete(key);
      this.#suspensions.release(key);
    }
  }
}
