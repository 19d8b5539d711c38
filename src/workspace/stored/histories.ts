import type { Version } from './facts.js';

/** The versions of each path, oldest first. Most paths have one version, and an array for each would take 5 MB per 100,000. */
export class Histories {
  readonly #byPath = new Map<string, Version | Version[]>();

  has(path: string): boolean {
    return this.#byPath.has(path);
  }

  get(path: string): readonly Version[] | undefined {
    const found = this.#byPath.get(path);
    return found && listOf(found);
  }

  keys(): Iterable<string> {
    return this.#byPath.keys();
  }

  *values(): Generator<readonly Version[]> {
    for (const found of this.#byPath.values()) yield listOf(found);
  }

  add(version: Version): void {
    const found = this.#byPath.get(version.path);
    if (Array.isArray(found)) found.push(version);
    else this.#byPath.set(version.path, found ? [found, version] : version);
  }

  remove(version: Version): void {
    const history = listOf(this.#byPath.get(version.path) ?? []);
    history.splice(history.indexOf(version), 1);
    if (history.length === 0) this.#byPath.delete(version.path);
  }
}

const listOf = (found: Version | Version[]) => (Array.isArray(found) ? found : [found]);
