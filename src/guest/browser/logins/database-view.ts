import { MiB, SECOND_MS } from '../../../base/units.js';
import type { HiddenPage } from '../hidden-page.js';
import { type DatabaseCalls, type DatabaseChange, LEFT_OUT, type Schema, type StoreQuery } from './database-calls.js';
import { type Entries, keyAt, placeOf } from './database-entries.js';
import { readSealedKeys } from './sealed-keys.js';

/** The bundle of `../page/main.ts`, which defines `page`. The build supplies it. */
declare const PAGE_SCRIPT: string;

const CALL_MS_MAX = 20 * SECOND_MS;

/** After a store is read, it rests for its cost at this rate. So a cache that a site keeps writing costs little. */
const COST_PER_MS = MiB / SECOND_MS;

interface Store {
  /** What may have changed since the store was read. Deleting a database raises no event for its stores. */
  doubt?: 'count' | 'records';
  restsUntil: number;
  count?: number;
  records: Entries;
}

/** What one browser's IndexedDB holds for one origin. Only the stores that Chromium reports are read again. */
export class DatabaseView {
  /** The databases that could not be opened at the last read. Their entries are those of an earlier read. */
  blocked = new Set<string>();
  readonly #page: HiddenPage;
  readonly #profile: string;
  readonly #origin: string;
  readonly #databases = new Map<string, { schema: Schema; stores: Map<string, Store> }>();
  #isListStale = false;

  constructor(page: HiddenPage, profile: string, origin: string) {
    this.#page = page;
    this.#profile = profile;
    this.#origin = origin;
  }

  /** Notes that databases may have come or gone. With `records`, any record may have changed too. */
  doubtAll(doubt: 'count' | 'records'): void {
    this.#isListStale = true;
    for (const store of this.#stores()) store.doubt = store.doubt === 'records' ? 'records' : doubt;
  }

  doubtStore(database: string, name: string): void {
    const store = this.#databases.get(database)?.stores.get(name);
    if (store) store.doubt = 'records';
    else this.#isListStale = true;
  }

  /** With `eager`, stores that are resting count too. */
  isStale(eager: boolean): boolean {
    return this.#isListStale || this.#stores().some((store) => isDue(store, eager));
  }

  /** The records at the keys in `shared` are read even from a store that is a cache. */
  async read(shared: Iterable<string>, eager: boolean): Promise<Entries> {
    // Opening a database is reported as a change, which the second call covers.
    await this.#call('connect');
    this.#isListStale = false;
    const schemas = new Map(await this.#call('connect'));
    this.blocked = new Set([...schemas].flatMap(([name, schema]) => (schema ? [] : name)));
    for (const name of this.#databases.keys()) if (!schemas.has(name)) this.#databases.delete(name);
    const known = [...new Set([...shared, ...this.#entries().keys()])].map(placeOf);
    for (const [name, schema] of schemas) {
      if (!schema) continue;
      const old = this.#databases.get(name);
      const kept = old?.schema.version === schema.version ? old.stores : undefined;
      const unread = (): Store => ({ doubt: 'records', restsUntil: 0, records: new Map() });
      const stores = new Map(schema.stores.map((store) => [store.name, kept?.get(store.name) ?? unread()]));
      this.#databases.set(name, { schema, stores });
      const queries: StoreQuery[] = [];
      for (const [storeName, store] of stores) {
        if (!isDue(store, eager)) continue;
        const keys = known.flatMap(([database, one, key]) => (database === name && one === storeName && key) || []);
        queries.push({ name: storeName, known: keys, unlessCount: store.doubt === 'count' ? store.count : undefined });
        store.doubt = undefined;
      }
      if (queries.length > 0) await this.#readStores(name, queries, stores);
    }
    return this.#entries();
  }

  async write(change: DatabaseChange): Promise<boolean> {
    try {
      return await this.#call('write', change);
    } finally {
      const written = new Set(change.records.map(({ store }) => store));
      for (const [name, store] of this.#databases.get(change.name)?.stores ?? [])
        if (written.has(name)) Object.assign(store, { doubt: 'records', restsUntil: 0 });
    }
  }

  async #readStores(database: string, queries: StoreQuery[], stores: Map<string, Store>): Promise<void> {
    const since = Date.now();
    const found = await this.#call('read', { name: database, stores: queries });
    const keys = found.tokens.length > 0 ? await readSealedKeys(this.#profile, found.tokens, since) : undefined;
    if (keys) await this.#call('dropKeys').catch(() => {});
    const withKeys = (text: string) =>
      found.tokens.reduce((value, token) => {
        const bytes = keys?.get(token);
        return bytes === undefined && value.includes(token) ? LEFT_OUT : value.replace(token, bytes ?? '');
      }, text);
    for (const { name, count, records, cost } of found.stores) {
      Object.assign(stores.get(name) ?? {}, {
        count,
        restsUntil: performance.now() + cost / COST_PER_MS,
        records: new Map(records.map(([key, value]) => [keyAt(database, name, key), { value: withKeys(value) }])),
      });
    }
  }

  #stores(): Store[] {
    return [...this.#databases.values()].flatMap(({ stores }) => [...stores.values()]);
  }

  #entries(): Entries {
    return new Map([
      ...[...this.#databases].map(([name, { schema }]) => [keyAt(name), { value: JSON.stringify(schema) }] as const),
      ...this.#stores().flatMap(({ records }) => [...records]),
    ]);
  }

  #call<Name extends keyof DatabaseCalls>(name: Name, ...[argument]: Parameters<DatabaseCalls[Name]>) {
    const code = `(argument) => (globalThis.calls ??= (() => { ${PAGE_SCRIPT}; return page.calls; })()).${name}(argument)`;
    return this.#page.run<Awaited<ReturnType<DatabaseCalls[Name]>>>(this.#origin, code, argument, CALL_MS_MAX);
  }
}

function isDue({ doubt, restsUntil }: Store, eager: boolean): boolean {
  return doubt !== undefined && (eager || restsUntil <= performance.now());
}
