import { DockerProvider } from '../../src/providers/docker/docker-provider.js';
import type { Provider } from '../../src/providers/provider.js';
import type { Config } from '../config/config.js';
import { defaultImage } from '../setup/assets.js';

interface Options {
  instanceId: string;
  guestBundle: Buffer;
  socketDirectory?: string;
  /** Without it the providers set up no network rules, and connect no Computer directly. */
  network?: Config['network'];
}

export function openProviders({ providers, limits }: Config, options: Options): Promise<Provider[]> {
  const open = async (entry: Config['providers'][number]) => {
    if (entry.type === 'docker') {
      const firewall = options.network && { ...options.network, image: defaultImage('firewall') };
      return new DockerProvider({ ...entry, ...options, firewall });
    }
    // The Kubernetes client is large, so it is loaded only if a cluster is configured.
    const { KubernetesProvider } = await import('../../src/providers/kubernetes/kubernetes-provider.js');
    return new KubernetesProvider({ ...entry, ...options, diskReserveMiB: limits.diskReserveMiB });
  };
  return Promise.all(providers.map(open));
}

/** The image for a recipe that names none. */
export function imageOn({ providers, computer }: Config): (providerId: string) => string {
  const common = computer.image ?? defaultImage();
  const own = new Map(providers.map((entry) => [entry.id, entry.type === 'kubernetes' ? entry.image : undefined]));
  return (providerId) => own.get(providerId) ?? common;
}
