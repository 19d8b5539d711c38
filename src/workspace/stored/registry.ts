import { inParallel, Mutex } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import { type Root, root } from '../../protocol/roots.js';
import { type ObjectStore, readJson, toJson } from '../../stores/object-store.js';
import { type Layout, type RootAddress, shareMount } from '../layout.js';

const READ_WIDTH = 8;

/**
 * Lists, in the store, the roots of one User that have been written to, so that a daemon without state can find them.
 */
export class Registry {
  readonly #store: ObjectStore;
  readonly #prefix: string;
  readonly #layout: Layout;
  readonly #mutex = new Mutex();
  #roots = new Map<string, Root>();

  constructor(store: ObjectStore, userPrefix: string, layout: Layout) {
    this.#store = store;
    this.#prefix = `${userPrefix}roots/`;
    this.#layout = layout;
  }

  /** By key, as of the last refresh. Some may no longer be in the layout. */
  get roots(): ReadonlyMap<string, Root> {
    return this.#roots;
  }

  get addresses(): RootAddress[] {
    return [...this.#roots.values()].flatMap((one) => this.#layout.find(one) ?? []);
  }

  refresh(): Promise<void> {
    return this.#mutex.run(async () => {
      const roots = new Map<string, Root>();
      await inParallel(await this.#store.list(this.#prefix), READ_WIDTH, async ({ key }) => {
        const name = key.slice(this.#prefix.length, -'.json'.length);
        const found = this.#roots.get(name) ?? (await readJson(this.#store, key, root));
        if (found) roots.set(name, found);
      });
      this.#roots = new Map([...roots].sort(([a], [b]) => (a < b ? -1 : 1)));
    });
  }

  /** Different ids, such as "My App" and "my-app", can give the same mount. The root that existed first keeps it. */
  requireOwnMount(address: RootAddress): void {
    if (this.#roots.has(address.key)) return;
    const rivals = [...this.addresses, ...this.#layout.standing(address.root.botId)];
    const rival = rivals.find((other) => shareMount(address, other));
    if (!rival) return;
    throw new ComputerError('conflict', `This root would share its mount with ${JSON.stringify(rival.root)}.`, {
      reason: 'mount_taken',
      hint: 'Use ids that differ in more than case, accents and punctuation.',
    });
  }

  async add(address: RootAddress): Promise<void> {
    if (this.#roots.has(address.key)) return;
    await this.#mutex.run(async () => {
      this.requireOwnMount(address);
      await this.#store.create(`${this.#prefix}${address.key}.json`, toJson(address.root));
      this.#roots.set(address.key, address.root);
    });
  }
}
