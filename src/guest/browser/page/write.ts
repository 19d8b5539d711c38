import { within } from '../../../base/async.js';
import type { DatabaseCalls, DatabaseChange, Schema } from '../logins/database-calls.js';
import { decode } from './clones.js';
import { BLOCKED_MS, committed, connectionTo, resultOf } from './connections.js';

type Fill = (transaction: IDBTransaction) => void;

export const write: DatabaseCalls['write'] = async ({ name, schema, records, isInUse }) => {
  const fill = await fillWith(records);
  const exists = (await indexedDB.databases()).some((one) => one.name === name);
  const database = exists ? await connectionTo(name) : undefined;
  if (exists && !database) return false;
  const written = records.map(({ store }) => store);
  if (database && database.version === schema?.version) {
    await transact(database, written, fill);
    return true;
  }
  // A version cannot be lowered. A lower one means that the site has deleted the database, and made it anew.
  if (database && database.version > (schema?.version ?? 0)) {
    if (isInUse) {
      await transact(database, written, fill);
      return false;
    }
    if (!(await unlessBlocked(indexedDB.deleteDatabase(name)))) return false;
  }
  if (!schema) return true;
  const request = indexedDB.open(name, schema.version);
  // An open page can block this until it is left. The records then still arrive before the next page's connection.
  request.onupgradeneeded = () => {
    if (!request.transaction) return;
    reshape(request.transaction, schema);
    fill(request.transaction);
  };
  request.addEventListener('success', () => request.result.close());
  return unlessBlocked(request);
};

function unlessBlocked(request: IDBOpenDBRequest): Promise<boolean> {
  return within(
    BLOCKED_MS,
    resultOf(request).then(() => true),
    () => false,
  );
}

/** Even an empty transaction is reported as a change, which would bring a postponed deletion back here without end. */
async function transact(database: IDBDatabase, stores: string[], fill: Fill): Promise<void> {
  const present = [...database.objectStoreNames].filter((name) => stores.includes(name));
  if (present.length === 0) return;
  const transaction = database.transaction(present, 'readwrite');
  fill(transaction);
  await committed(transaction);
}

/** Decodes the records beforehand, since a transaction ends as soon as it waits for anything else. */
async function fillWith(records: DatabaseChange['records']): Promise<Fill> {
  const decoding = records.map(async ({ store, key, value }) => ({
    store,
    key: (await decode(key)) as IDBValidKey,
    values: value === null ? [] : [await decode(value)],
  }));
  const decoded = (await Promise.allSettled(decoding)).flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  return (transaction) => {
    const fitting = decoded.filter(({ store }) => transaction.objectStoreNames.contains(store));
    // All old values go first, or one of them could hold a unique index's key that another record now has.
    for (const { store, key } of fitting) transaction.objectStore(store).delete(key);
    for (const { store, key, values } of fitting) {
      const target = transaction.objectStore(store);
      // A record that is refused must not abort the others.
      for (const value of values)
        target.put(value, target.keyPath === null ? key : undefined).onerror = (event) => event.preventDefault();
    }
  };
}

function reshape(transaction: IDBTransaction, { stores }: Schema): void {
  const { db } = transaction;
  const same = (a: unknown[], b: unknown[]) => JSON.stringify(a) === JSON.stringify(b);
  for (const name of [...db.objectStoreNames]) {
    const { keyPath, autoIncrement } = transaction.objectStore(name);
    if (!stores.some((one) => same([one.name, one.keyPath, one.autoIncrement], [name, keyPath, autoIncrement])))
      db.deleteObjectStore(name);
  }
  for (const { name, indexes, ...options } of stores) {
    const store = db.objectStoreNames.contains(name)
      ? transaction.objectStore(name)
      : db.createObjectStore(name, options);
    for (const index of [...store.indexNames]) store.deleteIndex(index);
    for (const { name, keyPath, ...options } of indexes) store.createIndex(name, keyPath, options);
  }
}
