// An engine in memory. Its guests speak the real wire protocol, but only keep files and open pretend desktops.
import { Duplex, PassThrough } from 'node:stream';
import { onAbort, untilAborted } from '../../../src/base/async.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import { MemoryGuest } from './guest.js';

export const IMAGE = 'image';

const DIGEST = '0'.repeat(64);

/** What outlives a daemon: containers and volumes, each by the id of its volume set. */
export class MemoryEngine {
  containers = new Map();
  volumes = new Map();
  refusesRemoval = false;
  #watchers = new Set();
  #started = 0;

  constructor(id = 'memory') {
    this.id = id;
  }

  byId(containerId) {
    return [...this.containers.values()].find((container) => container.containerId === containerId);
  }

  /** Ends the container's guest, as a crash of it would. */
  kill(container) {
    if (container.state === 'exited') return;
    container.state = 'exited';
    container.guest.end();
    for (const watcher of this.#watchers) watcher();
  }

  /**
   * One daemon's view of it. Each call of the provider, and each of a guest, goes through `request`, which may delay it or
   * make it fail. The streams to guests end when `gone` aborts.
   */
  provider({ request = async (effect) => effect(), gone } = {}) {
    const methods = Object.entries(this.#methods(request, gone)).map(([name, method]) => [
      name,
      (...args) => request(() => method(...args), name),
    ]);
    return {
      ...{ id: this.id, capabilities: ['pause'], statusLagMs: 0 },
      ...Object.fromEntries(methods),
      watch: async (onChange, signal) => {
        this.#watchers.add(onChange);
        onChange();
        await untilAborted(signal).finally(() => this.#watchers.delete(onChange));
      },
      check: async (image) => (image === IMAGE ? [] : [{ name: 'image-missing', message: image, blocking: true }]),
    };
  }

  #methods(request, gone) {
    const setState = (containerId, from, to) => {
      const container = this.byId(containerId);
      if (container?.state !== from) return false;
      container.state = to;
      container.guest.setFrozen(to === 'paused');
      return true;
    };
    return {
      digestOf: (image) => (image === IMAGE ? DIGEST : undefined),
      start: (spec) => this.#start(spec),
      connect: (containerId) => {
        const container = this.byId(containerId);
        if (container?.state !== 'running') return undefined;
        const [up, down] = [new PassThrough(), new PassThrough()];
        const ends = [Duplex.from({ readable: down, writable: up }), Duplex.from({ readable: up, writable: down })];
        const cut = () => {
          for (const end of ends) end.destroy();
        };
        for (const end of ends) end.on('error', () => {}).on('close', cut);
        onAbort(gone, cut);
        container.guest.serve(ends[1], request);
        return ends[0];
      },
      continueGuest() {},
      inspect: (containerId) => {
        const state = this.byId(containerId)?.state ?? 'gone';
        return state === 'exited' ? { state, exitCode: 137, outOfMemory: false } : { state };
      },
      pause(containerId) {
        if (!setState(containerId, 'running', 'paused'))
          throw new ComputerError('provider-failure', 'It does not run.');
      },
      resume: (containerId) => void setState(containerId, 'paused', 'running'),
      lastWords: () => '',
      remove: (volumeSetId) => {
        const container = this.containers.get(volumeSetId);
        if (container && this.refusesRemoval) throw new ComputerError('provider-failure', 'It cannot be removed.');
        this.containers.delete(volumeSetId);
        if (container) this.kill(container);
      },
      findVolumes: (volumeSetId) => (this.volumes.has(volumeSetId) ? 'all' : 'none'),
      removeVolumes: (volumeSetId) => {
        if (this.containers.has(volumeSetId)) throw new ComputerError('provider-failure', 'The volumes are in use.');
        this.volumes.delete(volumeSetId);
      },
      list: () => [...this.containers.keys()],
    };
  }

  #start({ volumeSetId, image, connectivity }) {
    if (image !== IMAGE) throw new ComputerError('provider-unavailable', `The image ${image} is not on this engine.`);
    if (this.containers.has(volumeSetId)) throw new ComputerError('provider-failure', 'The name is taken.');
    const files = this.volumes.get(volumeSetId) ?? new Map();
    this.volumes.set(volumeSetId, files);
    const containerId = `${this.id}-${++this.#started}`;
    const container = { containerId, volumeSetId, state: 'running' };
    container.guest = new MemoryGuest(`guest-of-${containerId}`, files, () => this.kill(container));
    this.containers.set(volumeSetId, container);
    return { containerId, imageDigest: DIGEST, baseDigest: DIGEST, connectivity };
  }
}
