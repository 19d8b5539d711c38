// A further real engine, with a bridge, in a network namespace of its own.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { hostOf, startEngine, stopEngine } from '../../dist/daemon/setup/private-engine.js';
import { Engine } from '../../dist/src/providers/docker/engine.js';
import { docker } from './engine.js';

/** A private address, which only a test's own namespace can answer at. */
export const NAME_SERVER = '10.77.0.2';

/** As on a cloud's network, below Ethernet's. */
export const MTU = 1400;

export class SecondEngine {
  #directory = mkdtempSync(join(tmpdir(), 'engine-'));
  #home = { run: join(this.#directory, 'run'), data: this.#directory };
  host = hostOf(this.#home);

  get pid() {
    return Number(readFileSync(join(this.#home.run, 'pid'), 'utf8'));
  }

  /** Each start is in a new namespace, as after a reboot. */
  async start() {
    await startEngine(this.#home, ['unshare', '--net', 'dockerd', `--dns=${NAME_SERVER}`, `--mtu=${MTU}`]);
    this.docker = (await new Engine({ host: this.host }).connect()).docker;
  }

  /** Copies an image from the first engine, since this one reaches nothing. */
  async load(image) {
    await finished((await this.docker.loadImage(await docker.getImage(image).get())).resume());
  }

  stop() {
    return stopEngine(this.#home);
  }

  /** As a crash would end it: its containers are left behind. */
  kill() {
    const containerd = Number(readFileSync(join(this.#home.run, 'exec/containerd/containerd.pid'), 'utf8'));
    for (const pid of [this.pid, containerd]) process.kill(pid, 'SIGKILL');
  }

  async dispose() {
    await this.stop();
    // It leaves one behind for a container on its host's network, and more when it is killed.
    const mounts = readFileSync('/proc/mounts', 'utf8')
      .split(' ')
      .filter((word) => word.startsWith(`${this.#directory}/`));
    for (const path of mounts.reverse()) execFileSync('umount', [path]);
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
