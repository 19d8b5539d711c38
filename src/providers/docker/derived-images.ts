import { createHash } from 'node:crypto';
import { ComputerError } from '../../protocol/errors.js';
import type { Images } from './images.js';

/** Images with a recipe's packages. Each is named by the hash of its Dockerfile, and so is built only once. */
export class DerivedImages {
  readonly #images: Images;
  readonly #building = new Map<string, Promise<void>>();

  constructor(images: Images) {
    this.#images = images;
  }

  /** Resolves to the image's name. The recipe's schema allows only plain words as packages, so they need no quoting. */
  async ensure(baseDigest: string, packages: string[]): Promise<string> {
    const install = `apt-get install -y --no-install-recommends ${[...new Set(packages)].sort().join(' ')}`;
    const body = Buffer.from(
      `FROM sha256:${baseDigest}\nUSER root\nRUN apt-get update && DEBIAN_FRONTEND=noninteractive ${install} && apt-get clean && rm -rf /var/lib/apt/lists/*\n`,
    );
    const name = `computerd-derived:${createHash('sha256').update(body).digest('hex').slice(0, 32)}`;
    const building = this.#building.get(name) ?? this.#build(name, body).finally(() => this.#building.delete(name));
    this.#building.set(name, building);
    await building;
    return name;
  }

  async #build(name: string, body: Buffer): Promise<void> {
    if (await this.#images.has(name)) return;
    await this.#images.build(name, [{ name: 'Dockerfile', mode: 0o644, body }], {}).catch((thrown: unknown) => {
      const error = ComputerError.from(thrown);
      throw error.code === 'provider-failure'
        ? error.with({ reason: 'packages_failed', hint: "Check the recipe's `packages`." })
        : error;
    });
  }
}
