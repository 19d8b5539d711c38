/** When a Computer, and each of its Bots, was last used. */
export class Activity {
  /** Under `undefined`, anybody's. */
  readonly #uses = new Map<string | undefined, { calls: number; at: number }>();
  readonly #since: number;

  /** `since` stands for the last use until there has been one. */
  constructor(since = Date.now()) {
    this.#since = since;
  }

  /** Returns a function that ends the use. */
  begin(botId?: string): () => void {
    this.#note(botId, 1);
    return () => this.#note(botId, -1);
  }

  touch(botId?: string): void {
    this.#note(botId, 0);
  }

  isInUse(botId?: string): boolean {
    return (this.#uses.get(botId)?.calls ?? 0) > 0;
  }

  usedAt(botId?: string): number {
    return this.#uses.get(botId)?.at ?? this.#since;
  }

  #note(botId: string | undefined, change: number): void {
    for (const key of new Set([undefined, botId]))
      this.#uses.set(key, { calls: (this.#uses.get(key)?.calls ?? 0) + change, at: Date.now() });
  }
}
