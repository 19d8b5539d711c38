import { Serial } from '../protocol/async.js';
import type { Control } from '../wire/control.js';
import type { Desktops } from './desktop/desktops.js';
import type { Gate } from './gate.js';
import type { BackgroundProcesses } from './processes/background.js';
import { signalAll, startedBy } from './processes/tree.js';

/** Stands for every Bot. No key is empty. */
const EVERYONE = '';

/** A process may fork between being listed and being stopped, so the listing is repeated, up to this often. */
const STOP_ROUNDS_MAX = 20;

/** What happens on the Computer when control changes hands. */
export class Handover {
  readonly #gate: Gate;
  readonly #desktops: Desktops;
  readonly #processes: BackgroundProcesses;
  readonly #steps = new Serial();
  /** The processes that were stopped for each key. What a lease's holder starts later is left running. */
  readonly #stopped = new Map<string, { epoch: number; pids: Set<number> }>();

  constructor(gate: Gate, desktops: Desktops, processes: BackgroundProcesses) {
    this.#gate = gate;
    this.#desktops = desktops;
    this.#processes = processes;
  }

  async apply(control: Control): Promise<void> {
    const before = this.#desktops.list().map((desktop) => ({ desktop, epoch: this.#gate.epochOf(desktop.key) }));
    const ended = this.#gate.set(control);
    const changed = before.filter(({ desktop, epoch }) => epoch !== this.#gate.epochOf(desktop.key));
    const drained = Promise.all([ended, ...changed.map(({ desktop }) => desktop.hands.letGo())]);
    // Suspension comes last, since a stopped application could not read its keys.
    await this.#steps.run(async () => {
      await drained;
      this.#suspend(control.suspended === 'all' ? [EVERYONE] : control.suspended);
    });
  }

  #suspend(keys: string[]): void {
    for (const key of keys) {
      const [known, epoch] = [this.#stopped.get(key), this.#gate.epochOf(key)];
      // Under a new epoch, what the last holder started is stopped too.
      if (known?.epoch !== epoch)
        this.#stopped.set(key, { epoch, pids: new Set([...(known?.pids ?? []), ...this.#stop(key || undefined)]) });
    }
    for (const [key, { pids }] of this.#stopped) {
      if (keys.includes(key)) continue;
      this.#stopped.delete(key);
      const stillStopped = [...this.#stopped.values()];
      signalAll(
        [...pids].filter((pid) => !stillStopped.some((others) => others.pids.has(pid))),
        'SIGCONT',
      );
    }
  }

  #stop(key: string | undefined): Set<number> {
    const list = startedBy(key, () => this.#processes.sessions(key));
    const stopped = new Set<number>();
    for (let round = 0; round < STOP_ROUNDS_MAX; round++) {
      const fresh = list().filter((pid) => !stopped.has(pid));
      if (fresh.length === 0) break;
      signalAll(fresh, 'SIGSTOP');
      for (const pid of fresh) stopped.add(pid);
    }
    return stopped;
  }
}
