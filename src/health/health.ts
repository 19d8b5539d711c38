import { SECOND_MS } from '../protocol/limits.js';
import type { Warning } from '../protocol/methods/daemon.js';

/** `/readyz` takes no token, so however often it is asked, the probes run only this often. */
const PROBE_REUSE_MS = SECOND_MS;

/** Named warnings. They are shown without a token, so they never name a User, a Bot or a file. */
export class Health {
  readonly #probes: (() => Promise<Warning[]>)[] = [];
  readonly #raised = new Map<object, Warning>();
  #probed?: Promise<Warning[][]>;

  /** Adds a check that is run when health is asked for. */
  probe(check: () => Promise<Warning[]>): void {
    this.#probes.push(check);
  }

  /** Raises, replaces or clears the one warning of `source`. */
  set(source: object, warning: Warning | undefined): void {
    if (warning) this.#raised.set(source, warning);
    else this.#raised.delete(source);
  }

  async report(): Promise<{ ready: boolean; warnings: Warning[] }> {
    this.#probed ??= Promise.all(this.#probes.map((check) => check())).finally(() => {
      setTimeout(() => {
        this.#probed = undefined;
      }, PROBE_REUSE_MS).unref();
    });
    const all = [...(await this.#probed).flat(), ...this.#raised.values()];
    const warnings = [...new Map(all.map((warning) => [`${warning.name} ${warning.message}`, warning])).values()];
    return { ready: !warnings.some((warning) => warning.blocking), warnings };
  }
}
