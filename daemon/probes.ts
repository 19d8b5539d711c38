import type { Health } from '../src/health/health.js';
import { ComputerError } from '../src/protocol/errors.js';
import type { Warning } from '../src/protocol/methods/daemon.js';
import type { Provider } from '../src/providers/provider.js';
import { FORMAT_KEY } from '../src/stores/format.js';
import type { ObjectStore } from '../src/stores/object-store.js';
import type { Ownership } from '../src/stores/ownership.js';

const DISPLACED: Warning = {
  name: 'displaced',
  message: 'Another daemon on this store has taken over a User of this one.',
  hint: 'The log names the Computer. Send each User to one daemon; `computer.assign` takes a User back.',
  blocking: false,
};

interface Probed {
  ownership: Ownership;
  store: ObjectStore;
  providers: Provider[];
  defaultProviderId: string;
  image: string;
}

/** The daemon is ready while its store and its default provider work. Any other provider's trouble is only a warning. */
export function addProbes(health: Health, { store, ownership, providers, defaultProviderId, image }: Probed): void {
  health.probe(async () => (ownership.hasLostAny ? [DISPLACED] : []));
  for (const provider of providers) {
    health.probe(async () =>
      (await provider.check(image)).map((warning) => ({
        ...warning,
        blocking: warning.blocking && provider.id === defaultProviderId,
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
