/** The network rules, as policies. They add up: the first denies everything, and the second lets some Pods out. */
import type { V1NetworkPolicy, V1NetworkPolicySpec } from '@kubernetes/client-node';
import type { NetworkPolicy } from '../../protocol/recipe.js';
import { DENIED, type NetworkRules } from '../network-rules.js';
import { type Api, ignoringStatus, statusOf } from './cluster.js';

const [ISOLATED, EGRESS] = ['computerd.isolated', 'computerd.egress'];

/** A label's value and an object's name cannot end in a hyphen, as the rules' name can. */
const nameOf = ({ name }: NetworkRules, part: string) => `${name}-${part}`;

export function networkLabels(rules: NetworkRules, policy: NetworkPolicy): Record<string, string> {
  return { [ISOLATED]: nameOf(rules, 'isolated'), ...(policy === 'default' && { [EGRESS]: nameOf(rules, 'egress') }) };
}

export function policiesFor(rules: NetworkRules): (V1NetworkPolicy & { metadata: { name: string } })[] {
  const policy = (label: string, name: string, spec: Omit<V1NetworkPolicySpec, 'podSelector'>) => ({
    metadata: { name },
    spec: { podSelector: { matchLabels: { [label]: name } }, ...spec },
  });
  const asRange = (range: string) => (range.includes('/') ? range : `${range}/${range.includes(':') ? 128 : 32}`);
  const blocks = [
    { cidr: '0.0.0.0/0', except: DENIED.ip },
    { cidr: '::/0', except: DENIED.ip6 },
    ...rules.allow.map((range) => ({ cidr: asRange(range) })),
  ];
  return [
    policy(ISOLATED, nameOf(rules, 'isolated'), { policyTypes: ['Ingress', 'Egress'] }),
    policy(EGRESS, nameOf(rules, 'egress'), {
      policyTypes: ['Egress'],
      egress: [
        { to: blocks.map((ipBlock) => ({ ipBlock })) },
        // The cluster's name server has a private address.
        { ports: ['UDP', 'TCP'].map((protocol) => ({ protocol, port: 53 })) },
      ],
    }),
  ];
}

export async function applyPolicies({ networking, namespace }: Api, rules: NetworkRules): Promise<void> {
  const apply = (body: ReturnType<typeof policiesFor>[number]) =>
    networking
      .replaceNamespacedNetworkPolicy({ namespace, name: body.metadata.name, body })
      .catch((error: unknown) =>
        statusOf(error) === 404 ? networking.createNamespacedNetworkPolicy({ namespace, body }) : Promise.reject(error),
      )
      // Another start has just written the same.
      .catch(ignoringStatus(409));
  await Promise.all(policiesFor(rules).map(apply));
}
