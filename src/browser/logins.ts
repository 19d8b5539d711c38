import type { Logger } from 'pino';
import { delay, Mutex } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { Backend } from '../computers/link/backend.js';
import { numbered, spacePrefix } from '../stores/format.js';
import { damaged, type ObjectStore, readWhole } from '../stores/object-store.js';
import type { Ownership } from '../stores/ownership.js';
import type { SecretKey } from '../stores/secret-key.js';

/** The pause between two saves, and between two tries while the store is unreachable. */
const REST_MS = 2 * SECOND_MS;

export interface LoginServices {
  store: ObjectStore;
  key: SecretKey;
  ownership: Ownership;
  log: Logger;
}

type Owner = Pick<Backend, 'userId' | 'forkId'>;

const prefixOf = ({ userId, forkId }: Owner) => `${spacePrefix(userId, forkId)}logins/`;

export async function purgeLogins({ store, ownership }: LoginServices, owner: Owner): Promise<void> {
  await ownership.of(owner.userId).confirm();
  for (const { key } of await store.list(prefixOf(owner))) await store.delete(key);
}

/** Copies the User's stored logins to a fork. The fork's later changes never reach the User. */
export async function copyLogins(services: LoginServices, fork: Owner): Promise<void> {
  const { store, key, ownership } = services;
  const logins = await readLogins(services, prefixOf({ userId: fork.userId }));
  const epoch = await ownership.of(fork.userId).confirm();
  if (logins) await store.put(`${prefixOf(fork)}${numbered(epoch)}.sealed`, key.seal(logins, prefixOf(fork)));
}

async function readLogins({ store, key }: LoginServices, prefix: string): Promise<Uint8Array | undefined> {
  const newest = (await store.list(prefix)).at(-1)?.key;
  if (newest === undefined) return undefined;
  const sealed = await readWhole(store, newest);
  try {
    return key.open(sealed ?? new Uint8Array(), prefix);
  } catch (cause) {
    throw damaged(newest, cause).with({ hint: 'Put it back from a backup, or delete it to begin without logins.' });
  }
}

/**
 * Moves one User's logins between the store and a guest. The guest merges them; the daemon only seals and opens the
 * bytes.
 */
export class LoginKeeper {
  /** Why the last try failed, if it did. */
  problem?: unknown;
  readonly #services: LoginServices;
  readonly #backend: Backend;
  readonly #prefix: string;
  readonly #mutex = new Mutex();
  /** The guest's stamp for the logins that the store holds. Undefined until those have been loaded into the guest. */
  #stamp?: string;
  #isDue = false;
  #isRunning = false;

  constructor(services: LoginServices, backend: Backend) {
    this.#services = services;
    this.#backend = backend;
    this.#prefix = prefixOf(backend);
    backend.onEvent(({ type }) => type === 'logins-changed' && void this.#saveSoon());
    void this.#saveSoon();
  }

  /** Resolves once the guest has the logins. */
  async ready(): Promise<void> {
    if (this.#stamp === undefined) await this.#mutex.run(() => this.#load());
  }

  /** Resolves once the store has all the logins that the guest knew at this call. */
  save(): Promise<void> {
    return this.#mutex.run(async () => {
      const { store, key, ownership } = this.#services;
      const { changed } = await this.#backend.link.call('logins.read', { stamp: await this.#load() });
      if (!changed) return;
      // Each daemon writes under its own owner epoch, so a displaced daemon cannot overwrite its successor's logins.
      const ownerEpoch = ownership.of(this.#backend.userId);
      const own = `${this.#prefix}${numbered(await ownerEpoch.confirm())}.sealed`;
      await store.put(own, key.seal(changed.logins, this.#prefix));
      await ownerEpoch.confirm();
      for (const older of await store.list(this.#prefix)) if (older.key < own) await store.delete(older.key);
      this.#stamp = changed.stamp;
    });
  }

  /** Resolves when no save is under way. */
  settled(): Promise<void> {
    return this.#mutex.run(async () => {});
  }

  async #load(): Promise<string> {
    if (this.#stamp !== undefined) return this.#stamp;
    await this.#services.ownership.of(this.#backend.userId).claim();
    const logins = await readLogins(this.#services, this.#prefix);
    this.#stamp = (await this.#backend.link.call('logins.load', { logins })).stamp;
    return this.#stamp;
  }

  async #saveSoon(): Promise<void> {
    const { link, computerId } = this.#backend;
    this.#isDue = true;
    if (this.#isRunning) return;
    this.#isRunning = true;
    while (this.#isDue && !link.ended.aborted) {
      this.#isDue = false;
      const failed = await this.save().then(
        () => undefined,
        (err: unknown) => err,
      );
      if (failed && !this.problem && !link.ended.aborted)
        this.#services.log.warn({ err: failed, computerId }, 'logins not stored');
      this.problem = failed;
      this.#isDue ||= failed !== undefined;
      await delay(REST_MS, link.ended).catch(() => {});
    }
    this.#isRunning = false;
  }
}
