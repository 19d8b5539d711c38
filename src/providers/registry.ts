import { ComputerError } from '../protocol/errors.js';
import type { Provider } from './provider.js';

export class ProviderRegistry {
  readonly #providers = new Map<string, Provider>();

  constructor(providers: Provider[]) {
    for (const provider of providers) {
      if (this.#providers.has(provider.id)) throw new Error(`Two providers have the id ${provider.id}.`);
      this.#providers.set(provider.id, provider);
    }
  }

  all(): Provider[] {
    return [...this.#providers.values()];
  }

  /** For a provider that is already assigned. An operator can restore a missing provider, so the error is retryable. */
  get(id: string): Provider {
    return this.#require(id, true);
  }

  /** For a provider that a caller asks for. */
  choose(id: string): Provider {
    return this.#require(id, false);
  }

  #require(id: string, retryable: boolean): Provider {
    const provider = this.#providers.get(id);
    if (provider) return provider;
    throw new ComputerError('provider-unavailable', `No provider ${JSON.stringify(id)} is configured.`, {
      retryable,
      hint: `Add it to \`providers\` in the configuration, or assign one of: ${[...this.#providers.keys()].join(', ')}.`,
    });
  }
}
