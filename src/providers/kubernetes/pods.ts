import type { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { V1Pod } from '@kubernetes/client-node';
import { within } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { LAST_WORDS } from '../common.js';
import { type Cluster, ignoringStatus, poll } from './cluster.js';
import { execStream } from './exec-stream.js';
import { CONTAINER } from './pod.js';
import {
  awaitsVolume,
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

/** Covers two retries: the kubelet retries a pull after 10 s, and again 20 s later. */
const PULL_RETRIES_MS = 45 * SECOND_MS;

const COMMAND_MS_MAX = MINUTE_MS;

/** Times in ms since the wait for the Pod began: when a pull first failed, and when the Pod last awaited its volume. */
interface Troubles {
  firstFailedPullMs?: number;
  lastAwaitedVolumeMs: number;
}

export interface Timeouts {
  /** How long to wait for a node with room, which an autoscaler may be adding. */
  scheduleTimeoutMs: number;
  startTimeoutMs: number;
}

/** Creates and deletes Pods, and waits for the cluster to finish doing so. */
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
  async start(body: V1Pod, timeouts: Timeouts): Promise<V1Pod> {
    const created = await this.#cluster.request('creating a Pod', ({ core, namespace }) =>
      core.createNamespacedPod({ namespace, body }),
    );
    const troubles = { lastAwaitedVolumeMs: 0 };
    return poll(async (waitedMs) => {
      const pod = await this.find(containerIdOf(created));
      const { state, detail } = factsOf(pod);
      if (!pod || state !== 'running')
        throw new ComputerError('provider-failure', `The Computer did not start. ${detail ?? (pod && failureOf(pod))}`);
      if (mainStatusOf(pod)?.state?.running) return pod;
      await this.#throwIfStartFailed(pod, waitedMs, troubles, timeouts);
    });
  }

  /**
   * Resolves once the Pod's node has confirmed that the Pod has ended. Until then the Pod may still be writing to the
   * claim, so it is never deleted by force.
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

  exec(pod: string, command: string[]): Promise<Duplex> {
    return this.#cluster.request('connecting to a Pod', (api) => execStream(api, pod, command));
  }

  /** Resolves to the command's output, or to an empty string if the command times out or its stream fails. */
  async run(pod: string, command: string[], input?: Buffer): Promise<string> {
    const stream = await this.exec(pod, command);
    if (input) stream.write(input);
    return within(COMMAND_MS_MAX, text(stream), () => '')
      .catch(() => '')
      .finally(() => stream.destroy());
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

  async #throwIfStartFailed(
    pod: V1Pod,
    waitedMs: number,
    troubles: Troubles,
    { scheduleTimeoutMs, startTimeoutMs }: Timeouts,
  ): Promise<void> {
    const [notPulled, unschedulable] = [whyNotPulled(pod), whyUnschedulable(pod)];
    const isLate = waitedMs >= startTimeoutMs;
    if (notPulled) troubles.firstFailedPullMs ??= waitedMs;
    if (awaitsVolume(pod)) troubles.lastAwaitedVolumeMs = waitedMs;
    if (
      notPulled &&
      (isLate || !notPulled.isRetried || waitedMs - (troubles.firstFailedPullMs ?? 0) >= PULL_RETRIES_MS)
    )
      throw new ComputerError(
        'provider-unavailable',
        `The image pull failed for ${pod.spec?.containers[0]?.image}: ${notPulled.message}`,
        {
          reason: 'image_pull_failed',
          hint: "Push the image where the nodes can pull it, and check the provider's `image` and `imagePullSecrets`.",
        },
      );
    if (unschedulable !== undefined && (isLate || waitedMs - troubles.lastAwaitedVolumeMs >= scheduleTimeoutMs))
      throw new ComputerError('provider-unavailable', `The Pod is unschedulable: ${unschedulable}`, {
        reason: 'unschedulable',
        hint: 'Make room on a node, or check `nodeSelector`, `storageClass` and `requests`.',
      });
    if (!isLate) return;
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
