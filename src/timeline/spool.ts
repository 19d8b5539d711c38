import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { Mutex } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { type Archive, type Entry, idAt, type Place } from './archive.js';

/** A crash of the daemon loses at most this much of a timeline. */
const WRITE_MS = SECOND_MS / 2;

/** Gathers entries and writes them together, so that no call waits for the disk. */
export class Spool {
  readonly #archive: Archive;
  readonly #hasRoom: () => Promise<boolean>;
  readonly #log: Logger;
  readonly #writes = new Mutex();
  readonly #waiting = new Map<number, () => Entry | Promise<Entry>>();
  /** The id at each recent purge. A call that the purge has aborted ends only after it. */
  readonly #purgedAt = new LRUCache<string, number>({ max: 10_000 });
  #timer?: NodeJS.Timeout;
  #lastId = 0;
  #isClosed = false;

  constructor(archive: Archive, hasRoom: () => Promise<boolean>, log: Logger) {
    this.#archive = archive;
    this.#hasRoom = hasRoom;
    this.#log = log;
  }

  nextId(): number {
    this.#lastId = Math.max(this.#lastId + 1, idAt(Date.now()));
    return this.#lastId;
  }

  /** `make` is called at the write. It replaces an earlier one for this id. */
  put(id: number, make: () => Entry | Promise<Entry>): void {
    if (this.#isClosed) return;
    this.#waiting.set(id, make);
    this.#timer ??= setTimeout(() => void this.flush(), WRITE_MS);
  }

  has(id: number): boolean {
    return !this.#isClosed && (this.#waiting.has(id) || this.#archive.has(id));
  }

  /** Never rejects: the work goes on without its record. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return this.#writes.run(async () => {
      const taken = [...this.#waiting];
      if (taken.length === 0) return;
      try {
        const [hasRoom, ...entries] = await Promise.all([this.#hasRoom(), ...taken.map(async ([, make]) => make())]);
        if (!hasRoom) throw new Error('The disk has no more than its reserve free.');
        this.#archive.write(entries.filter(({ id, place }) => !this.#isPurged(id, place)));
      } catch (err) {
        this.#log.warn({ err }, 'timeline not written');
      }
      for (const [id, make] of taken) if (this.#waiting.get(id) === make) this.#waiting.delete(id);
    });
  }

  forget(userId: string): void {
    this.#purgedAt.set(userId, this.nextId());
    this.#archive.forget(userId);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.flush();
    this.#archive.close();
  }

  #isPurged(id: number, { userId }: Place): boolean {
    return id < (this.#purgedAt.get(userId) ?? 0);
  }
}
