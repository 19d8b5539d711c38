/**
 * A cache that has at most one object for each key, in bounded memory. It holds strong references to the objects for
 * which `isNeeded` is true, and to the most recently used of the rest. Any other object is held weakly, so `find`
 * returns it for as long as other code refers to it.
 */
export class Instances<T extends object> {
  readonly #idleMax: number;
  readonly #isNeeded: (instance: T) => boolean;
  readonly #known = new Map<string, WeakRef<T>>();
  /** The most recent last. */
  readonly #kept = new Map<string, T>();
  readonly #finalizer = new FinalizationRegistry<string>((key) => {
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
    this.#finalizer.register(instance, key);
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
    // Evicts down to half of the limit, so that sweeps are rare.
    for (const [oldest] of idle.slice(0, -Math.ceil(this.#idleMax / 2))) this.#kept.delete(oldest);
    this.#sweepAtSize = this.#kept.size + Math.floor(this.#idleMax / 2);
    return instance;
  }
}
