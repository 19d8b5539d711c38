/** Pure functions that decide what the network probe has found, and whether Computers may start. */
import { ComputerError } from '../../protocol/errors.js';

export interface Findings {
  isEnforced: boolean;
  /** Whether an isolated Pod reaches the node that it runs on. */
  reachesNode: boolean;
  /** The name servers in a Pod's `resolv.conf`. */
  resolvers: string[];
}

const REFUSED = /Connection refused/;
const BLOCKED = /timed out|No route to host|Network is unreachable|Permission denied|Operation not permitted/;

/**
 * Takes what an isolated Pod printed when it connected to its node, and to a Pod that is listening. A refusal normally
 * comes from the node, which has therefore been reached. But kube-router blocks by refusing. That shows when the
 * listening Pod refuses too.
 */
export function isNodeReached(answers: { node: string; listener: string }): boolean {
  if (answers.node === 'connected') return true;
  if (REFUSED.test(answers.node)) return !REFUSED.test(answers.listener);
  if (BLOCKED.test(answers.node)) return false;
  throw new ComputerError(
    'provider-unavailable',
    `The probe cannot tell whether a Pod reaches its node: ${answers.node || 'the Pod gave no answer'}`,
    { reason: 'policies_untested' },
  );
}

/** Why no Computer may start, if there is a reason. */
export function refusalOf(findings: Findings, accepted: { reachableNode: boolean }): ComputerError | undefined {
  if (!findings.isEnforced)
    return new ComputerError(
      'provider-unavailable',
      "The cluster's CNI ignores network policies: an isolated Pod has reached another. Computers would reach the whole cluster.",
      {
        reason: 'policies_ignored',
        retryable: false,
        hint: 'Turn on their enforcement, or use a CNI such as Calico or Cilium. To run without, give the provider "unenforcedNetwork": true.',
      },
    );
  if (findings.reachesNode && !accepted.reachableNode)
    return new ComputerError(
      'provider-unavailable',
      "The cluster's CNI exempts a Pod's own node from network policies: an isolated Pod has reached its node. Computers would reach the kubelet and every other service there.",
      {
        reason: 'node_reachable',
        retryable: false,
        hint: 'Drop new connections from these Pods in each node\'s firewall, or use a CNI such as Calico or Cilium. To run without, give the provider "reachableNode": true.',
      },
    );
  return undefined;
}
