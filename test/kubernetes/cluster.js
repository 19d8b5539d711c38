// The test cluster, as a process that is in its network namespace sees it.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Set by `run.mjs`. Without it the tests use Docker alone. */
const directory = process.env.TEST_CLUSTER;

export const cluster = directory && JSON.parse(readFileSync(join(directory, 'cluster.json'), 'utf8'));

/** As the cluster's admin, and in the Computers' namespace unless another is named. */
export async function kubectl(args, input) {
  const all = ['--kubeconfig', join(directory, 'admin.yaml'), '--cache-dir', join(directory, 'cache'), ...args];
  const running = promisify(execFile)(cluster.kubectl, all, { maxBuffer: 2 ** 26 });
  running.child.stdin.end(input && JSON.stringify(input));
  return (await running).stdout.trim();
}

export async function read(...what) {
  return JSON.parse(await kubectl(['get', '--namespace=computers', '--output=json', ...what]));
}

export async function podOf(bot) {
  return read('pod', (await bot.computer.get()).containerId.split('/')[0]);
}

/** What a daemon has in the cluster, in the form of the engine's `leftovers`. */
export async function leftInCluster(instanceId) {
  const { items } = await read('pods,persistentvolumeclaims', `--selector=computerd.instance=${instanceId}`);
  const all = (kind) => items.filter((item) => item.kind === kind).map(({ metadata }) => metadata);
  return {
    containers: all('Pod').map(({ name, uid }) => `${name}/${uid}`),
    volumes: all('PersistentVolumeClaim').map(({ name }) => name),
  };
}

/** Runs a program in the node's namespaces. */
export function onNode(program, args, options) {
  return promisify(execFile)('nsenter', [...cluster.enter, program, ...args], options);
}
