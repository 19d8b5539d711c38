import { SECOND_MS } from '../../../base/units.js';
import type { Changes, Valued } from './replica.js';

/** A value this long is a token, which nobody sets again on purpose. A shorter one may be a flag, such as `yes`. */
const TOKEN_CHARACTERS_MIN = 16;
const TOKEN_MS = 120 * SECOND_MS;
const FLAG_MS = 10 * SECOND_MS;

/**
 * The cookie values in one browser that another browser's values have recently replaced. A response that was already in
 * flight may set the old value again, and that must not be published as a change.
 */
export class Superseded {
  readonly #until = new Map<string, number>();

  note(given: Changes<Valued>, before: ReadonlyMap<string, Valued>, now = performance.now()): void {
    for (const [name, until] of this.#until) if (until < now) this.#until.delete(name);
    for (const [key, wanted] of given) {
      const old = before.get(key)?.value;
      if (wanted) this.#until.delete(key + wanted.value);
      if (old === undefined || old === wanted?.value) continue;
      if (old.length >= TOKEN_CHARACTERS_MIN) this.#until.set(key + old, now + TOKEN_MS);
      else if (wanted) this.#until.set(key + old, now + FLAG_MS);
    }
  }

  has(key: string, { value }: Valued, now = performance.now()): boolean {
    return (this.#until.get(key + value) ?? 0) > now;
  }
}
