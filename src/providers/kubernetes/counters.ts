/**
 * A Pod's use, from the cluster's metrics API and the log of its traffic meter. The kubelet's own counters need a right that also
 * runs commands on nodes.
 */
import type { PodMetric } from '@kubernetes/client-node';
import { quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import type { Counters } from '../provider.js';
import { type Api, statusOf } from './cluster.js';
import { CONTAINER, TRAFFIC_METER } from './pod.js';

/** The cluster has no such API, the Role lacks it, its server is down, or it has not seen this Pod yet. */
const UNKNOWN = [403, 404, 503];

export async function readCounters(api: Api, name: string): Promise<Counters> {
  const [metrics, networkBytes] = await Promise.all([readMetrics(api, name), readTraffic(api, name)]);
  return { ...metrics, networkBytes };
}

/** Nothing while the meter starts, and for a Pod without one. The next reading makes up for any that fails. */
async function readTraffic({ core, namespace }: Api, name: string): Promise<number> {
  const query = { namespace, name, container: TRAFFIC_METER, tailLines: 1, limitBytes: 100 };
  return Number(await core.readNamespacedPodLog(query).catch(() => 0)) || 0;
}

async function readMetrics({ custom, namespace }: Api, name: string): Promise<Counters> {
  const metric: PodMetric | undefined = await custom
    .getNamespacedCustomObject({ group: 'metrics.k8s.io', version: 'v1beta1', plural: 'pods', namespace, name })
    .catch((error: unknown) => (UNKNOWN.includes(statusOf(error) ?? 0) ? undefined : Promise.reject(error)));
  const usage = metric?.containers.find((container) => container.name === CONTAINER)?.usage;
  if (!usage) return { isMissing: true };
  return { cores: Number(quantityToScalar(usage.cpu)), memoryBytes: Number(quantityToScalar(usage.memory)) };
}
