import type { V1Pod } from '@kubernetes/client-node';
import { ComputerError } from '../../protocol/errors.js';
import { MINUTE_MS, SECOND_MS } from '../../protocol/limits.js';
import { LAST_WORDS } from '../common.js';
import { type Cluster, ignoringStatus, poll } from './cluster.js';
import { CONTAINER } from './pod.js';
import {
  containerIdOf,
  factsOf,
  failureOf,
  isCutOff,
  mainStatusOf,
  podNameOf,
  whyNotPulled,
  whyUnschedulable,
} from './pod-status.js';

/** Past this the call fails, and the cluster goes on deleting. */
const REMOVAL_MS_MAX = MINUTE_MS;

export interface Patience {
  /** For a node with room, which an autoscaler may be adding. */
  scheduleTimeoutMs: number;
  startTimeoutMs: number;
}

/** Asks for Pods, and waits for the cluster to have done it. */
export class Pods {
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Undefined also if another Pod has taken its name. */
  async find(containerId: string): Promise<V1Pod | undefined> {
    const pod = await this.#read(podNameOf(containerId));
    return pod && containerIdOf(pod) === containerId ? pod : undefined;
  }

  /** Resolves once its container runs. */
  async start(body: V1Pod, patience: Patience): Promise<V1Pod> {
    const created = await this.#cluster.request('creating a Pod', ({ core, namespace }) =>
      core.createNamespacedPod({ namespace, body }),
    );
    return poll(async (waitedMs) => {
      const pod = await this.find(containerIdOf(created));
      const { state, detail } = factsOf(pod);
      if (!pod || state !== 'running')
        throw new ComputerError('provider-failure', `The Computer did not start. ${detail ?? (pod && failureOf(pod))}`);
      if (mainStatusOf(pod)?.state?.running) return pod;
      await this.#requireHope(pod, waitedMs, patience);
    });
  }

  /**
   * Resolves once the Pod's node has confirmed its end. Without that it may still be writing to the claim, so it is never
   * deleted by force.
   */
  async remove(name: string): Promise<void> {
    const found = await this.#cluster.request('deleting a Pod', ({ core, namespace }) =>
      core.deleteNamespacedPod({ namespace, name }).catch(ignoringStatus(404)),
    );
    if (!found) return;
    await poll(async (waitedMs) => {
      const pod = await this.find(containerIdOf(found));
      if (!pod) return true;
      if (!isCutOff(pod) && waitedMs < REMOVAL_MS_MAX) return undefined;
      throw new ComputerError(
        'provider-unavailable',
        `The node ${pod.spec?.nodeName} has not confirmed the end of the Pod ${name}.`,
        {
          reason: 'node_unreachable',
          hint: 'Bring the node back, or shut it down and give it the taint node.kubernetes.io/out-of-service.',
        },
      );
    });
  }

  async lastWords(containerId: string): Promise<string> {
    const [name, container, tailLines] = [podNameOf(containerId), CONTAINER, LAST_WORDS.lines];
    const log = await this.#cluster.request("reading a Pod's log", ({ core, namespace }) =>
      core.readNamespacedPodLog({ namespace, name, container, tailLines, limitBytes: 100 * LAST_WORDS.characters }),
    );
    return String(log ?? '')
      .trim()
      .slice(-LAST_WORDS.characters);
  }

  async #requireHope(pod: V1Pod, waitedMs: number, { scheduleTimeoutMs, startTimeoutMs }: Patience): Promise<void> {
    const [notPulled, unschedulable] = [whyNotPulled(pod), whyUnschedulable(pod)];
    if (notPulled !== undefined)
      throw new ComputerError(
        'provider-unavailable',
        `The image pull failed for ${pod.spec?.containers[0]?.image}: ${notPulled}`,
        {
          reason: 'image_pull_failed',
          hint: "Push the image where the nodes can pull it, and check the provider's `image` and `imagePullSecrets`.",
        },
      );
    if (unschedulable !== undefined && waitedMs >= Math.min(scheduleTimeoutMs, startTimeoutMs))
      throw new ComputerError('provider-unavailable', `The Pod is unschedulable: ${unschedulable}`, {
        reason: 'unschedulable',
        hint: 'Make room on a node, or check `nodeSelector`, `storageClass` and `requests`.',
      });
    if (waitedMs < startTimeoutMs) return;
    const why = await this.#lastWarning(pod).catch(() => '');
    throw new ComputerError(
      'provider-unavailable',
      `The Pod did not start in ${startTimeoutMs / SECOND_MS} s. ${why}`.trim(),
      {
        reason: 'start_timeout',
      },
    );
  }

  /** A volume that does not mount, or a missing seccomp profile, shows only in events. */
  async #lastWarning({ metadata }: V1Pod): Promise<string> {
    const { items } = await this.#cluster.request('listing events', ({ core, namespace }) =>
      core.listNamespacedEvent({ namespace, fieldSelector: `involvedObject.uid=${metadata?.uid},type=Warning` }),
    );
    return items.at(-1)?.message ?? '';
  }

  #read(name: string): Promise<V1Pod | undefined> {
    return this.#cluster.request('reading a Pod', ({ core, namespace }) =>
      core.readNamespacedPod({ namespace, name }).catch(ignoringStatus(404)),
    );
  }
}
