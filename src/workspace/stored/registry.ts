import * as z from 'zod';
import { inParallel, Mutex } from '../../base/async.js';
import type { Vault } from '../../content/vault.js';
import { ComputerError } from '../../protocol/errors.js';
import { type Root, root } from '../../protocol/roots.js';
import { type Layout, type RootAddress, shareMount } from '../layout.js';

const READ_WIDTH = 8;

export const rootRecord = z.object({ key: z.string(), root });

/** Where a root's record and journal are, below the prefix of a User or a fork. Neither key reveals the root's ids. */
export function keysOfRoot(space: string, name: string): { record: string; journal: string } {
  return { record: `${space}roots/${name}.sealed`, journal: `${space}journals/${name}/` };
}

/**
 * Lists, in the store, the roots of one User that have been written to, so that a daemon without state can find them.
 */
export class Registry {
  readonly #vault: Vault;
  readonly #space: string;
  readonly #layout: Layout;
  readonly #mutex = new Mutex();
  #roots = new Map<string, Root>();

  constructor(vault: Vault, space: string, layout: Layout) {
    this.#vault = vault;
    this.#space = space;
    this.#layout = layout;
  }

  /** By key, as of the last refresh. Some may no longer be in the layout. */
  get roots(): ReadonlyMap<string, Root> {
    return this.#roots;
  }

  get addresses(): RootAddress[] {
    return [...this.#roots.values()].flatMap((one) => this.#layout.find(one) ?? []);
  }

  keysOf(rootKey: string): ReturnType<typeof keysOfRoot> {
    return keysOfRoot(this.#space, this.#vault.nameFor(rootKey));
  }

  refresh(): Promise<void> {
    return this.#mutex.run(async () => {
      const known = new Map([...this.#roots].map(([key, root]) => [this.keysOf(key).record, { key, root }]));
      const roots = new Map<string, Root>();
      await inParallel(await this.#vault.store.list(`${this.#space}roots/`), READ_WIDTH, async ({ key }) => {
        const found = known.get(key) ?? (await this.#vault.readJson(key, rootRecord));
        if (found) roots.set(found.key, found.root);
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
    const { key, root } = address;
    if (this.#roots.has(key)) return;
    await this.#mutex.run(async () => {
      this.requireOwnMount(address);
      const { record } = this.keysOf(key);
      await this.#vault.store.create(record, this.#vault.sealJson({ key, root }, record));
      this.#roots.set(key, root);
    });
  }
}
