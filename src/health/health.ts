import { SECOND_MS } from '../base/units.js';
import type { Warning } from '../protocol/methods/daemon.js';

/** Anyone can call `/readyz` without a token, so the probes' results are reused for this long. */
const PROBE_REUSE_MS = SECOND_MS;

/** Maps a warning to the warnings that it causes. While the cause is present, those appear only in its `effects`. */
const EFFECTS: Record<string, string[]> = {
  'engine-unreachable': ['crash-loop', 'sync-failing', 'watcher-failed'],
  'store-unavailable': ['sync-failing', 'checkpoint-failing'],
  'disk-low': ['sync-failing', 'checkpoint-failing'],
};

function foldEffects(warnings: Warning[]): Warning[] {
  const names = new Set(warnings.map(({ name }) => name));
  const explained = [...names].flatMap((name) => EFFECTS[name] ?? []);
  return warnings
    .filter(({ name }) => !explained.includes(name))
    .map((warning) => {
      const effects = EFFECTS[warning.name]?.filter((name) => names.has(name));
      return effects?.length ? { ...warning, effects } : warning;
    });
}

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
    const warnings = foldEffects([
      ...new Map(all.map((warning) => [`${warning.name} ${warning.message}`, warning])).values(),
    ]);
    return { ready: !warnings.some((warning) => warning.blocking), warnings };
  }
}
