// @module-tag own-daemon
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { provider as schema } from '../../dist/daemon/config/providers.js';
import { guestBundle } from '../../dist/daemon/setup/assets.js';
import { GuestLink } from '../../dist/src/computers/link/guest-link.js';
import { KubernetesProvider } from '../../dist/src/providers/kubernetes/kubernetes-provider.js';
import { podNameOf } from '../../dist/src/providers/kubernetes/pod-status.js';
import { NO_IMAGE, providerContract, SPEC } from '../providers/contract.js';
import { browserOf, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { listen } from '../support/proxies.js';
import { cluster, kubectl, onNode, podOf, read } from './cluster.js';

const withProvider = (more) => ({ providers: [{ ...cluster.provider, ...more }] });
const assign = (host, configuration) => host.client.computer.assign({ userId: 'user', configuration });

function providerFor(instanceId) {
  const options = { ...schema.parse(cluster.provider), guestBundle: guestBundle(), diskReserveMiB: 0 };
  return new KubernetesProvider({ ...options, network: { name: 'contract', allow: [] }, instanceId });
}

describe('the contract', () => providerContract(providerFor, cluster.images.computer));

test('without a metrics server, usage has the running time and says that the rest is unmeasured', async ({ host }) => {
  await host.open();
  const [{ runningMs, unmeasuredMs, cpuMs }] = (await host.client.usage.get()).users;
  expect(runningMs).toBeGreaterThan(0);
  expect([unmeasuredMs, cpuMs]).toEqual([runningMs, 0]);
});

test("a Pod's own traffic is counted from outside the Computer", async ({ startHost }) => {
  const server = createServer((socket) => socket.end(Buffer.alloc(20_000_000)));
  await listen(server, 0, '10.88.0.1');
  const host = await startHost({ network: { internet: true, name: 'metered' } });
  const bot = await host.open();
  expect(await sh(bot, `wc -c </dev/tcp/10.88.0.1/${server.address().port}`)).toBe('20000000');
  const own = Number(await sh(bot, "awk '/eth0/ { print $2 + $10 }' /proc/net/dev"));
  await expect.poll(async () => (await host.client.usage.get()).users[0].networkBytes / own).toBeCloseTo(1, 2);
  expect(await sh(bot, 'pgrep -fc "proc/net/de[v]" || true')).toBe('0');
});

test('a Pod has no privileges and no token, has its limits, and leaves Chromium its sandbox', async ({ host }) => {
  await assign(host, { resources: { memoryMiB: 1500, cpus: 1.5, shmMiB: 128, diskMiB: 3000 } });
  const bot = await host.open();
  const status = await sh(bot, `grep -E '^(Uid|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | xargs`);
  expect(status).toBe('1000 0000000000000000 1 2');
  expect(await sh(bot, 'find /run -name secrets; compgen -e KUBERNETES || true; ulimit -Hc; hostname')).toBe(
    '0\ncomputer',
  );
  expect(await sh(bot, 'stat -c %U:%a /workspace; ls ~/.bashrc')).toBe('box:755\n/home/box/.bashrc');
  expect(await sh(bot, 'df -m --output=size /dev/shm | tail -n 1')).toBe('128');
  const limit = 'cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true';
  expect(await sh(bot, limit)).toBe(String(1500 * 2 ** 20));
  const { spec, metadata } = await podOf(bot);
  expect(spec.containers[0].resources.limits).toMatchObject({ cpu: '1500m', 'ephemeral-storage': '3000Mi' });
  expect((await read('pvc', metadata.name)).spec.storageClassName).toBe('local');
  await browserOf(bot).perform('snapshot');
  const { checks } = await bot.computer.doctor();
  expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
  expect(checks).toContainEqual(expect.objectContaining({ name: 'sandbox', status: 'pass' }));
});

test("under the runtime's own seccomp profile the browser still works", async ({ startHost }) => {
  const bot = await (await startHost(withProvider({ seccompProfile: undefined }))).open();
  await serveSite(bot);
  await browserOf(bot).signIn('ada');
  expect(await browserOf(bot).who()).toBe('ada');
  expect((await bot.computer.doctor()).checks).toContainEqual(
    expect.objectContaining({ name: 'sandbox', status: 'fail' }),
  );
});

test('the Role gives nothing beyond the Computers of one namespace', async () => {
  const rightsOf = async (account, namespace) => {
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectRulesReview', spec: { namespace } };
    const as = `--as=system:serviceaccount:computerd:${account}`;
    const { status } = JSON.parse(
      await kubectl(['create', '--filename=-', '--validate=false', '--output=json', as], review),
    );
    return status.resourceRules.map(({ resources, verbs }) => `${resources}: ${verbs}`);
  };
  const granted = async (namespace) => {
    const [ours, anyone] = await Promise.all([rightsOf('computerd', namespace), rightsOf('default', namespace)]);
    return ours.filter((right) => !anyone.includes(right)).sort();
  };
  expect(await granted('computers')).toEqual([
    'events: list',
    'networkpolicies: create,update',
    'persistentvolumeclaims: create,delete,get',
    'pods/exec: create,get',
    'pods/log: get',
    'pods: create,delete,get,list,watch',
    'pods: get', // Of the metrics API.
  ]);
  expect([await granted('computerd'), await granted('computerd-nodes')]).toEqual([[], []]);
});

test('the stream of a Pod that the cluster gives up is dropped, though its guest goes on', async () => {
  const provider = providerFor('givenup');
  const watching = new AbortController();
  onTestFinished(async () => {
    watching.abort();
    await provider.remove('c1').then(() => provider.removeVolumes('c1'));
  });
  const { containerId } = await provider.start({ ...SPEC, image: cluster.images.computer });
  await new Promise((listed) => provider.watch(listed, watching.signal).catch(() => {}));
  const link = new GuestLink(await provider.connect(containerId, 30_000));
  const { guestId } = await link.call('hello', {});

  // What the control plane writes when a node falls silent. This one's kubelet soon corrects it.
  const patch = JSON.stringify({ status: { conditions: [{ type: 'Ready', status: 'False' }] } });
  await kubectl(['patch', '--namespace=computers', 'pod', podNameOf(containerId), '--subresource=status', '-p', patch]);
  await expect.poll(() => link.ended.aborted).toBe(true);
  const again = new GuestLink(await vi.waitUntil(() => provider.connect(containerId, 0), 60_000));
  expect(await again.call('hello', {}).finally(() => again.close())).toMatchObject({ guestId });
});

test('policies isolate every Pod, and let out only those with a network', async ({ startHost }) => {
  const host = await startHost({ network: { internet: true, name: 'policed', allow: ['10.1.2.3', 'fd00::/64'] } });
  await assign(host, { network: 'none' });
  await host.client.computer.assign({ userId: 'listed', configuration: { network: { allow: [] } } });
  const pods = await Promise.all(['user', 'listed', 'other'].map((userId) => host.open('bot', userId).then(podOf)));
  const [isolating, letting] = (await read('networkpolicies', 'policed-isolated', 'policed-egress')).items.map(
    ({ spec }) => spec,
  );
  const selects = ({ podSelector }) =>
    pods.map(({ metadata }) =>
      Object.entries(podSelector.matchLabels).every(([name, value]) => metadata.labels[name] === value),
    );
  expect([selects(isolating), selects(letting)]).toEqual([
    [true, true, true],
    [false, false, true],
  ]);
  expect(isolating).toEqual({ podSelector: isolating.podSelector, policyTypes: ['Ingress', 'Egress'] });
  expect(letting.egress[0].to.map(({ ipBlock }) => ipBlock)).toEqual([
    { cidr: '0.0.0.0/0', except: expect.arrayContaining(['10.0.0.0/8', '169.254.0.0/16']) },
    { cidr: '::/0', except: expect.arrayContaining(['fc00::/7']) },
    { cidr: '10.1.2.3/32' },
    { cidr: 'fd00::/64' },
  ]);

  await kubectl(['delete', '--namespace=computers', 'networkpolicy', 'policed-isolated']);
  for (let count = 0; count < 3; count++) await host.health();
  await expect(read('networkpolicy', 'policed-isolated'), 'A readiness probe has written it.').rejects.toThrow(
    'not found',
  );
  await host.client.computer.rebind({ userId: 'user' });
  await read('networkpolicy', 'policed-isolated');
});

const probing = (name, more) => ({ ...withProvider({ unenforcedNetwork: false, ...more }), network: { name } });
const probePodsOf = async (host) =>
  (await read('pods')).items.filter(({ metadata }) => metadata.name.includes(`${host.instanceId}-kubernetes-probe-`));

const NODE = '10.88.0.1';

/** Does what a CNI would do, a little late: runs `script` in the network of the probe's isolated Pod. */
async function isolate(host, script) {
  const isolated = ({ metadata, status }) => metadata.labels['computerd.isolated'] && status.podIP;
  const { status } = await vi.waitUntil(async () => (await probePodsOf(host)).find(isolated), 60_000);
  const inPod = `if ip address | grep -q " ${status.podIP}/"; then ${script}; fi`;
  await onNode('sh', ['-c', 'for space in /run/netns/*; do nsenter --net=$space sh -c "$0"; done; true', inPod]);
}

const CUT_OFF_PODS = 'ip rule add to 10.88.0.0/24 priority 2 prohibit';
const SPARE_NODE = `ip rule add to ${NODE} priority 1 lookup main && ${CUT_OFF_PODS}`;
/** Packets for the node go to a hardware address that nobody has, so a connection times out. */
const DROP_NODE = `ip neighbour replace ${NODE} lladdr 02:00:00:00:00:01 dev eth0 && ${SPARE_NODE}`;

test('no Computer starts where a Pod reaches its node, until the operator accepts that', async ({ startHost }) => {
  const host = await startHost(probing('spared'));
  const cause = {
    message: expect.stringContaining('has reached its node'),
    hint: expect.stringContaining('"reachableNode": true'),
  };
  const [refusal] = await Promise.all([failure(host.open()), isolate(host, SPARE_NODE)]);
  expect(refusal).toMatchObject({ reason: 'node_reachable', ...cause });
  expect(await host.health()).toMatchObject({ status: 503, warnings: [{ name: 'network-unrestricted', ...cause }] });
  expect(await host.cli(['doctor'])).toMatchObject({ code: 1, stdout: cause.hint });
  expect([await host.leftovers(), await probePodsOf(host)]).toEqual([{ containers: [], volumes: [] }, []]);

  await host.stop();
  await host.start(probing('spared', { reachableNode: true }));
  const [bot] = await Promise.all([host.open(), isolate(host, SPARE_NODE)]);
  expect([await sh(bot, 'echo up'), await host.warnings()]).toEqual(['up', []]);
});

test('no Computer starts on a cluster that ignores policies', async ({ startHost }) => {
  const host = await startHost(probing('ignored', { reachableNode: true }));
  const cause = {
    message: expect.stringContaining('ignores network policies'),
    hint: expect.stringContaining('unenforcedNetwork'),
  };
  expect(await failure(host.open())).toMatchObject({ reason: 'policies_ignored', ...cause });
  expect(await host.health()).toMatchObject({ status: 503, warnings: [{ name: 'network-unrestricted', ...cause }] });
  expect([await host.leftovers(), await probePodsOf(host)]).toEqual([{ containers: [], volumes: [] }, []]);
});

test("where the isolated Pod is cut off Computers start, with port 53 only to the cluster's name servers", async ({
  startHost,
}) => {
  const host = await startHost(probing('enforced'));
  const opening = host.open();
  await isolate(host, DROP_NODE);
  expect(await sh(await opening, 'echo up')).toBe('up');
  expect([await host.warnings(), await probePodsOf(host)]).toEqual([[], []]);
  const [, names, ...further] = (await read('networkpolicy', 'enforced-egress')).spec.egress;
  expect([names.ports.map(({ port }) => port), further]).toEqual([[53, 53], []]);
  expect(names.to).toMatchObject([
    { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } }, podSelector: {} },
    { ipBlock: { cidr: '10.96.0.10/32' } },
  ]);
  expect((await read('networkpolicy', 'enforced-probe')).spec.ingress[0].from).toEqual([{ podSelector: {} }]);
});

test("a Pod has the operator's labels, annotations and tolerations, a small claim, and keeps autoscalers off", async ({
  startHost,
}) => {
  const tolerations = [{ key: 'pool', operator: 'Equal', value: 'computers', effect: 'NoSchedule' }];
  const annotations = { note: 'any text', 'karpenter.sh/do-not-disrupt': 'false' };
  const host = await startHost(withProvider({ labels: { team: 'agents' }, annotations, tolerations }));
  const { metadata, spec } = await podOf(await host.open());
  expect(metadata).toMatchObject({
    labels: { team: 'agents' },
    annotations: { ...annotations, 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' },
  });
  expect(spec.tolerations).toContainEqual(tolerations[0]);
  expect((await read('pvc', metadata.name)).spec.resources.requests.storage).toBe('18Gi');
});

test('a start outlasts a slow provisioner and a first failed pull', async ({ startHost }) => {
  const image = `${NO_IMAGE.split('/')[0]}/late:1`;
  const host = await startHost(withProvider({ image, storageClass: 'slow', scheduleTimeoutMs: 1000 }));
  const opening = host.open();
  const pod = async () => (await read('pods', `--selector=computerd.instance=${host.instanceId}`)).items[0];
  const ageMs = async () => Date.now() - Date.parse((await pod())?.metadata.creationTimestamp);
  await expect.poll(ageMs).toBeGreaterThan(4000);
  expect((await pod()).status.conditions).toMatchObject([{ reason: 'Unschedulable' }]);
  const { items } = await read('persistentvolumes');
  const free = items.find(({ status }) => status.phase === 'Available').metadata.name;
  await kubectl(['patch', 'persistentvolume', free, '--patch={"spec":{"storageClassName":"slow"}}']);
  await expect.poll(async () => (await pod()).status.initContainerStatuses?.[0].state.waiting?.reason).toMatch(/Pull/);
  await onNode('ctr', ['--namespace=k8s.io', 'images', 'tag', `docker.io/library/${cluster.images.computer}`, image]);
  expect(await sh(await opening, 'echo up')).toBe('up');
});

test("the recipe's placement replaces the provider's, and a Pod that fits nowhere is unschedulable", async ({
  startHost,
}) => {
  const runtimeClass = {
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'plain' },
    handler: 'runc',
  };
  await kubectl(['apply', '--filename=-'], runtimeClass);
  const host = await startHost(
    withProvider({
      nodeSelector: { pool: 'none' },
      storageClass: 'none',
      runtimeClass: 'plain',
      scheduleTimeoutMs: 3000,
      startTimeoutMs: 20_000,
    }),
  );
  const unschedulable = (words) => ({
    code: 'provider-unavailable',
    reason: 'unschedulable',
    message: expect.stringMatching(`^The Pod is unschedulable: .*${words}`),
  });
  expect(await failure(host.open())).toMatchObject(unschedulable('PersistentVolumeClaim'));
  await assign(host, { kubernetes: { storageClass: 'local' } });
  expect(await failure(host.open())).toMatchObject(unschedulable('selector'));
  expect(await host.leftovers()).toEqual({ containers: [], volumes: [] });

  const nodeSelector = { 'kubernetes.io/hostname': 'node' };
  await assign(host, { kubernetes: { storageClass: 'local', nodeSelector } });
  expect((await podOf(await host.open())).spec).toMatchObject({ nodeSelector, runtimeClassName: 'plain' });
});

test('each other way in which a start fails is told in its own words, and leaves no Pod', async ({ startHost }) => {
  const host = await startHost();
  const failureWith = async (recipe) => {
    await assign(host, recipe);
    const { code, reason, message } = await failure(host.open());
    expect(await host.containers()).toEqual([]);
    return `${code} ${reason} ${message}`;
  };
  expect(await failureWith({ image: NO_IMAGE })).toMatch(
    /^provider-unavailable image_pull_failed The image pull failed for 127\S+ .*refused/,
  );
  expect(await failureWith({ image: cluster.images.bare })).toMatch(/^provider-failure .*tini/);
  expect(await failureWith({ packages: ['jq'] })).toMatch(/^capability-unavailable .*packages/);
  expect(await failureWith({ kubernetes: { runtimeClass: 'none' } })).toMatch(/RuntimeClass "none" not found/);

  const late = await startHost(withProvider({ seccompProfile: 'none.json', startTimeoutMs: 8000 }));
  expect(await failure(late.open())).toMatchObject({
    reason: 'start_timeout',
    message: expect.stringContaining('none.json'),
  });
});

test('a provider that cannot be used says why, and keeps the daemon from being ready', async ({ startHost }) => {
  const warningWith = async (more) => {
    const host = await startHost(withProvider(more));
    const { status, warnings } = await host.health();
    expect([status, warnings.length]).toEqual([503, 1]);
    expect(host.log).not.toContain(/token: "(.*)"/.exec(readFileSync(cluster.provider.kubeconfig, 'utf8'))[1]);
    return `${warnings[0].message} ${warnings[0].hint}`;
  };
  expect(await warningWith({ namespace: 'computerd' })).toMatch(/cannot list resource "pods".*rbac\.yaml/);
  expect(await warningWith({ context: 'none' })).toContain('no context "none"');
  expect(await warningWith({ kubeconfig: 'none' })).toContain('ENOENT');
});
