/**
 * At most one object for each key, without keeping all that there have ever been. It keeps those that are needed and the
 * most recent of the others. Any further one is found for as long as something else holds on to it.
 */
export class Instances<T extends object> {
  readonly #idleMax: number;
  readonly #isNeeded: (instance: T) => boolean;
  readonly #known = new Map<string, WeakRef<T>>();
  /** The most recent last. */
  readonly #kept = new Map<string, T>();
  readonly #forgetter = new FinalizationRegistry<string>((key) => {
    if (!this.#known.get(key)?.deref()) this.#known.delete(key);
  });
  #sweepAtSize: number;

  constructor(idleMax: number, isNeeded: (instance: T) => boolean = () => false) {
    this.#idleMax = idleMax;
    this.#isNeeded = isNeeded;
    this.#sweepAtSize = idleMax;
  }

  find(key: string): T | undefined {
    const instance = this.#known.get(key)?.deref();
    return instance && this.#keep(key, instance);
  }

  add(key: string, instance: T): T {
    this.#known.set(key, new WeakRef(instance));
    this.#forgetter.register(instance, key);
    return this.#keep(key, instance);
  }

  delete(key: string): void {
    this.#known.delete(key);
    this.#kept.delete(key);
  }

  kept(): T[] {
    return [...this.#kept.values()];
  }

  #keep(key: string, instance: T): T {
    this.#kept.delete(key);
    this.#kept.set(key, instance);
    if (this.#kept.size <= this.#sweepAtSize) return instance;
    const idle = [...this.#kept].filter(([, one]) => !this.#isNeeded(one));
    // Down to half, so that the next sweep is a while off.
    for (const [oldest] of idle.slice(0, -Math.ceil(this.#idleMax / 2))) this.#kept.delete(oldest);
    this.#sweepAtSize = this.#kept.size + Math.floor(this.#idleMax / 2);
    return instance;
  }
}
