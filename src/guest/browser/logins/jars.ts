import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { MiB } from '../../../base/units.js';
import { LOGINS_BYTES_MAX } from '../../../wire/browser.js';
import { HOME, OWN_DIRECTORY } from '../../../wire/guest.js';
import { charactersIn, thin } from './database-entries.js';

const FILE = `${HOME}/${OWN_DIRECTORY}/logins.json`;

/** The name of the jar for all Bots that have no private jar. It cannot collide with a Bot's key. */
const SHARED = 'shared';

/** How many of the stamps given to the host are remembered. Any of them may be the version that reached the store. */
const HANDED_MAX = 32;

/** IndexedDB gets this much of the logins, over all jars. It gives way to localStorage, down to the minimum. */
const DATABASE_CHARACTERS_MAX = 8 * MiB;
const DATABASE_CHARACTERS_MIN = MiB;

export const cookie = z.object({
  name: z.string(),
  value: z.string(),
  domain: z.string(),
  path: z.string(),
  /** Absent for a session cookie. */
  expires: z.number().optional(),
  httpOnly: z.boolean(),
  secure: z.boolean(),
  sameSite: z.string().optional(),
  priority: z.string().optional(),
  sourceScheme: z.string().optional(),
  sourcePort: z.number().optional(),
  partitionKey: z.object({ topLevelSite: z.string(), hasCrossSiteAncestor: z.boolean() }).optional(),
});
export type Cookie = z.infer<typeof cookie>;

const pairs = <Value extends z.ZodType>(value: Value) =>
  z.array(z.tuple([z.string(), value])).transform((entries) => new Map(entries as [string, z.output<Value>][]));

const jar = z.object({
  /** Names the directory of this jar's browser profiles. Clearing a jar gives it a new id. */
  id: z.uuid(),
  cookies: pairs(cookie),
  /** localStorage by origin, the most recently changed origin last. An empty map means that its items were removed. */
  origins: pairs(pairs(z.object({ value: z.string() }))),
  /** IndexedDB by origin, in the same way. */
  databases: pairs(pairs(z.object({ value: z.string() }))).prefault([]),
});
export type Jar = z.output<typeof jar>;

const document = z.object({ version: z.literal(1), stamp: z.string(), handed: z.array(z.string()), jars: pairs(jar) });
type Document = z.output<typeof document>;

const parse = (bytes: Uint8Array) => document.parse(JSON.parse(Buffer.from(bytes).toString()));
const emptyJar = (): Jar => ({ id: randomUUID(), cookies: new Map(), origins: new Map(), databases: new Map() });

/**
 * The User's logins while the Computer runs. They are merged in the guest, so that sharing goes on while the daemon is
 * away. They are also copied to the volume, so that changes which never reached the store are not replaced by the
 * store's older version.
 */
export class Jars extends EventEmitter<{ changed: [] }> {
  #document?: Document;

  get isLoaded(): boolean {
    return this.#document !== undefined;
  }

  /** Uses the store's logins, unless those in memory or on the volume descend from them. */
  load(stored: Uint8Array | undefined): string {
    const theirs: Document = stored
      ? parse(stored)
      : { version: 1, stamp: '', handed: [], jars: new Map([[SHARED, emptyJar()]]) };
    const ours = this.#document ?? readCopy();
    const isOurs = ours && (ours.stamp === theirs.stamp || ours.handed.includes(theirs.stamp) || !stored);
    // Jars that are already loaded are never replaced, because running browsers hold references to them.
    this.#document ??= isOurs ? ours : { ...theirs, handed: [] };
    this.#hand(theirs.stamp);
    this.#writeCopy();
    return theirs.stamp;
  }

  /** The logins to write to the store. Undefined if they have not changed since `stamp`. */
  read(stamp: string): { stamp: string; logins: Uint8Array } | undefined {
    const current = this.#loaded;
    if (current.stamp === stamp) return undefined;
    // The store's own stamp is added again each time, so that many failed writes cannot push it out of the list.
    this.#hand(stamp, current.stamp);
    return { stamp: current.stamp, logins: this.#writeCopy() };
  }

  isShared(key: string): boolean {
    return !this.#loaded.jars.has(key);
  }

  of(key = SHARED): Jar {
    const { jars } = this.#loaded;
    const found = jars.get(key) ?? jars.get(SHARED);
    if (!found) throw new Error('The shared jar is missing.');
    return found;
  }

  ids(): string[] {
    return [...this.#loaded.jars.values()].map(({ id }) => id);
  }

  setShared(key: string, shared: boolean): void {
    if (shared) this.#loaded.jars.delete(key);
    else this.#loaded.jars.set(key, emptyJar());
    this.noteChange();
  }

  clear(key = SHARED): void {
    this.#loaded.jars.set(this.isShared(key) ? SHARED : key, emptyJar());
    this.noteChange();
  }

  noteChange(): void {
    this.#loaded.stamp = randomUUID();
    this.#writeCopy();
    this.emit('changed');
  }

  get #loaded(): Document {
    if (!this.#document) throw new Error('The logins have not been loaded.');
    return this.#document;
  }

  #hand(...stamps: string[]): void {
    const current = this.#loaded;
    current.handed = [...current.handed.filter((old) => !stamps.includes(old)), ...stamps].slice(-HANDED_MAX);
  }

  #writeCopy(): Uint8Array {
    const bytes = encodeWithin(this.#loaded);
    try {
      mkdirSync(dirname(FILE), { recursive: true });
      writeFileSync(`${FILE}.new`, bytes, { mode: 0o600 });
      renameSync(`${FILE}.new`, FILE);
    } catch {
      // A full volume must not keep the logins from the store.
    }
    return bytes;
  }
}

function readCopy(): Document | undefined {
  try {
    return parse(readFileSync(FILE));
  } catch {
    return undefined;
  }
}

/** Thins the IndexedDB of the fullest jars until all have at most `charactersMax`. Tells whether there was more. */
function thinTo({ jars }: Document, charactersMax: number): boolean {
  for (let hasThinned = false; ; hasThinned = true) {
    const sized = [...jars.values()].map(({ databases }) => ({ databases, size: charactersIn(databases) }));
    const [fullest] = sized.sort((a, b) => b.size - a.size);
    if (!fullest || sized.reduce((sum, { size }) => sum + size, 0) <= charactersMax) return hasThinned;
    thin(fullest.databases);
  }
}

/** Past the limit, IndexedDB is thinned, and then the localStorage that has gone longest unchanged is dropped. */
function encodeWithin(all: Document): Buffer {
  thinTo(all, DATABASE_CHARACTERS_MAX);
  for (;;) {
    const bytes = Buffer.from(JSON.stringify(all, (_, value: unknown) => (value instanceof Map ? [...value] : value)));
    if (bytes.length > LOGINS_BYTES_MAX && thinTo(all, DATABASE_CHARACTERS_MIN)) continue;
    const [fullest] = [...all.jars.values()].map(({ origins }) => origins).sort((a, b) => b.size - a.size);
    if (bytes.length <= LOGINS_BYTES_MAX || !fullest?.size) return bytes;
    for (const origin of [...fullest.keys()].slice(0, Math.ceil(fullest.size / 10))) fullest.delete(origin);
  }
}
