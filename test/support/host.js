// A real daemon in a process of its own, with a state directory of its own.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { createClient } from '../../dist/src/client/index.js';
import { allComputers } from '../../dist/src/protocol/pages.js';
import { cluster, kubectl, leftInCluster } from '../kubernetes/cluster.js';
import { docker, leftovers, removeAll } from './engine.js';
import { withoutAws } from './environment.js';

export const MAIN = fileURLToPath(new URL('../../dist/daemon/main.js', import.meta.url));
const ENVIRONMENT = Object.fromEntries(
  Object.entries(withoutAws()).filter(([name]) => !/^COMPUTERD_|_proxy$/i.test(name)),
);

/** The gateway reaches only what a test names in `allow`, and asks a name server that is not there. */
export const OFFLINE = { internet: false, resolvers: ['127.0.0.1:9'] };

export function spawnCli(args, { env = {}, cwd, main = MAIN, node = process.execPath, launcher = [] } = {}) {
  const [program, ...words] = [...launcher, node, main, ...args];
  return spawn(program, words, { env: { ...ENVIRONMENT, ...env }, cwd });
}

export async function runCli(args, { input = '', ...options } = {}) {
  const child = spawnCli(args, options);
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, 'close'),
  ]);
  return { code, stdout: stdout.toString(), stderr: stderr.toString() };
}

/** The output of a command that the provider runs in a container, so that it needs no guest. */
export async function runBeside(containerId, command) {
  if (cluster)
    return kubectl([
      'exec',
      '--namespace=computers',
      containerId.split('/')[0],
      '--container=computer',
      '--',
      ...command,
    ]);
  const exec = await docker.getContainer(containerId).exec({ Cmd: command, AttachStdout: true, Tty: true });
  return text(await exec.start({ Tty: true }));
}

export class Host {
  directory = mkdtempSync(join(tmpdir(), 'computerd-test-'));
  stateDir = join(this.directory, 'state');
  configFile = join(this.directory, 'config.json');
  log = '';
  /** The User that helpers act for, unless they are given another. */
  userId = 'user';
  /** Another build's script and another Node, to be run in place of these. */
  main;
  node;
  /** A command that the daemon is started through, and what undoes its preparations. */
  launcher;
  afterDisposal;
  #clients = [];

  /** `env` adds to the daemon's variables. */
  constructor(env) {
    this.env = env;
  }

  /** A restart keeps the address, and the configuration unless another is given. */
  async start(config = this.config ?? {}) {
    this.config = config;
    const usual = { logLevel: 'debug', doctor: { dnsName: 'localhost' }, providers: cluster && [cluster.provider] };
    const network = { ...OFFLINE, ...config.network };
    const computer = { pool: 0, ...config.computer };
    writeFileSync(this.configFile, JSON.stringify({ ...usual, ...config, computer, network }));
    const listen = this.url ? new URL(this.url).host : '127.0.0.1:0';
    const args = ['serve', '--json', '--config', this.configFile, '--state-dir', this.stateDir, '--listen', listen];
    this.process = spawnCli(args, { env: this.env, main: this.main, node: this.node, launcher: this.launcher });
    this.exited = once(this.process, 'close').then(([code, signal]) => code ?? signal);
    this.process.stderr.on('data', (data) => {
      this.log += data;
    });
    const [line] = await Promise.race([
      once(createInterface(this.process.stdout), 'line'),
      this.exited.then(() => ['{}']),
    ]);
    const { url } = JSON.parse(line);
    if (!url) throw new Error(`The daemon did not start: ${line}\n${this.log}`);
    this.url = url;
    this.token = readFileSync(join(this.stateDir, 'admin-token'), 'utf8').trim();
    this.client ??= this.connect();
    this.instanceId = (await (await this.post('daemon.status', {})).json()).instanceId;
    return this;
  }

  get ids() {
    return { userId: this.userId, botId: 'bot' };
  }

  get isRunning() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  /** Closes every client, and goes on with a new one for this User. */
  useAs(userId) {
    for (const client of this.#clients.splice(0)) client.close();
    this.userId = userId;
    this.client = this.connect();
    return this;
  }

  /** The client's `userId` is not the SDK's. It tells helpers such as `filesOf` whom to act for. */
  connect(options) {
    const client = { ...createClient({ url: this.url, token: this.token, ...options }), userId: this.userId };
    this.#clients.push(client);
    return client;
  }

  open(botId = 'bot', userId = this.userId) {
    return this.client.open({ userId, botId });
  }

  /** Resolves to the exit code. */
  stop(signal = 'SIGTERM') {
    this.process.kill(signal);
    return this.exited;
  }

  async crashAndRestart() {
    await this.stop('SIGKILL');
    await this.start();
  }

  cli(args, options) {
    return runCli(args, { ...options, env: { COMPUTERD_STATE_DIR: this.stateDir, ...options?.env } });
  }

  async post(method, params, { token = this.token, ...options } = {}) {
    const headers = { authorization: `Bearer ${token}` };
    return fetch(`${this.url}/v1/${method}`, { method: 'POST', headers, body: JSON.stringify(params), ...options });
  }

  async health() {
    const response = await fetch(`${this.url}/readyz`);
    return { status: response.status, ...(await response.json()) };
  }

  async warnings() {
    return (await this.health()).warnings.map(({ name }) => name).filter((name) => !name.startsWith('network-'));
  }

  /** Each series of `/metrics`, without the common prefix. */
  async metrics() {
    const response = await fetch(`${this.url}/metrics`, { headers: { authorization: `Bearer ${this.token}` } });
    const series = (await response.text()).matchAll(/^computerd_(.*) (\S+)$/gm);
    return Object.fromEntries([...series].map(([, name, value]) => [name, Number(value)]));
  }

  async containers() {
    return (await this.leftovers()).containers;
  }

  /** What it has on the engine, and in the cluster if there is one. */
  async leftovers() {
    const [one, other] = await Promise.all([leftovers(this.instanceId), cluster && leftInCluster(this.instanceId)]);
    return {
      containers: one.containers.concat(other?.containers ?? []),
      volumes: one.volumes.concat(other?.volumes ?? []),
    };
  }

  async container(userId = this.userId) {
    return docker.getContainer((await this.client.computer.get({ userId })).containerId);
  }

  async besideGuest(command, userId = this.userId) {
    return runBeside((await this.client.computer.get({ userId })).containerId, command);
  }

  /** Purges each User who has a Computer, and these. */
  async #purge(...userIds) {
    await this.client.daemon.resume();
    const listed = (await allComputers(this.client.computer.list)).map(({ userId }) => userId);
    const purge = (userId) =>
      this.client.computer.destroy({ userId, purge: true, force: true }).catch((error) => {
        // A displaced daemon removes its volumes, and is then refused the purge.
        if (error.reason === 'displaced') return;
        if (error.code !== 'not-found' || listed.includes(userId)) throw error;
      });
    await Promise.all([...new Set([...listed, ...userIds])].map(purge));
  }

  /** Removes a test's Users, tokens and clients. Resolves to what is left on the engine. */
  async reset() {
    await this.#purge(this.userId);
    for (const { id } of (await this.client.token.list()).tokens) await this.client.token.revoke({ id });
    for (const { id } of (await this.client.webhook.list()).webhooks) await this.client.webhook.delete({ id });
    return this.useAs('user').leftovers();
  }

  /** Destroys every Computer and stops the daemon. Resolves to its exit code, and what it left on the engine. */
  async dispose() {
    try {
      if (!this.isRunning) await this.start();
      await this.#purge();
      return { exitCode: await this.stop(), ...(await this.leftovers()) };
    } finally {
      await this.discard();
    }
  }

  /** Kills the daemon, and removes all that it had. */
  async discard() {
    for (const client of this.#clients) client.close();
    await this.stop('SIGKILL');
    await removeAll(this.instanceId);
    rmSync(this.directory, { recursive: true, force: true });
    this.afterDisposal?.();
  }
}
