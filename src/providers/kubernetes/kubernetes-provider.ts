import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { within } from '../../protocol/async.js';
import { ComputerError } from '../../protocol/errors.js';
import { MINUTE_MS, SECOND_MS } from '../../protocol/limits.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import { hashOf } from '../../wire/files.js';
import { CONTINUE_COMMAND, relayCommand } from '../../wire/guest.js';
import { LABELS, labelFilterOf, labelsOf, nameOf, type Owner } from '../common.js';
import type { NetworkRules } from '../network-rules.js';
import type { ContainerFacts, ContainerSpec, Provider, StartedContainer } from '../provider.js';
import { Claims } from './claims.js';
import { Cluster, type ClusterAddress, poll } from './cluster.js';
import { execStream } from './exec-stream.js';
import { applyPolicies, networkLabels } from './network-policies.js';
import { claimFor, deliveryCommand, type PodOptions, podFor } from './pod.js';
import { containerIdOf, factsOf, mainStatusOf, podNameOf } from './pod-status.js';
import { type Patience, Pods } from './pods.js';
import { watchPods } from './watch.js';

const CHECK_MS_MAX = 5 * SECOND_MS;
const DELIVERY_MS_MAX = MINUTE_MS;

export interface KubernetesProviderOptions extends Owner, ClusterAddress, PodOptions, Patience {
  guestBundle: Buffer;
  /** Without it no policy is written, and no Pod can start. */
  network?: NetworkRules;
}

export class KubernetesProvider implements Provider {
  readonly id: string;
  readonly capabilities = [];
  readonly statusLagMs = 5 * SECOND_MS;
  readonly #options: KubernetesProviderOptions;
  readonly #cluster: Cluster;
  readonly #pods: Pods;
  readonly #claims: Claims;
  /** The open ones, each with its container's id. */
  readonly #streams = new Map<Duplex, string>();
  /** The images whose last pull failed. Nothing else tells whether the nodes can get one. */
  readonly #notPulled = new Map<string, ComputerError>();

  constructor(options: KubernetesProviderOptions) {
    this.id = options.id;
    this.#options = options;
    this.#cluster = new Cluster(options);
    this.#pods = new Pods(this.#cluster);
    this.#claims = new Claims(this.#cluster);
  }

  async digestOf(): Promise<undefined> {}

  async start(spec: ContainerSpec): Promise<StartedContainer> {
    const { network } = this.#options;
    if (!network) throw new Error('A Pod must not start without its network policies.');
    if (spec.packages.length > 0)
      throw new ComputerError(
        'capability-unavailable',
        "A cluster cannot build the recipe's `packages` into an image.",
        {
          hint: 'Build and push an image that has them, and name it as `image`.',
        },
      );
    await this.#cluster.request('writing the network policies', (api) => applyPolicies(api, network));
    const name = nameOf(this.#options, spec.slotId);
    const labels = labelsOf(this.#options, spec.slotId);
    const isNew = await this.#claims.ensure(name, claimFor({ name, labels }, spec, this.#options));
    const metadata = { name, labels: { ...labels, ...networkLabels(network, spec.network) } };
    const pod = await this.#pods
      .start(podFor(metadata, spec, this.#options), this.#options)
      .catch(async (error: unknown) => {
        if (error instanceof ComputerError && error.reason === 'image_pull_failed')
          this.#notPulled.set(spec.image, error);
        // A claim cannot be changed, so one with a wrong class would outlast the correction.
        if (isNew)
          await this.#pods
            .remove(name)
            .then(() => this.#claims.remove(name))
            .catch(() => {});
        throw error;
      });
    this.#notPulled.delete(spec.image);
    await this.#deliverGuest(name);
    const { imageID = '' } = mainStatusOf(pod) ?? {};
    const imageDigest = /[0-9a-f]{64}$/.exec(imageID)?.[0] ?? hashOf(Buffer.from(imageID));
    return { containerId: containerIdOf(pod), imageDigest, baseDigest: imageDigest };
  }

  async connect(containerId: string, waitMs: number): Promise<Duplex | undefined> {
    const hasEnded = async () => (await this.inspect(containerId)).state !== 'running';
    if (await hasEnded()) return undefined;
    try {
      const stream = await this.#exec(podNameOf(containerId), relayCommand(waitMs));
      this.#streams.set(stream, containerId);
      return stream.on('close', () => this.#streams.delete(stream));
    } catch (error) {
      // A Pod that is just ending fails with any status.
      await poll(
        async (waitedMs) => (await hasEnded()) || (waitedMs < this.statusLagMs ? undefined : Promise.reject(error)),
      );
      return undefined;
    }
  }

  async continueGuest(containerId: string): Promise<void> {
    const stream = await this.#exec(podNameOf(containerId), CONTINUE_COMMAND);
    await within(DELIVERY_MS_MAX, text(stream), () => '').finally(() => stream.destroy());
  }

  async inspect(containerId: string): Promise<ContainerFacts> {
    return factsOf(await this.#pods.find(containerId));
  }

  async pause(): Promise<void> {
    throw new ComputerError('capability-unavailable', 'Kubernetes cannot pause a Pod.');
  }

  async resume(): Promise<void> {}

  lastWords(containerId: string): Promise<string> {
    return this.#pods.lastWords(containerId);
  }

  remove(slotId: string): Promise<void> {
    return this.#pods.remove(nameOf(this.#options, slotId));
  }

  hasVolumes(slotId: string): Promise<boolean> {
    return this.#claims.has(nameOf(this.#options, slotId));
  }

  removeVolumes(slotId: string): Promise<void> {
    return this.#claims.remove(nameOf(this.#options, slotId));
  }

  list(): Promise<string[]> {
    return this.#cluster.request('listing Pods', async ({ core, namespace }) => {
      const { items } = await core.listNamespacedPod({ namespace, labelSelector: this.#selector() });
      return items.flatMap(({ metadata }) => metadata?.labels?.[LABELS.slot] ?? []);
    });
  }

  watch(onChange: () => void, signal: AbortSignal): Promise<void> {
    const onEnded = (containerId: string) => {
      // A Pod that the cluster has given up may well go on running. It is not listened to any more.
      for (const [stream, id] of this.#streams) if (id === containerId) stream.destroy();
      onChange();
    };
    return watchPods(this.#cluster, this.#selector(), { onListed: onChange, onEnded }, signal);
  }

  async check(image: string): Promise<Warning[]> {
    const { network } = this.#options;
    const inspect = this.#cluster.request('a check', async (api) => {
      await api.core.listNamespacedPod({ namespace: api.namespace, labelSelector: this.#selector(), limit: 1 });
      if (network) await applyPolicies(api, network);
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
    // It does not block, since only another start can clear it.
    const failure = this.#notPulled.get(image);
    return failure ? warning('image-missing', failure, false) : [];
  }

  async #deliverGuest(pod: string): Promise<void> {
    const { guestBundle } = this.#options;
    const stream = await this.#exec(pod, deliveryCommand(guestBundle.length));
    stream.write(guestBundle);
    const answer = await within(DELIVERY_MS_MAX, text(stream), () => '').catch(() => '');
    stream.destroy();
    if (!answer) throw new ComputerError('provider-failure', 'The guest could not be copied into the Pod.');
  }

  #exec(pod: string, command: string[]): Promise<Duplex> {
    return this.#cluster.request('connecting to a Pod', (api) => execStream(api, pod, command));
  }

  #selector(): string {
    return labelFilterOf(this.#options).join(',');
  }
}
