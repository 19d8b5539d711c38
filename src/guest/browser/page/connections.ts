import { within } from '../../../base/async.js';
import { SECOND_MS } from '../../../base/units.js';
import type { Schema } from '../logins/database-calls.js';

/** A database that does not open or change within this time counts as blocked. */
export const BLOCKED_MS = 3 * SECOND_MS;

/** Connections stay open, because Chromium reports each opening as a change. */
const connections = new Map<string, Promise<IDBDatabase | undefined>>();

export function resultOf<Result>(request: IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export function committed(transaction: IDBTransaction): Promise<unknown> {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Undefined if the database is blocked, or does not exist. */
export function connectionTo(name: string): Promise<IDBDatabase | undefined> {
  const known = connections.get(name);
  if (known) return known;
  const request = indexedDB.open(name);
  request.onupgradeneeded = () => request.transaction?.abort();
  const opened = resultOf(request).then(
    (database) => {
      database.onversionchange = database.onclose = () => {
        database.close();
        connections.delete(name);
      };
      connections.set(name, opened);
      return database;
    },
    () => void connections.delete(name),
  );
  const soon = within(BLOCKED_MS, opened, () => undefined);
  connections.set(name, soon);
  return soon;
}

export async function connect(): Promise<[string, Schema | null][]> {
  const describe = async ({ name = '' }): Promise<[string, Schema | null]> => {
    const database = await connectionTo(name);
    return [name, database ? schemaOf(database) : null];
  };
  return Promise.all((await indexedDB.databases()).map(describe));
}

function schemaOf(database: IDBDatabase): Schema {
  const stores = [...database.objectStoreNames].map((name) => {
    const store = database.transaction(name).objectStore(name);
    const indexes = [...store.indexNames]
      .map((index) => store.index(index))
      .map(({ name, keyPath, unique, multiEntry }) => ({ name, keyPath, unique, multiEntry }));
    return { name, keyPath: store.keyPath, autoIncrement: store.autoIncrement, indexes };
  });
  return { version: database.version, stores };
}
