import { LRUCache } from 'lru-cache';
import type { Logger } from 'pino';
import { Mutex } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { type Archive, type Entry, idAt, idsOf, type Period, type Place } from './archive.js';

/** A crash of the daemon loses at most this much of a timeline. */
const WRITE_MS = SECOND_MS / 2;

const DELETIONS_KEPT_MAX = 100;

interface Deletion extends Partial<Place> {
  first: number;
  last: number;
}

/** Gathers entries and writes them together, so that no call waits for the disk. */
export class Spool {
  readonly #archive: Archive;
  readonly #hasRoom: () => Promise<boolean>;
  readonly #log: Logger;
  readonly #writes = new Mutex();
  readonly #waiting = new Map<number, () => Entry | Promise<Entry>>();
  /** The latest deletions, by User. A step that was running during one would otherwise come back at its end. */
  readonly #deleted = new LRUCache<string, Deletion[]>({ max: 10_000 });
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
        this.#archive.write(entries.filter(({ id, place }) => !this.#isDeleted(id, place)));
      } catch (err) {
        this.#log.warn({ err }, 'timeline not written');
      }
      for (const [id, make] of taken) if (this.#waiting.get(id) === make) this.#waiting.delete(id);
    });
  }

  /** Returns how many steps it has deleted. */
  delete(place: Place, period: Period): number {
    const [first, last] = idsOf(period);
    const earlier = this.#deleted.get(place.userId)?.slice(1 - DELETIONS_KEPT_MAX) ?? [];
    this.#deleted.set(place.userId, [...earlier, { ...place, first, last: Math.min(last, this.nextId()) }]);
    return this.#archive.delete(place, period);
  }

  forget(userId: string): void {
    this.#deleted.set(userId, [{ first: 0, last: this.nextId() }]);
    this.#archive.forget(userId);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.flush();
    this.#archive.close();
  }

  #isDeleted(id: number, place: Place): boolean {
    const covers = ({ first, last, computerId = place.computerId, botId = place.botId }: Deletion) =>
      id >= first && id <= last && computerId === place.computerId && botId === place.botId;
    return this.#deleted.get(place.userId)?.some(covers) ?? false;
  }
}
