/** An entry of a jar: a cookie, or an item of localStorage. */
export interface Valued {
  value: string;
}

/** New entries by key. Undefined is a deletion. */
export type Changes<Entry> = Map<string, Entry | undefined>;

const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/**
 * How one browser's entries stand to a jar's. Entries carry no time of change, so a browser publishes only what differs
 * from what it last had, and only where the jar's value is still the one that it last got. Until it has got the jar once,
 * it publishes nothing.
 */
export class Replica<Entry extends Valued> {
  /** The browser's entries, as it words them itself. */
  #seen?: Map<string, Entry>;
  #applied = new Map<string, Entry>();
  readonly #overdue = new Set<string>();

  /** For a browser whose entries are all its own news. */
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

  /** What the browser has at this key is not its news, and it is to be given the jar's. */
  disregard(key: string, now: ReadonlyMap<string, Entry>): void {
    this.#note(key, now.get(key));
    this.#overdue.add(key);
  }

  /** Puts the browser's news into `jar`, and says what the browser is to be given. */
  exchange(now: ReadonlyMap<string, Entry>, jar: Map<string, Entry>): { published: boolean; due: Changes<Entry> } {
    const seen = this.#seen;
    const due: Changes<Entry> = new Map();
    let published = false;
    for (const key of new Set([...now.keys(), ...jar.keys(), ...(seen?.keys() ?? [])])) {
      const [own, shared, applied] = [now.get(key), jar.get(key), this.#applied.get(key)];
      if (same(own, shared)) continue;
      // Another browser that merely renewed the old value is no rival to a new one.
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
   * Notes what the browser made of what it was given. One that it reworded or refused is not its news; a third value,
   * which a page has set meanwhile, is.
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
