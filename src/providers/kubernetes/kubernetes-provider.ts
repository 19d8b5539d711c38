import type { Duplex } from 'node:stream';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import { hashOf } from '../../wire/files.js';
import { CONTINUE_COMMAND, relayCommand } from '../../wire/guest.js';
import { LABELS, labelFilterOf, labelsOf, nameOf, type Owner } from '../common.js';
import type { NetworkRules } from '../network-rules.js';
import type { ContainerFacts, ContainerSpec, Counters, Provider, StartedContainer } from '../provider.js';
import { Cluster, type ClusterAddress, poll } from './cluster.js';
import { readCounters } from './counters.js';
import { NetworkGuard } from './network-guard.js';
import { networkLabels } from './network-policies.js';
import { probeNetwork } from './network-probe.js';
import { deliveryCommand, type PodOptions, podFor, volumeClaimFor } from './pod.js';
import { containerIdOf, factsOf, mainStatusOf, podNameOf } from './pod-status.js';
import { Pods, type Timeouts } from './pods.js';
import { VolumeClaims } from './volume-claims.js';
import { watchPods } from './watch.js';

const CHECK_MS_MAX = 5 * SECOND_MS;

/** The reasons that a probe has established. After any other failure, the next start probes again. */
const REFUSALS = ['policies_ignored', 'node_reachable'];

export interface KubernetesProviderOptions extends Owner, ClusterAddress, PodOptions, Timeouts {
  guestBundle: Buffer;
  /** Without it no policy is written, and no Pod can start. */
  network?: NetworkRules;
  /** The operator accepts that the cluster may ignore the policies. */
  unenforcedNetwork: boolean;
  /** The operator accepts that a Pod may reach its own node. `unenforcedNetwork` implies it. */
  reachableNode: boolean;
}

export class KubernetesProvider implements Provider {
  readonly id: string;
  readonly capabilities = [];
  readonly statusLagMs = 5 * SECOND_MS;
  readonly countersMs = 15 * SECOND_MS;
  readonly #options: KubernetesProviderOptions;
  readonly #cluster: Cluster;
  readonly #pods: Pods;
  readonly #volumeClaims: VolumeClaims;
  readonly #guard?: NetworkGuard;
  /** The open streams, each with its container's id. */
  readonly #streams = new Map<Duplex, string>();
  /** The images whose last pull failed. There is no other way to know whether the nodes can pull an image. */
  readonly #notPulled = new Map<string, ComputerError>();

  constructor(options: KubernetesProviderOptions) {
    this.id = options.id;
    this.#options = options;
    this.#cluster = new Cluster(options);
    this.#pods = new Pods(this.#cluster);
    this.#volumeClaims = new VolumeClaims(this.#cluster);
    const { network, unenforcedNetwork, reachableNode } = options;
    if (!network) return;
    const probe = (image: string) => probeNetwork(this.#pods, options, network, image);
    this.#guard = new NetworkGuard(this.#cluster, network, {
      probe: unenforcedNetwork ? undefined : probe,
      reachableNode,
    });
  }

  async digestOf(): Promise<undefined> {}

  async start(spec: ContainerSpec): Promise<StartedContainer> {
    const { network } = this.#options;
    if (!network || !this.#guard) throw new Error('A Pod must not start without its network policies.');
    if (spec.packages.length > 0)
      throw new ComputerError(
        'capability-unavailable',
        "A cluster cannot build the recipe's `packages` into an image.",
        {
          hint: 'Build and push an image that has them, and name it as `image`.',
        },
      );
    await this.#guard.ensure(spec.image);
    const name = nameOf(this.#options, spec.volumeSetId);
    const labels = labelsOf(this.#options, spec.volumeSetId);
    const isNew = await this.#volumeClaims.ensure(name, volumeClaimFor({ name, labels }, spec, this.#options));
    const metadata = { name, labels: { ...labels, ...networkLabels(network, spec.connectivity) } };
    const pod = await this.#pods
      .start(podFor(metadata, spec, this.#options), this.#options)
      .catch(async (error: unknown) => {
        if (error instanceof ComputerError && error.reason === 'image_pull_failed')
          this.#notPulled.set(spec.image, error);
        // A claim is immutable. A new claim is removed, or a wrong storage class would outlast a fix to the
        // configuration.
        if (isNew)
          await this.#pods
            .remove(name)
            .then(() => this.#volumeClaims.remove(name))
            .catch(() => {});
        throw error;
      });
    this.#notPulled.delete(spec.image);
    await this.#deliverGuest(name);
    const { imageID = '' } = mainStatusOf(pod) ?? {};
    const imageDigest = /[0-9a-f]{64}$/.exec(imageID)?.[0] ?? hashOf(Buffer.from(imageID));
    return { containerId: containerIdOf(pod), imageDigest, baseDigest: imageDigest, connectivity: spec.connectivity };
  }

  async connect(containerId: string, waitMs: number): Promise<Duplex | undefined> {
    const hasEnded = async () => (await this.inspect(containerId)).state !== 'running';
    if (await hasEnded()) return undefined;
    try {
      const stream = await this.#pods.exec(podNameOf(containerId), relayCommand(waitMs));
      this.#streams.set(stream, containerId);
      return stream.on('close', () => this.#streams.delete(stream));
    } catch (error) {
      // If the Pod is just ending, the exec can fail with any HTTP status.
      await poll(
        async (waitedMs) => (await hasEnded()) || (waitedMs < this.statusLagMs ? undefined : Promise.reject(error)),
      );
      return undefined;
    }
  }

  async continueGuest(containerId: string): Promise<void> {
    await this.#pods.run(podNameOf(containerId), CONTINUE_COMMAND);
  }

  async inspect(containerId: string): Promise<ContainerFacts> {
    return factsOf(await this.#pods.find(containerId));
  }

  readCounters(containerId: string): Promise<Counters> {
    return this.#cluster.request("reading a Pod's metrics", (api) => readCounters(api, podNameOf(containerId)));
  }

  async pause(): Promise<void> {
    throw new ComputerError('capability-unavailable', 'Kubernetes cannot pause a Pod.');
  }

  async resume(): Promise<void> {}

  lastWords(containerId: string): Promise<string> {
    return this.#pods.lastWords(containerId);
  }

  remove(volumeSetId: string): Promise<void> {
    return this.#pods.remove(nameOf(this.#options, volumeSetId));
  }

  async findVolumes(volumeSetId: string): Promise<'all' | 'none'> {
    return (await this.#volumeClaims.has(nameOf(this.#options, volumeSetId))) ? 'all' : 'none';
  }

  removeVolumes(volumeSetId: string): Promise<void> {
    return this.#volumeClaims.remove(nameOf(this.#options, volumeSetId));
  }

  list(): Promise<string[]> {
    return this.#cluster.request('listing Pods', async ({ core, namespace }) => {
      const { items } = await core.listNamespacedPod({ namespace, labelSelector: this.#selector() });
      return items.flatMap(({ metadata }) => metadata?.labels?.[LABELS.volumeSet] ?? []);
    });
  }

  watch(onChange: () => void, signal: AbortSignal): Promise<void> {
    const onEnded = (containerId: string) => {
      // A Pod that the cluster has given up on may still be running, so its streams are cut.
      for (const [stream, id] of this.#streams) if (id === containerId) stream.destroy();
      onChange();
    };
    return watchPods(this.#cluster, this.#selector(), { onListed: onChange, onEnded }, signal);
  }

  async check(image: string): Promise<Warning[]> {
    const inspect = this.#cluster.request('a check', async (api) => {
      await api.core.listNamespacedPod({ namespace: api.namespace, labelSelector: this.#selector(), limit: 1 });
      await this.#guard?.maintain(image);
    });
    const warning = (name: string, { message, hint }: ComputerError, blocking: boolean) => [
      { name, message: `Provider ${this.id}: ${message}`, hint, blocking },
    ];
    try {
      await within(CHECK_MS_MAX, inspect, () => {
        throw new ComputerError('provider-unavailable', 'The cluster does not answer.');
      });
    } catch (error) {
      return warning('engine-unreachable', ComputerError.from(error), true);
    }
    const unguarded = this.#guard?.failure;
    if (unguarded?.reason === 'image_pull_failed') return warning('image-missing', unguarded, false);
    if (unguarded) return warning('network-unrestricted', unguarded, REFUSALS.includes(unguarded.reason ?? ''));
    // This warning must not block starts, since only a successful start can clear it.
    const failure = this.#notPulled.get(image);
    return failure ? warning('image-missing', failure, false) : [];
  }

  async #deliverGuest(pod: string): Promise<void> {
    const { guestBundle } = this.#options;
    const answer = await this.#pods.run(pod, deliveryCommand(guestBundle.length), guestBundle);
    if (!answer) throw new ComputerError('provider-failure', 'The guest could not be copied into the Pod.');
  }

  #selector(): string {
    return labelFilterOf(this.#options).join(',');
  }
}
