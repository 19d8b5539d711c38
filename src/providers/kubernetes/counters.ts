/** A Pod's use, from the cluster's metrics API. The kubelet's own counters need a right that also runs commands on nodes. */
import type { PodMetric } from '@kubernetes/client-node';
import { quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import type { Counters } from '../provider.js';
import { type Api, statusOf } from './cluster.js';
import { CONTAINER } from './pod.js';

/** The cluster has no such API, the Role lacks it, its server is down, or it has not seen this Pod yet. */
const UNKNOWN = [403, 404, 503];

export async function readCounters({ custom, namespace }: Api, name: string): Promise<Counters> {
  const metric: PodMetric | undefined = await custom
    .getNamespacedCustomObject({ group: 'metrics.k8s.io', version: 'v1beta1', plural: 'pods', namespace, name })
    .catch((error: unknown) => (UNKNOWN.includes(statusOf(error) ?? 0) ? undefined : Promise.reject(error)));
  const usage = metric?.containers.find((container) => container.name === CONTAINER)?.usage;
  if (!usage) return { isMissing: true };
  return { cores: Number(quantityToScalar(usage.cpu)), memoryBytes: Number(quantityToScalar(usage.memory)) };
}
