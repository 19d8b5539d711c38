import { LRUCache } from 'lru-cache';

/** Past this many Bots, the least recently active Bot is forgotten. */
const BOTS_MAX = 1024;

/** When a Computer, and each of its Bots, was last used. Without a `botId`, a method applies to the whole Computer. */
export class Activity {
  /** The number of calls in flight, by Bot. The key `undefined` has the total. */
  readonly #calls = new Map<string | undefined, number>();
  readonly #botUsedAt = new LRUCache<string, number>({
    maxSize: BOTS_MAX,
    sizeCalculation: () => 1,
    noDisposeOnSet: true,
    dispose: (at) => {
      this.#othersUsedAt = Math.max(this.#othersUsedAt, at);
    },
  });
  /** The last use assumed for a Bot that has made no call or was forgotten. It is never earlier than the real one. */
  #othersUsedAt: number;
  #usedAt: number;

  /** `since` stands for the last use until there has been one. */
  constructor(since = Date.now()) {
    this.#usedAt = since;
    this.#othersUsedAt = since;
  }

  /** Returns a function that ends the use. */
  begin(botId?: string): () => void {
    this.#count(botId, 1);
    return () => this.#count(botId, -1);
  }

  touch(botId?: string): void {
    this.#usedAt = Date.now();
    if (botId !== undefined) this.#botUsedAt.set(botId, this.#usedAt);
  }

  isInUse(botId?: string): boolean {
    return this.#calls.has(botId);
  }

  usedAt(botId?: string): number {
    return botId === undefined ? this.#usedAt : (this.#botUsedAt.peek(botId) ?? this.#othersUsedAt);
  }

  #count(botId: string | undefined, change: number): void {
    this.touch(botId);
    for (const key of new Set([undefined, botId])) {
      const calls = (this.#calls.get(key) ?? 0) + change;
      if (calls > 0) this.#calls.set(key, calls);
      else this.#calls.delete(key);
    }
  }
}
