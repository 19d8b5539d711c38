import type { Logger } from 'pino';
import type { Health } from '../../health/health.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import type { RootSync } from './root-sync.js';
import { describeProblems, type Problem, type SyncReport } from './sync-report.js';

const SYNC_FAILING: Warning = {
  name: 'sync-failing',
  message: "Some of a Computer's durable files could not be synced.",
  hint: 'The log names the Computer, and `sync.reconcile` the files.',
  blocking: false,
};

const WATCHER_FAILED: Warning = {
  name: 'watcher-failed',
  message: "A Computer's file watcher has failed, so its files are stored only by the periodic scan.",
  hint: 'Raise fs.inotify.max_user_watches and fs.inotify.max_user_instances on its host, and rebind it.',
  blocking: false,
};

/**
 * Reports one backend's sync problems to health and to the log. A problem is logged when it begins, not at every pass.
 */
export class SyncWarnings {
  readonly #health: Health;
  readonly #log: Logger;
  readonly #raised = new Set<object>();
  readonly #faults = new Map<object, Problem[]>();
  readonly #watcher = {};
  #closed = false;

  constructor(health: Health, log: Logger) {
    this.#health = health;
    this.#log = log;
  }

  /** What was wrong at the latest syncs. */
  get faults(): Problem[] {
    return [...this.#faults.values()].flat();
  }

  /** A partial sync can raise the warning, but only a `whole` sync can clear it. */
  afterSync(sync: RootSync, { faults }: SyncReport, { whole }: { whole: boolean }): void {
    const { mount } = sync.address;
    if (whole || faults.length > 0)
      this.#faults.set(
        sync,
        faults.map((fault) => ({ ...fault, mount })),
      );
    if (faults.length > 0) this.#raise(sync, SYNC_FAILING, { mount, detail: describeProblems(faults) });
    else if (whole) this.#clear(sync);
  }

  watcherFailed(problem: string): void {
    this.#raise(this.#watcher, WATCHER_FAILED, { problem });
  }

  close(): void {
    this.#closed = true;
    for (const source of this.#raised) this.#clear(source);
  }

  #raise(source: object, warning: Warning, facts: object): void {
    if (this.#closed || this.#raised.has(source)) return;
    this.#raised.add(source);
    this.#health.set(source, warning);
    this.#log.warn(facts, warning.name.replace('-', ' '));
  }

  #clear(source: object): void {
    this.#raised.delete(source);
    this.#health.set(source, undefined);
  }
}
