/**
 * Watches Pods. The library's informer is not used: it leaves a rejection unhandled if credentials fail as it resumes.
 */
import { type V1Pod, Watch } from '@kubernetes/client-node';
import { delay, onAbort } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Cluster } from './cluster.js';
import { containerIdOf, factsOf } from './pod-status.js';

/** The shortest time between watches, so that a proxy which ends each at once does not cause a tight loop. */
const WATCH_MS_MIN = SECOND_MS;

export interface PodWatcher {
  /** At the start, and whenever changes may have been missed. */
  onListed(): void;
  onEnded(containerId: string): void;
}

/**
 * When the server ends a watch, resumes from the last resource version, or lists the Pods again if that version has
 * expired. Rejects on any other failure.
 */
export async function watchPods(
  cluster: Cluster,
  labelSelector: string,
  { onListed, onEnded }: PodWatcher,
  signal: AbortSignal,
): Promise<never> {
  let resourceVersion: string | undefined;
  const onEvent = (type: string, pod: V1Pod) => {
    // An error's object is a Status.
    resourceVersion = type === 'ERROR' ? undefined : pod.metadata?.resourceVersion;
    if (type === 'DELETED' || (type === 'MODIFIED' && hasEnded(pod))) onEnded(containerIdOf(pod));
  };
  for (;;) {
    if (resourceVersion === undefined) {
      const { items, metadata } = await cluster.request('listing Pods', ({ core, namespace }) =>
        core.listNamespacedPod({ namespace, labelSelector }),
      );
      resourceVersion = metadata?.resourceVersion;
      for (const pod of items.filter(hasEnded)) onEnded(containerIdOf(pod));
      onListed();
    }
    const earliest = Date.now() + WATCH_MS_MIN;
    await watchOnce(cluster, { labelSelector, resourceVersion, allowWatchBookmarks: true }, onEvent, signal);
    await delay(Math.max(0, earliest - Date.now()), signal);
  }
}

function hasEnded(pod: V1Pod): boolean {
  return factsOf(pod).state !== 'running';
}

function watchOnce(
  cluster: Cluster,
  query: Parameters<Watch['watch']>[1],
  onEvent: (type: string, pod: V1Pod) => void,
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const onDone = (error: unknown) => (error ? reject(error) : resolve());
    const begin = cluster.request('watching Pods', async ({ config, namespace }) => {
      const request = await new Watch(config).watch(`/api/v1/namespaces/${namespace}/pods`, query, onEvent, onDone);
      onAbort(
        request.signal,
        onAbort(signal, () => request.abort()),
      );
    });
    begin.catch(reject);
  });
}
