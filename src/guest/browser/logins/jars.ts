import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { LOGINS_BYTES_MAX } from '../../../wire/browser.js';
import { HOME, OWN_DIRECTORY } from '../../../wire/guest.js';

const FILE = `${HOME}/${OWN_DIRECTORY}/logins.json`;

/** The name of the jar of every Bot that has none under its own key. No key is like it. */
const SHARED = 'shared';

/** The stamps that a copy remembers having given to the host, any of which may be the one that reached the store. */
const HANDED_MAX = 32;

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
  /** Names the profiles that belong with it. Clearing makes a new one. */
  id: z.uuid(),
  cookies: pairs(cookie),
  /** localStorage, by origin, the most recently changed last. An empty one says that its items were removed. */
  origins: pairs(pairs(z.object({ value: z.string() }))),
});
export type Jar = z.output<typeof jar>;

const document = z.object({ version: z.literal(1), stamp: z.string(), handed: z.array(z.string()), jars: pairs(jar) });
type Document = z.output<typeof document>;

const parse = (bytes: Uint8Array) => document.parse(JSON.parse(Buffer.from(bytes).toString()));
const emptyJar = (): Jar => ({ id: randomUUID(), cookies: new Map(), origins: new Map() });

/**
 * The User's logins while the Computer runs. They are merged here, so that sharing goes on while the daemon is away, and
 * copied to the volume, so that what the store has missed is not replaced by what it has.
 */
export class Jars extends EventEmitter<{ changed: [] }> {
  #document?: Document;

  get isLoaded(): boolean {
    return this.#document !== undefined;
  }

  /** Takes the store's logins, unless this guest's or this volume's have grown out of them. */
  load(stored: Uint8Array | undefined): string {
    const theirs: Document = stored
      ? parse(stored)
      : { version: 1, stamp: '', handed: [], jars: new Map([[SHARED, emptyJar()]]) };
    const ours = this.#document ?? readCopy();
    const isOurs = ours && (ours.stamp === theirs.stamp || ours.handed.includes(theirs.stamp) || !stored);
    // A running browser belongs to the jars that it was started with.
    this.#document ??= isOurs ? ours : { ...theirs, handed: [] };
    this.#hand(theirs.stamp);
    this.#writeCopy();
    return theirs.stamp;
  }

  /** For the store. Undefined if they have not changed since `stamp`. */
  read(stamp: string): { stamp: string; logins: Uint8Array } | undefined {
    const current = this.#loaded;
    if (current.stamp === stamp) return undefined;
    // However often the store fails, the stamp that it does hold stays among the newest.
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

/** Past the limit, the origins that have gone longest unchanged are dropped. */
function encodeWithin(all: Document): Buffer {
  for (;;) {
    const bytes = Buffer.from(JSON.stringify(all, (_, value: unknown) => (value instanceof Map ? [...value] : value)));
    const [fullest] = [...all.jars.values()].map(({ origins }) => origins).sort((a, b) => b.size - a.size);
    if (bytes.length <= LOGINS_BYTES_MAX || !fullest?.size) return bytes;
    for (const origin of [...fullest.keys()].slice(0, Math.ceil(fullest.size / 10))) fullest.delete(origin);
  }
}
