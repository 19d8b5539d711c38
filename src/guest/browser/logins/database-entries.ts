/** An origin's IndexedDB as entries of a jar: one for each database's schema, and one for each shared record. */
import { KiB } from '../../../base/units.js';
import { LEFT_OUT } from './database-calls.js';
import type { Valued } from './replica.js';

/** A store this small is taken for a login, and is never thinned. */
const LOGIN_CHARACTERS_MAX = 32 * KiB;

export type Entries = Map<string, Valued>;

/** Names a database, one of its stores, or a record. */
export type Place = [database: string, store?: string, key?: string];

export const keyAt = (...place: Place) => JSON.stringify(place);
export const placeOf = (key: string): Place => JSON.parse(key);

export function charactersIn(origins: Map<string, Entries>): number {
  let sum = 0;
  for (const entries of origins.values()) for (const [key, { value }] of entries) sum += key.length + value.length;
  return sum;
}

/**
 * Makes room, by leaving out the larger values of the largest store. Their keys stay, since a missing key would delete
 * the record in every browser. If all stores are small, the origins that have gone longest unchanged are dropped.
 */
export function thin(origins: Map<string, Entries>): void {
  const stores = new Map<string, { origin: string; characters: number; records: [string, number][] }>();
  for (const [origin, entries] of origins) {
    for (const [key, { value }] of entries) {
      const [database, name] = placeOf(key);
      if (name === undefined || value === LEFT_OUT) continue;
      const id = origin + keyAt(database, name);
      const store = stores.get(id) ?? { origin, characters: 0, records: [] };
      store.characters += value.length;
      store.records.push([key, value.length]);
      stores.set(id, store);
    }
  }
  const [largest] = [...stores.values()].sort((a, b) => b.characters - a.characters);
  if (!largest || largest.characters <= LOGIN_CHARACTERS_MAX) {
    for (const origin of [...origins.keys()].slice(0, Math.ceil(origins.size / 10))) origins.delete(origin);
    return;
  }
  const { origin, records } = largest;
  const larger = records.sort(([, a], [, b]) => b - a).slice(0, Math.ceil(records.length / 2));
  const leftOut = larger.map(([key]) => [key, { value: LEFT_OUT }] as const);
  origins.set(origin, new Map([...(origins.get(origin) ?? []), ...leftOut]));
}
