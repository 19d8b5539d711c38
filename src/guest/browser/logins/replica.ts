/** An entry of a jar: a cookie, an item of localStorage, or a record or schema of IndexedDB. */
export interface Valued {
  value: string;
}

/** New entries by key. Undefined is a deletion. */
export type Changes<Entry> = Map<string, Entry | undefined>;

const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/**
 * The state of a three-way merge between one browser's entries and a jar's.
 *
 * Entries have no timestamps. So the browser publishes an entry only if the entry has changed in the browser since the
 * last exchange, and its value in the jar has not. The browser publishes nothing until it has received the jar once.
 */
export class Replica<Entry extends Valued> {
  /** The browser's entries at the last exchange, in the form in which the browser reports them. */
  #seen?: Map<string, Entry>;
  #applied = new Map<string, Entry>();
  readonly #overdue = new Set<string>();

  /** A replica for which every entry in the browser counts as a local change, to be published. */
  static fresh<Entry extends Valued>(): Replica<Entry> {
    const replica = new Replica<Entry>();
    replica.#seen = new Map();
    return replica;
  }

  get hasReceived(): boolean {
    return this.#seen !== undefined;
  }

  /** The keys that the browser had at the last exchange, and no longer has. */
  missingFrom(now: ReadonlyMap<string, Entry>): string[] {
    return [...(this.#seen?.keys() ?? [])].filter((key) => !now.has(key));
  }

  /** Keeps the browser's entry at this key from being published. The next exchange overwrites it with the jar's. */
  disregard(key: string, now: ReadonlyMap<string, Entry>): void {
    this.#note(key, now.get(key));
    this.#overdue.add(key);
  }

  /** Writes the browser's changes into `jar`, and returns as `due` the changes that the browser must be given. */
  exchange(now: ReadonlyMap<string, Entry>, jar: Map<string, Entry>): { published: boolean; due: Changes<Entry> } {
    const seen = this.#seen;
    const due: Changes<Entry> = new Map();
    let published = false;
    for (const key of new Set([...now.keys(), ...jar.keys(), ...(seen?.keys() ?? [])])) {
      const [own, shared, applied] = [now.get(key), jar.get(key), this.#applied.get(key)];
      if (same(own, shared)) continue;
      // Only values are compared, so that another browser's renewal of the old value does not block a new value.
      if (seen && !same(own, seen.get(key)) && shared?.value === applied?.value) {
        if (own) jar.set(key, own);
        else jar.delete(key);
        published = true;
      } else if (!seen || !same(shared, applied) || this.#overdue.has(key)) due.set(key, shared);
    }
    this.#overdue.clear();
    this.#seen = new Map(now);
    this.#applied = new Map(jar);
    return { published, due };
  }

  /**
   * Records what the browser holds after it was given changes. An entry that the browser normalised or refused is not a
   * local change. A third value, which a page has set meanwhile, is a local change and will be published.
   */
  confirm(given: Changes<Entry>, after: ReadonlyMap<string, Entry>): void {
    for (const [key, wanted] of given) {
      const found = after.get(key);
      const isEcho = [wanted?.value, this.#seen?.get(key)?.value].includes(found?.value);
      this.#note(key, isEcho ? found : wanted);
    }
  }

  #note(key: string, entry: Entry | undefined): void {
    if (entry) this.#seen?.set(key, entry);
    else this.#seen?.delete(key);
  }
}
