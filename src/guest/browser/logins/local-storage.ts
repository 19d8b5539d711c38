import { Mutex } from '../../../base/async.js';
import { MiB } from '../../../base/units.js';
import type { HiddenPage } from '../hidden-page.js';
import type { Pipe } from '../pipe.js';
import { originOf, type Tabs, type TargetInfo } from '../tabs.js';
import type { Jar } from './jars.js';
import { Replica, type Valued } from './replica.js';

/** A longer item is a cache, not a login, and is not shared. */
const ITEM_CHARACTERS_MAX = MiB / 4;

const READ = `(most) => Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index))
  .map((key) => [key, localStorage.getItem(key)])
  .filter(([key, value]) => value !== null && key.length + value.length <= most)`;

const WRITE = `(items) => {
  for (const [key, value] of items) {
    try { value === null ? localStorage.removeItem(key) : localStorage.setItem(key, value); } catch {}
  }
}`;

const CHANGE_EVENTS = ['ItemAdded', 'ItemUpdated', 'ItemRemoved', 'ItemsCleared'];

type Items = Map<string, Valued>;

/** Keeps one browser's localStorage in sync with a jar, for the origins that the browser has opened in a tab. */
export class StorageSync {
  readonly #jar: Jar;
  readonly #tabs: Tabs;
  readonly #page: HiddenPage;
  readonly #onPublished: () => void;
  readonly #mutex = new Mutex();
  /** `given` is the jar's map of items at the last exchange. A change replaces that map, so identity shows changes. */
  readonly #origins = new Map<string, { replica: Replica<Valued>; given?: Items }>();
  readonly #dirty = new Set<string>();

  constructor({ pipe, tabs, page }: { pipe: Pipe; tabs: Tabs; page: HiddenPage }, jar: Jar, onPublished: () => void) {
    this.#tabs = tabs;
    this.#page = page;
    this.#jar = jar;
    this.#onPublished = onPublished;
    for (const name of CHANGE_EVENTS) {
      pipe.on<{ storageId: { securityOrigin?: string; isLocalStorage: boolean } }>(
        `DOMStorage.domStorage${name}`,
        ({ storageId }) => {
          const origin = originOf(storageId.securityOrigin ?? '');
          if (origin && storageId.isLocalStorage && this.#origins.has(origin)) this.#dirty.add(origin);
        },
      );
    }
    // A service worker can load a page without a request.
    pipe.on<{ targetInfo: TargetInfo }>('Target.targetInfoChanged', ({ targetInfo }) =>
      this.#meet(originOf(targetInfo.url)),
    );
  }

  async beforeLoad(origin: string): Promise<void> {
    this.#meet(origin);
    if (this.#isBehind(origin)) await this.#exchange(origin).catch(() => {});
  }

  /** With `thorough`, every open origin is read, since a change event may not have arrived yet. */
  async exchange({ thorough }: { thorough: boolean }): Promise<void> {
    const open = this.#tabs.list().flatMap(({ url }) => originOf(url) ?? []);
    for (const origin of open) this.#meet(origin);
    for (const origin of new Set([...this.#dirty, ...open.filter((one) => thorough || this.#isBehind(one))]))
      await this.#exchange(origin).catch(() => {});
  }

  #meet(origin: string | undefined): void {
    if (!origin || this.#origins.has(origin)) return;
    this.#origins.set(origin, { replica: this.#jar.origins.has(origin) ? new Replica() : Replica.fresh() });
  }

  #isBehind(origin: string): boolean {
    const items = this.#jar.origins.get(origin);
    return items !== undefined && items !== this.#origins.get(origin)?.given;
  }

  #exchange(origin: string): Promise<void> {
    return this.#mutex.run(async () => {
      const known = this.#origins.get(origin);
      if (!known) return;
      this.#dirty.delete(origin);
      const now = await this.#read(origin);
      // The jar may have dropped the origin to stay within its size limit. That must not count as a logout.
      if (!this.#jar.origins.has(origin)) known.replica = Replica.fresh();
      const items = new Map(this.#jar.origins.get(origin));
      const { published, due } = known.replica.exchange(now, items);
      if (published) {
        this.#jar.origins.delete(origin);
        this.#jar.origins.set(origin, items);
      }
      known.given = this.#jar.origins.get(origin);
      if (published) this.#onPublished();
      if (due.size === 0) return;
      try {
        await this.#page.run(
          origin,
          WRITE,
          [...due].map(([key, item]) => [key, item?.value ?? null]),
        );
        known.replica.confirm(due, await this.#read(origin));
      } catch (error) {
        this.#origins.set(origin, { replica: new Replica() });
        throw error;
      }
    });
  }

  async #read(origin: string): Promise<Items> {
    const items = await this.#page.run<[string, string][]>(origin, READ, ITEM_CHARACTERS_MAX);
    return new Map(items.map(([key, value]) => [key, { value }]));
  }
}
