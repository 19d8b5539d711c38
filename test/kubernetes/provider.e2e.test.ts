import { readFileSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { guestBundle } from '../../dist/daemon/assets.js';
import { provider as schema } from '../../dist/daemon/config/providers.js';
import { KubernetesProvider } from '../../dist/src/providers/kubernetes/kubernetes-provider.js';
import { NO_IMAGE, providerContract } from '../providers/contract.js';
import { browserOf, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { cluster, kubectl, podOf, read } from './cluster.js';

const withProvider = (more) => ({ providers: [{ ...cluster.provider, ...more }] });
const assign = (host, configuration) => host.client.computer.assign({ userId: 'user', configuration });

describe('the contract', () => {
  const options = { ...schema.parse(cluster.provider), guestBundle: guestBundle(), diskReserveMiB: 0 };
  const network = { name: 'contract', allow: [] };
  providerContract(
    (instanceId) => new KubernetesProvider({ ...options, network, instanceId }),
    cluster.images.computer,
  );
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

test('the Role gives nothing beyond the Pods and claims of one namespace', async () => {
  const can = (question) =>
    kubectl(['auth', 'can-i', ...question.split(' '), '--as=system:serviceaccount:computerd:computerd']).catch(
      ({ stdout }) => stdout.trim(),
    );
  const questions = [
    'create pods -n computers',
    'create pods -n computerd',
    'get secrets -n computers',
    'patch pods -n computers',
    'list nodes',
  ];
  expect(await Promise.all(questions.map(can))).toEqual(['yes', 'no', 'no', 'no', 'no']);
});

test('policies isolate every Pod, and let out only those with a network', async ({ startHost }) => {
  const host = await startHost({ network: { name: 'policed', allow: ['10.1.2.3', 'fd00::/64'] } });
  await assign(host, { network: 'none' });
  const [closed, open] = await Promise.all([host.open().then(podOf), host.open('bot', 'other').then(podOf)]);
  const [isolating, letting] = (await read('networkpolicies', 'policed-isolated', 'policed-egress')).items.map(
    ({ spec }) => spec,
  );
  const selects = ({ podSelector }) =>
    [closed, open].map(({ metadata }) =>
      Object.entries(podSelector.matchLabels).every(([name, value]) => metadata.labels[name] === value),
    );
  expect([selects(isolating), selects(letting)]).toEqual([
    [true, true],
    [false, true],
  ]);
  expect(isolating).toEqual({ podSelector: isolating.podSelector, policyTypes: ['Ingress', 'Egress'] });
  expect(letting.egress[0].to.map(({ ipBlock }) => ipBlock)).toEqual([
    { cidr: '0.0.0.0/0', except: expect.arrayContaining(['10.0.0.0/8', '169.254.0.0/16']) },
    { cidr: '::/0', except: expect.arrayContaining(['fc00::/7']) },
    { cidr: '10.1.2.3/32' },
    { cidr: 'fd00::/64' },
  ]);

  await kubectl(['delete', '--namespace=computers', 'networkpolicy', 'policed-isolated']);
  await expect.poll(() => host.health().then(() => read('networkpolicy', 'policed-isolated'))).toBeDefined();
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
