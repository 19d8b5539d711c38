// The real Computers, records, reconciler and idle reaper, on engines and a store in memory.
import pino from 'pino';
import { latestOf } from '../../../src/checkpoints/checkpoints.js';
import { Computers } from '../../../src/computers/fleet/computers.js';
import { IdleReaper } from '../../../src/computers/fleet/idle-reaper.js';
import { reconcile } from '../../../src/computers/fleet/reconciler.js';
import { Records } from '../../../src/computers/records.js';
import { EventLog } from '../../../src/events/event-log.js';
import { Metrics } from '../../../src/health/metrics.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import { ProviderRegistry } from '../../../src/providers/registry.js';
import { State } from '../../../src/state/state.js';
import { Ownership } from '../../../src/stores/ownership.js';
import { SecretKey } from '../../../src/stores/secret-key.js';
import { storeOver } from '../../workspace/simulation/bucket.js';
import { dropTimers } from './clock.js';
import { IMAGE, MemoryEngine } from './provider.js';

const NEVER = { pauseAfterMs: null, hibernateAfterMs: null, desktopAfterMs: null, browserAfterMs: null };
const NO_CONTROL = { sharedEpoch: 0, epochs: {}, held: [], suspended: [] };
const ALONE = { async ensure() {}, async addressOf() {} };
const [KEY, LOG] = [new SecretKey('secret'), pino({ enabled: false })];

/** All that outlives a daemon, and the daemon of the moment. */
export class World {
  engines = [new MemoryEngine('one'), new MemoryEngine('two')];
  state = new State(':memory:');
  objects = new Map();
  /** By User: the files as of the last sync. */
  synced = new Map();
  /** The Users whose sync fails. */
  unstorable = new Set();
  /** Newest first. Each has the `paths` that were on the volumes. */
  checkpoints = [];
  /** The Users whose checkpoints fail. */
  uncheckpointable = new Set();
  /** Each backend that a daemon has bound. */
  backends = [];

  constructor({ idle, runningMax = 64 } = {}) {
    Object.assign(this, { idle: { ...NEVER, ...idle }, runningMax });
  }

  get containers() {
    return this.engines.flatMap(({ containers }) => [...containers.values()]);
  }

  containerOf({ guestId }) {
    return this.containers.find(({ guest }) => guest.guestId === guestId);
  }

  addCheckpoint({ computerId, generation }, reason, paths) {
    const checkpointId = `ck-${this.checkpoints.length}`;
    this.checkpoints.unshift({ checkpointId, computerId, backendGeneration: generation, reason, paths });
    return checkpointId;
  }

  checkpointOf(id) {
    return this.checkpoints.find(({ checkpointId }) => checkpointId === id);
  }

  latestCheckpointOf(record) {
    return latestOf(record, this.checkpoints);
  }

  async fill({ volumeSets }, standby, checkpointId) {
    for (const path of this.checkpointOf(checkpointId)?.paths ?? []) await writeFile(standby, path.split('/').at(-1));
    volumeSets.note(standby.volumeSetId, { checkpointId });
  }

  /** Ends the daemon as `kill -9` would. Its requests from now on never land. */
  crash() {
    this.gone?.abort();
    dropTimers();
  }

  /** `through` may delay or fail each request to an engine, a guest or the store. `wrap` does the same for the state. */
  start({ through = async (effect) => effect(), wrap = (state) => state } = {}) {
    this.crash();
    this.gone = new AbortController();
    const { signal } = this.gone;
    const never = new Promise(() => {});
    const request = (effect, name) =>
      signal.aborted
        ? never
        : through(() => (signal.aborted ? never : effect()), name).finally(() => signal.aborted && never);
    const state = wrap(this.state, signal);
    const store = storeOver(this.objects, request);
    const providers = this.engines.map((engine) => engine.provider({ request, gone: signal }));
    const hooks = this.#hooks(request, signal);
    this.computers = new Computers({
      state,
      records: new Records(state, store, KEY, new Ownership(store, state, 'daemon', ALONE)),
      providers: new ProviderRegistry(providers),
      events: new EventLog(state),
      settings: {
        ...{
          defaultProviderId: 'one',
          autoAssign: true,
          hasInternet: true,
          imageOn: () => IMAGE,
          display: { width: 800, height: 600 },
        },
        ...{ resources: {}, desktopsMax: 16, runningMax: this.runningMax, diskReserveBytes: 0, guestDigest: '' },
      },
      hooks,
      metrics: new Metrics(),
      log: LOG,
    });
    for (const provider of providers) void reconcile(provider, this.computers, LOG, signal);
    void new IdleReaper(this.idle, hooks, LOG).run(this.computers, signal);
    return this;
  }

  /** What callers have been told of a User's states, in order. */
  statesOf(userId) {
    const events = this.state.all('SELECT event FROM events ORDER BY cursor').map(({ event }) => JSON.parse(event));
    return events.filter((one) => one.userId === userId && one.type === 'computer.state').map(({ state }) => state);
  }

  #hooks(request, gone) {
    const sync = async (backend) => {
      await backend.link.call('control.set', NO_CONTROL);
      if (this.unstorable.has(backend.userId)) throw new Error('a file cannot be read');
      await request(() => {
        const files = this.containerOf(backend).guest.files;
        this.synced.set(backend.userId, new Map([...(this.synced.get(backend.userId) ?? []), ...files]));
      });
    };
    return {
      connect: async () => {},
      bound: (backend) => gone.aborted || this.backends.push(backend),
      prepare: async () => {},
      sync: (backend) => sync(backend).catch(({ message }) => message),
      checkpoint: async (backend) => {
        await backend.link.call('control.set', NO_CONTROL);
        const guest = this.containerOf(backend)?.guest;
        if (!guest || this.uncheckpointable.has(backend.userId)) throw new ComputerError('conflict', 'No checkpoint.');
        const paths = [...guest.files.keys()];
        return request(() => this.addCheckpoint(backend, 'automatic', paths));
      },
      latestCheckpoint: (record) => request(() => this.latestCheckpointOf(record)?.checkpointId),
      keepCheckpoint: ({ id: computerId }, checkpointId) => {
        const { backendGeneration: generation, paths } = this.checkpointOf(checkpointId);
        return request(() => this.addCheckpoint({ computerId, generation }, 'destroy', paths));
      },
      restore: (record, standby, checkpointId) => this.fill(this.computers.byId(record.id), standby, checkpointId),
      keepsAwake: () => false,
      leasesChanged() {},
      destroyed: async () => {},
    };
  }
}

export function writeFile({ link }, name) {
  const params = { path: `/workspace/${name}`, directory: '/workspace' };
  return link.call('file.write', params, { upload: [Buffer.from(name)] });
}
