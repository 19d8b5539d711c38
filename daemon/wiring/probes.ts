import type { Logger } from 'pino';
import { delay } from '../../src/base/async.js';
import { MINUTE_MS, MiB } from '../../src/base/units.js';
import type { Computers } from '../../src/computers/fleet/computers.js';
import type { Health } from '../../src/health/health.js';
import { ComputerError } from '../../src/protocol/errors.js';
import type { Warning } from '../../src/protocol/methods/daemon.js';
import type { Provider } from '../../src/providers/provider.js';
import { freeBytesAt } from '../../src/state/free-space.js';
import { FORMAT_KEY } from '../../src/stores/format.js';
import type { ObjectStore } from '../../src/stores/object-store.js';
import type { Ownership } from '../../src/stores/ownership.js';
import type { Config } from '../config/config.js';

const PROBE_MS = MINUTE_MS;

const DISPLACED: Warning = {
  name: 'displaced',
  message: 'Another daemon on this store now has a User of this one.',
  hint: 'The log names the Computer. Send each User to one daemon; `computer.assign` takes a User back.',
  blocking: false,
};

const CRASH_LOOP: Warning = {
  name: 'crash-loop',
  message: 'A Computer keeps crashing, and is started only after a wait.',
  hint: 'The log names it, and `computer.get` says why.',
  blocking: false,
};

const CHECKPOINT_FAILING: Warning = {
  name: 'checkpoint-failing',
  message: "A Computer's automatic checkpoint has failed, so some of its files are only on its volumes.",
  hint: 'The log names it, and `computer.get` says why.',
  blocking: false,
};

interface Probed {
  config: Config;
  ownership: Ownership;
  store: ObjectStore;
  providers: Provider[];
  computers: Computers;
  imageOn(providerId: string): string;
}

/**
 * The daemon is ready while its store and its default provider work. Any other provider's trouble is only a warning.
 */
export function addProbes(health: Health, { config, store, ownership, providers, computers, imageOn }: Probed): void {
  health.probe(async () => (ownership.hasLostAny ? [DISPLACED] : []));
  health.probe(async () => (computers.loaded().some(({ crashes }) => crashes.isLooping()) ? [CRASH_LOOP] : []));
  health.probe(async () =>
    computers.loaded().some(({ record }) => record.checkpointFailure) ? [CHECKPOINT_FAILING] : [],
  );
  health.probe(() => probeDisks(config));
  for (const provider of providers) {
    health.probe(async () =>
      (await provider.check(imageOn(provider.id))).map((warning) => ({
        ...warning,
        providerId: provider.id,
        blocking: warning.blocking && provider.id === config.defaultProvider,
      })),
    );
  }
  health.probe(async () => {
    try {
      if (await store.has(FORMAT_KEY)) return [];
      throw new Error(`The store has lost its ${FORMAT_KEY}.`);
    } catch (error) {
      const { message, hint } = ComputerError.from(error);
      return [{ name: 'store-unavailable', message, hint, blocking: true }];
    }
  });
}

async function probeDisks({ stateDir, store, limits: { diskReserveMiB } }: Config): Promise<Warning[]> {
  const directories = store.type === 'disk' ? [stateDir, store.path] : [stateDir];
  // A missing store directory is ignored here, since the store's own probe reports it.
  const free = await Promise.all(directories.map((directory) => freeBytesAt(directory).catch(() => Infinity)));
  if (Math.min(...free) >= diskReserveMiB * MiB) return [];
  const message = `The disk of the state or the store has less than its reserve of ${diskReserveMiB} MiB free.`;
  return [{ name: 'disk-low', message, hint: 'Free some space, or lower `limits.diskReserveMiB`.', blocking: true }];
}

/**
 * Logs each warning when it is raised and cleared. These regular probes also keep the network rules in place when
 * nobody calls `/readyz`.
 */
export async function logWarnings(health: Health, log: Logger, signal: AbortSignal): Promise<void> {
  for (let known: string[] = []; !signal.aborted; await delay(PROBE_MS, signal).catch(() => {})) {
    const { warnings } = await health.report();
    for (const { message, ...warning } of warnings) if (!known.includes(warning.name)) log.warn(warning, message);
    const names = warnings.map(({ name }) => name);
    for (const name of known) if (!names.includes(name)) log.info({ name }, 'warning cleared');
    known = names;
  }
}
