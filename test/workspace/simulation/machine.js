// A host: its state and its Computer's directory, which outlast a crash, and the real Workspace code running on them.
import { State } from '../../../src/state/state.js';
import { Ownership } from '../../../src/stores/ownership.js';
import { SecretKey } from '../../../src/stores/secret-key.js';
import { Writes } from '../../../src/workspace/files/writes.js';
import { Layout } from '../../../src/workspace/layout.js';
import { UserStore } from '../../../src/workspace/stored/user-store.js';
import { RootSync } from '../../../src/workspace/sync/root-sync.js';
import { storeOver } from './bucket.js';
import { Directory } from './directory.js';

export const layout = new Layout();
export const USER = 'user';
export const KEY = new SecretKey('secret');

/** The first is on the Computer. The second is only written through the API, and shares bytes with the first. */
export const ROOTS = [{ kind: 'user-files' }, { kind: 'user-instructions' }].map((root) => layout.addressOf(root));

/** Each daemon takes the other for gone, which is the worst case. */
const SILENT = { ensure() {}, addressOf() {} };

export class Machine {
  state = new State(':memory:');
  directory = new Directory();

  constructor(name, world) {
    this.name = name;
    this.world = world;
    this.restart();
  }

  /** As after `kill -9`. */
  restart() {
    const { scheduler, objects, acknowledged } = this.world;
    if (this.process) this.process.hasCrashed = true;
    const process = {};
    const request = (effect) => scheduler.request(process, effect);
    const store = storeOver(objects, request);
    const ownerEpoch = new Ownership(store, this.state, this.name, SILENT).of(USER);
    const announce = ({ root, entries }) => acknowledged.push(...entries.map((entry) => ({ root, ...entry })));
    const user = new UserStore({
      store,
      key: KEY,
      layout,
      userId: USER,
      ownerEpoch,
      announce,
      quotaBytes: Infinity,
      entriesPerSnapshot: 3,
    });
    const volume = { computerId: 'computer', providerId: 'provider' };
    const sync = new RootSync({
      state: this.state,
      user,
      volume,
      address: ROOTS[0],
      root: this.directory.through(request),
      slicing: { entriesMax: this.world.sliceEntriesMax, unslicedMax: this.world.sliceEntriesMax },
    });
    const show = async (_, address, paths) => address.key === ROOTS[0].key && void sync.hinted(paths);
    const writes = new Writes({ layout, users: { of: () => user }, fileBytesMax: Infinity, show });
    Object.assign(this, { process, user, sync, writes });
  }
}
