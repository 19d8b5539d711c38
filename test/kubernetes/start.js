// Installs and starts the test cluster, and gives it the images, volumes and shipped manifests that the tests need.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { aptInstall, isInstalled } from '../../dist/daemon/setup/system.js';
import { engineHost, QUIETLY } from '../support/engine.js';
import { ensureProgram } from '../support/tools.js';

const VERSION = '1.34';
const PROGRAMS = {
  etcd: 'etcd',
  'kube-apiserver': `kubernetes-server=${VERSION}`,
  kubelet: `kubernetes-node=${VERSION}`,
  kubectl: `kubernetes-client=${VERSION}`,
};

/** Nothing provisions or recycles volumes here, so there is one for each claim that the tests will make. */
const VOLUMES = 400;

async function install() {
  const debian = { containerd: 'containerd', ip: 'iproute2', openssl: 'openssl' };
  const missing = Object.keys(debian).flatMap((program) => (isInstalled(program) ? [] : debian[program]));
  if (!existsSync('/usr/lib/cni/bridge')) missing.push('containernetworking-plugins');
  if (missing.length > 0) await aptInstall(QUIETLY, ...missing);
  return Object.entries(PROGRAMS).map(([program, from]) => {
    const path = ensureProgram(program, from);
    if (!path) throw new Error(`Install ${program} or micromamba.`);
    return path;
  });
}

function storage(directory) {
  const volume = (_, index) => {
    const path = join(directory, 'volumes', String(index));
    mkdirSync(path, { recursive: true });
    const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'Exists' }];
    return {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: `local-${index}` },
      spec: {
        storageClassName: 'local',
        capacity: { storage: '1Ti' },
        accessModes: ['ReadWriteOnce'],
        local: { path },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
      },
    };
  };
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'local', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: 'kubernetes.io/no-provisioner',
    volumeBindingMode: 'WaitForFirstConsumer',
  };
  return { apiVersion: 'v1', kind: 'List', items: [storageClass, ...Array.from({ length: VOLUMES }, volume)] };
}

/** The shipped manifests with another image, and without the daemon, which one test starts itself. */
function writeOverlay(directory, images) {
  execFileSync('cp', ['-R', 'kubernetes', join(directory, 'shipped')]);
  const [newName, newTag] = images.daemon.split(':');
  const overlay = {
    resources: ['../shipped'],
    images: [{ name: 'registry.example/computerd', newName, newTag }],
    replicas: [{ name: 'computerd', count: 0 }],
  };
  mkdirSync(join(directory, 'overlay'));
  writeFileSync(join(directory, 'overlay/kustomization.yaml'), JSON.stringify(overlay));
}

/** Resolves to its directory, the arguments of `nsenter` for its network, and a function that ends it. */
export async function startCluster(images) {
  const programs = await install();
  const directory = mkdtempSync(join(tmpdir(), 'computerd-cluster-'));
  const env = {
    PATH: [...programs.map(dirname), process.env.PATH].join(delimiter),
    HOME: directory,
    KUBECONFIG: join(directory, 'admin.yaml'),
    SANDBOX_IMAGE: `docker.io/library/${images.sandbox}`,
  };
  const namespaces = ['--net', '--mount', '--pid', '--fork', '--mount-proc', '--kill-child'];
  const node = spawn('unshare', [...namespaces, 'bash', resolve('test/kubernetes/node.sh')], {
    cwd: directory,
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
    // Ctrl-C is for the tests. The cluster ends after them.
    detached: true,
  });
  const exited = once(node, 'exit');
  const enter = [`--mount=/proc/${node.pid}/ns/mnt`, `--pid=/proc/${node.pid}/ns/pid_for_children`];
  const network = `--net=/proc/${node.pid}/ns/net`;
  const kubectl = (args, input) =>
    execFileSync('nsenter', [network, 'kubectl', ...args], {
      env,
      input: input && JSON.stringify(input),
      encoding: 'utf8',
    });
  const stop = async () => {
    try {
      // Containers that are ended in order leave no control groups on the host.
      if (node.exitCode === null)
        kubectl(['delete', 'daemonsets,statefulsets,pods', '--all', '--all-namespaces', '--timeout=60s']);
    } finally {
      node.stdin.end();
      await exited;
      rmSync(directory, { recursive: true, force: true });
    }
  };

  try {
    await Promise.race([once(createInterface(node.stdout), 'line'), exited]);
    if (node.exitCode !== null) throw new Error(`The cluster did not start.\n${lastLogLines(directory)}`);
    const saved = spawn('docker', ['--host', engineHost, 'save', ...Object.values(images)], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const importer = spawn('nsenter', [...enter, 'ctr', '--namespace=k8s.io', 'images', 'import', '-'], {
      stdio: ['pipe', 'ignore', 'inherit'],
    });
    const [, [code]] = await Promise.all([pipeline(saved.stdout, importer.stdin), once(importer, 'exit')]);
    if (code !== 0) throw new Error('The images could not be imported.');

    kubectl(['create', '--filename=-'], storage(directory));
    writeOverlay(directory, images);
    kubectl(['apply', '--kustomize', join(directory, 'overlay')]);
    kubectl(['rollout', 'status', '--namespace=computerd-nodes', 'daemonset/seccomp', '--timeout=120s']);

    // Every daemon of the tests has only what the shipped Role gives.
    const token = kubectl(['create', 'token', '--namespace=computerd', 'computerd', '--duration=24h']).trim();
    const kubeconfig = join(directory, 'daemon.yaml');
    writeFileSync(kubeconfig, readFileSync(env.KUBECONFIG, 'utf8').replace(/token: "\w+"/, `token: "${token}"`));
    const { image: _, ...shipped } = JSON.parse(readFileSync('kubernetes/config.json', 'utf8')).providers[0];
    // Its CNI is a bare bridge.
    const provider = { ...shipped, kubeconfig, unenforcedNetwork: true, requests: { cpus: 0.01, memoryMiB: 16 } };
    const facts = { directory, kubectl: programs.at(-1), enter, images, provider };
    writeFileSync(join(directory, 'cluster.json'), JSON.stringify(facts));
    return { directory, network, stop };
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  }
}

function lastLogLines(directory) {
  const logs = existsSync(join(directory, 'log')) ? readdirSync(join(directory, 'log')) : [];
  const tail = (name) => `${name}:\n${readFileSync(join(directory, 'log', name), 'utf8').slice(-1500)}`;
  return logs
    .filter((name) => name.endsWith('.log'))
    .map(tail)
    .join('\n');
}
