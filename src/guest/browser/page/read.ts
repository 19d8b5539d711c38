/** Reads the records that may be logins. Nothing marks a record as one, so the small records of small stores count. */
import { KiB, MiB } from '../../../base/units.js';
import { type DatabaseCalls, LEFT_OUT, type StoreContents, type StoreQuery } from '../logins/database-calls.js';
import { decode, encode } from './clones.js';
import { connectionTo, resultOf } from './connections.js';
import { type SealedKeys, writeKeys } from './keys.js';

/** A store with more records is a cache. Only those of its records that are shared already are read. */
const RECORDS_MAX = 1000;

const RECORD_CHARACTERS_MAX = 256 * KiB;

/** A store's smallest records are shared, up to this much. */
const STORE_CHARACTERS_MAX = MiB;

/** Besides its characters, each record adds this to the cost of reading a store. */
const RECORD_COST = 4 * KiB;

/** Past this cost, a store is not searched for more small records. */
const COST_MAX = 64 * MiB;

export const read: DatabaseCalls['read'] = async ({ name, stores: queries }) => {
  const database = await connectionTo(name);
  if (!database) throw new Error('The database is blocked.');
  const sealed: SealedKeys = new Map();
  const stores: StoreContents[] = [];
  for (const query of queries) {
    const contents = await readStore(database, query, sealed);
    if (contents) stores.push(contents);
  }
  if (sealed.size > 0) await writeKeys(sealed).catch(() => {});
  return { stores, tokens: [...sealed.keys()] };
};

async function readStore(
  database: IDBDatabase,
  { name, known, unlessCount }: StoreQuery,
  sealed: SealedKeys,
): Promise<StoreContents | undefined> {
  // Each request has a transaction of its own, so that the site's writes never wait for long.
  const store = () => database.transaction(name).objectStore(name);
  const keys = await resultOf(store().getAllKeys(null, RECORDS_MAX + 1));
  if (keys.length === unlessCount) return undefined;
  const listed = keys.length > RECORDS_MAX ? [] : await Promise.all(keys.map((key) => encode(key)));
  const isKnown = new Set(known);
  const found: [string, string | undefined][] = [];
  let cost = keys.length * RECORD_COST;
  for (const key of new Set([...known, ...listed])) {
    if (cost > COST_MAX && !isKnown.has(key)) break;
    const cursor = await resultOf(store().openCursor((await decode(key)) as IDBValidKey));
    if (!cursor) continue;
    const value = await encode(cursor.value, RECORD_CHARACTERS_MAX, sealed).catch(() => undefined);
    cost += value?.length ?? RECORD_CHARACTERS_MAX;
    found.push([key, value]);
  }

  const sizeOf = ([key, value]: (typeof found)[number]) => key.length + (value?.length ?? STORE_CHARACTERS_MAX);
  const records: [string, string][] = [];
  let room = STORE_CHARACTERS_MAX;
  for (const record of found.sort((a, b) => sizeOf(a) - sizeOf(b))) {
    const [key, value] = record;
    room -= sizeOf(record);
    if (value !== undefined && room >= 0) records.push([key, value]);
    else if (isKnown.has(key)) records.push([key, LEFT_OUT]);
  }
  return { name, count: keys.length, records, cost };
}
