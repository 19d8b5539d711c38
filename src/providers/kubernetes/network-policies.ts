/**
 * The network rules as NetworkPolicies. Policies are additive: one denies everything, and another lets some Pods out.
 */
import type { V1NetworkPolicy, V1NetworkPolicySpec } from '@kubernetes/client-node';
import { DENIED, type NetworkRules } from '../network-rules.js';
import type { Connectivity } from '../provider.js';
import { type Api, ignoringStatus, statusOf } from './cluster.js';

const [ISOLATED, EGRESS, PROBE] = ['computerd.isolated', 'computerd.egress', 'computerd.probe'];

export const PROBE_PORT = 9000;

/** A policy matches the Pod behind a Service, and not the Service's address. */
const NAME_SERVER_PODS = {
  namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } },
  podSelector: {
    matchExpressions: [{ key: 'k8s-app', operator: 'In', values: ['kube-dns', 'coredns', 'node-local-dns'] }],
  },
};

type Policy = V1NetworkPolicy & { metadata: { name: string } };

/** The rules' name may end in a hyphen, but a label's value and an object's name may not. The suffix avoids that. */
const nameOf = ({ name }: NetworkRules, part: string) => `${name}-${part}`;

export function networkLabels(rules: NetworkRules, connectivity: Connectivity): Record<string, string> {
  return {
    [ISOLATED]: nameOf(rules, 'isolated'),
    ...(connectivity === 'direct' && { [EGRESS]: nameOf(rules, 'egress') }),
  };
}

export function probeLabels(rules: NetworkRules): Record<string, string> {
  return { [PROBE]: nameOf(rules, 'probe') };
}

function policy(label: string, name: string, spec: Omit<V1NetworkPolicySpec, 'podSelector'>): Policy {
  return { metadata: { name }, spec: { podSelector: { matchLabels: { [label]: name } }, ...spec } };
}

export function isolatingPolicy(rules: NetworkRules): Policy {
  return policy(ISOLATED, nameOf(rules, 'isolated'), { policyTypes: ['Ingress', 'Egress'] });
}

export function egressPolicy(rules: NetworkRules, resolvers: string[]): Policy {
  const peerAt = (range: string) => ({
    ipBlock: { cidr: range.includes('/') ? range : `${range}/${range.includes(':') ? 128 : 32}` },
  });
  const internet = [
    { ipBlock: { cidr: '0.0.0.0/0', except: DENIED.ip } },
    { ipBlock: { cidr: '::/0', except: DENIED.ip6 } },
  ];
  return policy(EGRESS, nameOf(rules, 'egress'), {
    policyTypes: ['Egress'],
    egress: [
      { to: [...internet, ...rules.allow.map(peerAt)] },
      {
        to: [NAME_SERVER_PODS, ...resolvers.map(peerAt)],
        ports: ['UDP', 'TCP'].map((protocol) => ({ protocol, port: 53 })),
      },
    ],
  });
}

/** The probe's listener accepts any Pod of the namespace, so the isolated Pod can be blocked only by its own policy. */
export function probePolicy(rules: NetworkRules): Policy {
  const ports = [{ protocol: 'TCP', port: PROBE_PORT }];
  return policy(PROBE, nameOf(rules, 'probe'), {
    policyTypes: ['Ingress', 'Egress'],
    ingress: [{ _from: [{ podSelector: {} }], ports }],
    egress: [{ to: [{ podSelector: { matchLabels: probeLabels(rules) } }], ports }],
  });
}

export async function applyPolicies({ networking, namespace }: Api, policies: Policy[]): Promise<void> {
  const apply = (body: Policy) =>
    networking
      .replaceNamespacedNetworkPolicy({ namespace, name: body.metadata.name, body })
      .catch((error: unknown) =>
        statusOf(error) === 404 ? networking.createNamespacedNetworkPolicy({ namespace, body }) : Promise.reject(error),
      )
      // A concurrent start has just written the same policy.
      .catch(ignoringStatus(409));
  await Promise.all(policies.map(apply));
}
