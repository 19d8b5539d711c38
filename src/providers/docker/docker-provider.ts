import { basename } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type Docker from 'dockerode';
import { onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import { freeBytesAt } from '../../state/free-space.js';
import { CONTINUE_COMMAND, relayCommand } from '../../wire/guest.js';
import { LABELS, labelFilterOf, labelsOf, nameOf, type Owner, VOLUMES } from '../common.js';
import type {
  ContainerFacts,
  ContainerSpec,
  Counters,
  DiskUsage,
  Provider,
  SpareMarks,
  StartedContainer,
} from '../provider.js';
import { type ContainerOptions, containerConfig, guestArchive } from './container.js';
import { CounterReader } from './counters.js';
import { DerivedImages } from './derived-images.js';
import { DirectSockets } from './direct-sockets.js';
import { DiskGauge } from './disk-gauge.js';
import { measureDisk, meterNameOf } from './disk-usage.js';
import type { EngineAddress } from './endpoint.js';
import { Engine, ignoringStatus, statusOf } from './engine.js';
import { execStream, lastLinesOf } from './exec-stream.js';
import { Firewall, type FirewallOptions, type Guarded } from './firewall.js';
import { removeContainer } from './helper.js';
import { Images } from './images.js';
import { type Controller, missingControllers } from './limits.js';
import { spareMarksOn } from './spare-marks.js';

const CHECK_MS_MAX = 5 * SECOND_MS;

/** The warning to raise for each `reason` with which a check can fail. */
const WARNINGS: Record<string, Warning['name']> = {
  image_missing: 'image-missing',
  limits_unavailable: 'limits-unavailable',
};

/** 128 plus SIGKILL. */
const KILLED = 137;

/** The exit code of a container that the engine found dead at its own start, which is then the time that it gives. */
const FOUND_DEAD = 255;

const NAME_TAKEN = 409;

export interface DockerProviderOptions extends EngineAddress, Owner {
  guestBundle: Buffer;
  runtime?: string;
  /** Where `DirectSockets` may make its directories. Without it every guest is reached through the engine. */
  socketDirectory?: string;
  /** The limits that Computers may go without, if the engine cannot apply them. */
  unlimited?: Controller[];
  /** Without it no Computer is connected directly, and nothing on the engine's host is changed. */
  firewall?: FirewallOptions;
}

export class DockerProvider implements Provider {
  readonly id: string;
  readonly capabilities = ['pause', 'packages'] as const;
  readonly statusLagMs = 2 * SECOND_MS;
  readonly countersMs = 5 * SECOND_MS;
  readonly spareMarks: SpareMarks;
  readonly #options: DockerProviderOptions;
  readonly #engine: Engine;
  readonly #derived: DerivedImages;
  readonly #firewall?: Firewall;
  readonly #gauge: DiskGauge;
  readonly #counters: CounterReader;
  readonly #sockets?: DirectSockets;
  /** The names of containers that have a directory for sockets, by id, so that a download waits for no engine. */
  readonly #mounted = new Map<string, string>();
  #canMount = true;
  #archive?: Promise<Buffer>;
  /** The measurements in progress, by volume set. */
  readonly #measuring = new Map<string, Promise<DiskUsage>>();

  constructor(options: DockerProviderOptions) {
    this.id = options.id;
    this.#options = options;
    this.#engine = new Engine(options);
    this.#derived = new DerivedImages(new Images(this.#engine));
    this.#firewall = options.firewall && new Firewall(options.firewall, this.#nameOf('firewall'));
    this.#gauge = new DiskGauge(this.#engine, this.#nameOf('gauge'));
    this.spareMarks = spareMarksOn(this.#engine, options);
    this.#counters = new CounterReader(this.#engine);
    const { socketDirectory } = options;
    if (socketDirectory && process.platform === 'linux') this.#sockets = new DirectSockets(socketDirectory);
  }

  digestOf(image: string): Promise<string | undefined> {
    return new Images(this.#engine).digestOf(image);
  }

  async start({
    volumeSetId,
    image: base,
    packages,
    resources,
    connectivity: wanted,
  }: ContainerSpec): Promise<StartedContainer> {
    const baseDigest = await this.#requireImage(base);
    const image = packages.length > 0 ? await this.#derived.ensure(baseDigest, packages) : base;
    const imageDigest = image === base ? baseDigest : await this.#requireImage(image);
    return this.#engine.request('starting a container', async (docker) => {
      const name = this.#nameOf(volumeSetId);
      const labels = labelsOf(this.#options, volumeSetId);
      const [guarded, info] = await Promise.all([
        wanted === 'direct' ? this.#firewall?.ensure(docker) : undefined,
        docker.info(),
      ]);
      const missing = missingControllers(info, this.#options.unlimited);
      // The engine refuses a CPU limit that it cannot apply, or that exceeds its number of CPUs. 0 means no limit.
      const cpus = missing.includes('cpu') ? 0 : Math.min(resources.cpus, Number(info.NCPU));
      const connectivity = wanted === 'direct' && !guarded?.network ? 'gateway' : wanted;
      const containerId = await this.#run(docker, {
        name,
        labels,
        image,
        network: guarded?.network ?? 'none',
        hasGateway: connectivity === 'gateway',
        runtime: this.#options.runtime,
        resources: { ...resources, cpus },
      });
      return { containerId, imageDigest, baseDigest, connectivity };
    });
  }

  connect(containerId: string, waitMs: number): Promise<Duplex | undefined> {
    return this.#engine.request('connecting to a guest', async (docker) => {
      const container = docker.getContainer(containerId);
      try {
        const exec = await container.exec({ Cmd: relayCommand(waitMs), AttachStdin: true, AttachStdout: true });
        return execStream(await exec.start({ hijack: true, stdin: true }));
      } catch (error) {
        // If the container is just exiting, the exec can fail with any HTTP status.
        const found = statusOf(error) && (await container.inspect().catch(ignoringStatus(404)));
        if (!statusOf(error) || (found && found.State.Status === 'running' && statusOf(error) !== 409)) throw error;
        return undefined;
      }
    });
  }

  async connectDirectly(containerId: string, dial: () => Promise<unknown>): Promise<Duplex | undefined> {
    if (!this.#sockets) return undefined;
    const name = this.#mounted.get(containerId) ?? (await this.#nameIfMounted(containerId));
    if (name === undefined) return undefined;
    this.#mounted.set(containerId, name);
    return this.#sockets.accept(name, dial);
  }

  continueGuest(containerId: string): Promise<void> {
    return this.#engine.request('continuing a guest', async (docker) => {
      const exec = await docker.getContainer(containerId).exec({ Cmd: CONTINUE_COMMAND });
      (await exec.start({ Detach: true })).resume();
    });
  }

  inspect(containerId: string): Promise<ContainerFacts> {
    return this.#engine.request('inspecting a container', async (docker) => {
      const found = await docker.getContainer(containerId).inspect().catch(ignoringStatus(404));
      if (!found) return { state: 'gone' };
      const { Running, Paused, ExitCode, OOMKilled, FinishedAt } = found.State;
      if (Running) return { state: Paused ? 'paused' : 'running' };
      // OOMKilled also stays set after any other process in the container was killed, so the exit code is checked too.
      const outOfMemory = OOMKilled && ExitCode === KILLED;
      const endedAt = ExitCode === FOUND_DEAD ? undefined : Date.parse(FinishedAt);
      return { state: 'exited', exitCode: ExitCode, outOfMemory, endedAt };
    });
  }

  readCounters(containerId: string): Promise<Counters> {
    return this.#counters.read(containerId);
  }

  async pause(containerId: string): Promise<void> {
    await this.#engine.request('pausing a container', (docker) => docker.getContainer(containerId).pause());
  }

  async resume(containerId: string): Promise<void> {
    // Engines differ in the status that they return for a container that is not paused.
    await this.#engine
      .request('resuming a container', (docker) => docker.getContainer(containerId).unpause())
      .catch(async (error: unknown) => {
        if ((await this.inspect(containerId)).state === 'paused') throw error;
      });
  }

  lastWords(containerId: string): Promise<string> {
    return this.#engine.request("reading a container's log", (docker) => lastLinesOf(docker.getContainer(containerId)));
  }

  async remove(volumeSetId: string): Promise<void> {
    const name = this.#nameOf(volumeSetId);
    await this.#engine.request('removing a container', (docker) => removeContainer(docker, name));
    for (const [id, mounted] of this.#mounted) if (mounted === name) this.#mounted.delete(id);
    this.#counters.forget(name);
    await this.#sockets?.remove(name);
  }

  measureDisk(volumeSetId: string, image: string): Promise<DiskUsage> {
    const measuring = this.#engine.request("measuring a Computer's disk", (docker) =>
      measureDisk(docker, this.#nameOf(volumeSetId), image, this.#options.runtime),
    );
    this.#measuring.set(volumeSetId, measuring);
    return measuring.finally(
      () => this.#measuring.get(volumeSetId) === measuring && this.#measuring.delete(volumeSetId),
    );
  }

  async freeBytes(image: string): Promise<number | undefined> {
    const { host, dataDirectory } = await this.#engine.connect();
    const local = host.startsWith('unix:') ? await freeBytesAt(dataDirectory).catch(() => undefined) : undefined;
    return local ?? this.#gauge.read(image);
  }

  findVolumes(volumeSetId: string): Promise<'all' | 'some' | 'none'> {
    return this.#engine.request('looking for volumes', async (docker) => {
      const inspect = (suffix: string) =>
        docker
          .getVolume(`${this.#nameOf(volumeSetId)}-${suffix}`)
          .inspect()
          .catch(ignoringStatus(404));
      const found = await Promise.all(Object.keys(VOLUMES).map(inspect));
      return found.every(Boolean) ? 'all' : found.some(Boolean) ? 'some' : 'none';
    });
  }

  removeVolumes(volumeSetId: string): Promise<void> {
    return this.#engine.request('removing volumes', async (docker) => {
      // A measuring helper would keep the volumes in use.
      await this.#measuring.get(volumeSetId)?.catch(() => {});
      await removeContainer(docker, meterNameOf(this.#nameOf(volumeSetId)));
      for (const suffix of Object.keys(VOLUMES)) {
        await docker
          .getVolume(`${this.#nameOf(volumeSetId)}-${suffix}`)
          .remove()
          .catch(ignoringStatus(404));
      }
    });
  }

  list(): Promise<string[]> {
    return this.#engine.request('listing containers', async (docker) => {
      const containers = await docker.listContainers({ all: true, filters: { label: labelFilterOf(this.#options) } });
      return containers.flatMap(({ Labels }) => Labels[LABELS.volumeSet] ?? []);
    });
  }

  async watch(onChange: () => void, signal: AbortSignal): Promise<void> {
    const filters: Docker.GetEventsOptions['filters'] = {
      type: ['container'],
      event: ['die'],
      label: labelFilterOf(this.#options),
    };
    const events = (await this.#engine.request('watching events', (docker) =>
      docker.getEvents({ filters }),
    )) as Readable;
    const stop = onAbort(signal, () => events.destroy());
    // The content of events differs between versions, and is ignored. Any event makes the caller inspect its
    // containers.
    events.on('data', onChange);
    onChange();
    await finished(events).finally(() => {
      stop();
      this.#engine.forget();
    });
  }

  async check(image: string): Promise<Warning[]> {
    const inspect = async () => {
      await this.#requireImage(image);
      return this.#engine.request('setting up the network', async (docker) => {
        missingControllers(await docker.info(), this.#options.unlimited);
        return this.#firewall?.ensure(docker);
      });
    };
    try {
      const guarded = await within(CHECK_MS_MAX, inspect(), () => {
        throw new ComputerError('provider-unavailable', 'The engine does not answer.');
      });
      return guarded
        ? networkWarnings(guarded).map((warning) => ({
            ...warning,
            message: `Provider ${this.id}: ${warning.message}`,
          }))
        : [];
    } catch (error) {
      const { message, hint, reason } = ComputerError.from(error);
      const name = WARNINGS[reason ?? ''] ?? 'engine-unreachable';
      return [{ name, message: `Provider ${this.id}: ${message}`, hint, blocking: true }];
    }
  }

  /**
   * Resolves to the new container's id. An engine with a local socket may still be unable to mount the daemon's
   * directories, as when it runs in a virtual machine or the daemon in a container. Only trying tells.
   */
  async #run(docker: Docker, options: ContainerOptions): Promise<string> {
    const run = async (socketMount?: Docker.MountSettings) => {
      const container = await docker.createContainer(containerConfig({ ...options, socketMount }));
      this.#archive ??= guestArchive(this.#options.guestBundle);
      await container.putArchive(await this.#archive, { path: '/' });
      await container.start();
      return container.id;
    };
    const mayMount = this.#canMount && (await this.#engine.connect()).host.startsWith('unix:');
    const socketMount = mayMount ? await this.#sockets?.mountFor(options.name) : undefined;
    try {
      return await run(socketMount);
    } catch (error) {
      if (!socketMount || !statusOf(error) || statusOf(error) === NAME_TAKEN) throw error;
      await removeContainer(docker, options.name);
      const containerId = await run();
      if (messageOf(error).includes(socketMount.Source)) this.#canMount = false;
      return containerId;
    }
  }

  async #nameIfMounted(containerId: string): Promise<string | undefined> {
    const { Name, Mounts } = await this.#engine.request('inspecting a container', (docker) =>
      docker.getContainer(containerId).inspect(),
    );
    return Mounts.some(({ Type }) => Type === 'bind') ? basename(Name) : undefined;
  }

  /** Resolves to the image's digest. */
  async #requireImage(image: string): Promise<string> {
    const digest = await this.digestOf(image);
    if (digest) return digest;
    throw new ComputerError('provider-unavailable', `The image ${image} is not on this engine.`, {
      reason: 'image_missing',
      hint: 'Run `computerd setup` for the configured image. Pull or build any other on the engine yourself.',
    });
  }

  #nameOf(volumeSetId: string): string {
    return nameOf(this.#options, volumeSetId);
  }
}

function networkWarnings({ network, failure }: Guarded): Warning[] {
  if (network || !failure) return [];
  return [
    {
      name: 'network-unrestricted',
      message: `The network rules cannot be applied, so Computers start with only loopback and the gateway: ${failure}.`,
      hint: "`computerd setup` builds a missing image, and the engine's kernel needs nftables. Then rebind those Computers.",
      blocking: false,
    },
  ];
}
