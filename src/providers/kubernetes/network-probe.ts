/** Tests whether the cluster enforces network policies. A cluster accepts policies even if its CNI ignores them. */
import { isIP } from 'node:net';
import type { V1Pod } from '@kubernetes/client-node';
import { delay } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { nameOf, type Owner } from '../common.js';
import { type NetworkRules, resolversIn } from '../network-rules.js';
import { type Findings, isNodeReached } from './network-findings.js';
import { networkLabels, PROBE_PORT, probeLabels } from './network-policies.js';
import { type PodOptions, probePodFor } from './pod.js';
import type { Pods, Timeouts } from './pods.js';

/** Some CNIs apply a policy to a new Pod only after a while. */
const ENFORCEMENT_MS_MAX = 15 * SECOND_MS;
const RETRY_MS = 500;

/** If the daemon dies during a probe, the cluster ends the probe's Pods after this long. */
const LIFETIME_MS = 35 * MINUTE_MS;

const SERVE = [
  'bash',
  '-c',
  `for family in 4 6; do socat TCP$family-LISTEN:${PROBE_PORT},fork,reuseaddr$only 'EXEC:echo reached' & only=,ipv6only; done; wait`,
];
const WAIT = ['sleep', 'infinity'];

/** Prints a word either way, so that a failed exec, which prints nothing, is not mistaken for a blocked connection. */
const KNOCK = `socat -u "TCP:$1:${PROBE_PORT},connect-timeout=2" - 2>/dev/null || echo blocked`;

/** The one port that every node has open. A node's firewall may drop connections to a closed port, yet admit others. */
const KUBELET_PORT = 10250;

/** Connects and closes, and neither sends nor reads a byte. Prints `connected`, or the error. */
const CONNECT = 'LC_ALL=C socat -u /dev/null "TCP:$1:$2,connect-timeout=3" 2>&1 && echo connected || true';

/**
 * Starts three Pods: a listener, a free Pod and an isolated Pod. The network works if the free Pod reaches the
 * listener. Policies are enforced if the isolated Pod does not. The isolated Pod then tries its own node.
 */
export async function probeNetwork(
  pods: Pods,
  options: Owner & PodOptions & Timeouts,
  rules: NetworkRules,
  image: string,
): Promise<Findings> {
  const roles = [
    { name: nameOf(options, 'probe-server'), labels: probeLabels(rules), command: SERVE },
    { name: nameOf(options, 'probe-free'), labels: probeLabels(rules), command: WAIT },
    { name: nameOf(options, 'probe-isolated'), labels: networkLabels(rules, 'none'), command: WAIT },
  ] as const;
  const removeAll = () => Promise.all(roles.map(({ name }) => pods.remove(name)));
  await removeAll();
  try {
    const starts = roles.map(({ command, ...metadata }) =>
      pods.start(probePodFor(metadata, { image, command, lifetimeMs: LIFETIME_MS }, options), options),
    );
    await Promise.allSettled(starts);
    const [server, , isolatedPod]: V1Pod[] = await Promise.all(starts);
    const address = server?.status?.podIP ?? '';
    const run = async (pod: string, script: string, ...args: string[]) =>
      (await pods.run(pod, ['bash', '-c', script, '-', ...args])).trim();
    const knock = (pod: string) => run(pod, KNOCK, hostOf(address));
    const [, free, isolated] = roles;
    const isReached = async () => (await knock(free.name)) === 'reached';
    if (!(await eventually(isReached))) throw unconnected();
    const isEnforced = await eventually(async () => (await knock(isolated.name)) === 'blocked' && isReached());
    if (!isEnforced && (await knock(isolated.name)) !== 'reached') throw unconnected();
    const connect = (to: string, port: number) => run(isolated.name, CONNECT, hostOf(to), String(port));
    const [listener, ...nodes] = await Promise.all([
      connect(address, PROBE_PORT),
      ...nodeAddressesOf(isolatedPod).map((node) => connect(node, KUBELET_PORT)),
    ]);
    return {
      isEnforced,
      reachesNode: nodes.some((node) => isNodeReached({ node, listener })),
      resolvers: resolversIn(await pods.run(free.name, ['cat', '/etc/resolv.conf'])),
    };
  } finally {
    await removeAll();
  }
}

const hostOf = (address: string) => (isIP(address) === 6 ? `[${address}]` : address);

/** A dual-stack node has an address in each family. */
function nodeAddressesOf(pod: V1Pod | undefined): string[] {
  const { hostIP, hostIPs = [] } = pod?.status ?? {};
  if (hostIP) return [...new Set([hostIP, ...hostIPs.map(({ ip }) => ip)])];
  throw new ComputerError('provider-unavailable', "The cluster does not give the address of the probe's node.", {
    reason: 'policies_untested',
  });
}

async function eventually(holds: () => Promise<boolean>): Promise<boolean> {
  for (const deadline = performance.now() + ENFORCEMENT_MS_MAX; performance.now() < deadline; await delay(RETRY_MS))
    if (await holds()) return true;
  return false;
}

function unconnected(): ComputerError {
  return new ComputerError(
    'provider-unavailable',
    "The network policies cannot be tested, since one of the probe's Pods does not reach another.",
    {
      reason: 'policies_untested',
      hint: `Let the namespace's Pods with the label computerd.probe reach each other on port ${PROBE_PORT}.`,
    },
  );
}
