/** What a Pod's status means for a Computer. */
import type { V1ContainerStatus, V1Pod, V1PodCondition } from '@kubernetes/client-node';
import type { ContainerFacts } from '../provider.js';
import { CONTAINER } from './pod.js';

/** The kubelet's reasons for a failed pull, each with whether the kubelet retries. */
const PULL_FAILURES: Record<string, boolean> = {
  ErrImagePull: true,
  ImagePullBackOff: true,
  ErrImageNeverPull: false,
  InvalidImageName: false,
};

/** A Pod of the same name with another UID is another container. */
export function containerIdOf({ metadata }: V1Pod): string {
  return `${metadata?.name}/${metadata?.uid}`;
}

export function podNameOf(containerId: string): string {
  return containerId.replace(/\/.*/, '');
}

export function mainStatusOf({ status }: V1Pod): V1ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === CONTAINER);
}

/**
 * Whether the Pod's node has stopped reporting. The control plane then marks only the Pod as not ready, whereas a live
 * kubelet would mark the containers too.
 */
export function isCutOff(pod: V1Pod): boolean {
  return conditionOf(pod, 'Ready')?.status === 'False' && conditionOf(pod, 'ContainersReady')?.status === 'True';
}

/** A Pod that is still starting counts as running. */
export function factsOf(pod: V1Pod | undefined): ContainerFacts {
  if (!pod) return { state: 'gone', detail: 'Its Pod was deleted.' };
  if (isCutOff(pod)) return { state: 'gone', detail: `Its node ${pod.spec?.nodeName} was cut off.` };
  const disruption = conditionOf(pod, 'DisruptionTarget');
  if (disruption?.status === 'True' || pod.status?.reason === 'Evicted') {
    const isEnding = pod.metadata?.deletionTimestamp || pod.status?.phase === 'Failed';
    if (isEnding)
      return {
        state: 'gone',
        detail: `Its Pod was evicted. ${pod.status?.message ?? disruption?.message ?? ''}`.trim(),
      };
  }
  if (pod.metadata?.deletionTimestamp) return factsOf(undefined);
  const ended = mainStatusOf(pod)?.state?.terminated;
  if (ended)
    return {
      state: 'exited',
      exitCode: ended.exitCode,
      outOfMemory: ended.reason === 'OOMKilled',
      // A watch gives times as text, whatever the types say.
      endedAt: ended.finishedAt && new Date(ended.finishedAt).getTime(),
    };
  return pod.status?.phase === 'Failed'
    ? { state: 'gone', detail: `Its Pod failed. ${failureOf(pod)}`.trim() }
    : { state: 'running' };
}

/** Returns the cluster's own message, as do `whyUnschedulable` and `whyNotPulled`. */
export function failureOf(pod: V1Pod): string {
  const failed = statusesOf(pod).find(({ state }) => state?.terminated?.exitCode);
  return (pod.status?.message ?? failed?.state?.terminated?.message ?? '').trim();
}

export function whyUnschedulable(pod: V1Pod): string | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  return scheduled?.reason === 'Unschedulable' ? (scheduled.message ?? '') : undefined;
}

/** The scheduler calls a Pod unschedulable also while its volume is being made. */
export function awaitsVolume(pod: V1Pod): boolean {
  return /unbound immediate PersistentVolumeClaims/.test(whyUnschedulable(pod) ?? '');
}

export function whyNotPulled(pod: V1Pod): { message: string; isRetried: boolean } | undefined {
  for (const { state } of statusesOf(pod)) {
    const { reason = '', message = reason } = state?.waiting ?? {};
    const isRetried = PULL_FAILURES[reason];
    if (isRetried !== undefined) return { message, isRetried };
  }
  return undefined;
}

function statusesOf({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

function conditionOf({ status }: V1Pod, type: string): V1PodCondition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}
