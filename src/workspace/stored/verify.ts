import { Blobs, byBlob, SMALL_BYTES_MAX } from '../../content/blobs.js';
import type { Place } from '../../content/place.js';
import { ComputerError, codeOf, ignoring, messageOf } from '../../protocol/errors.js';
import { DAMAGE_LISTED_MAX } from '../../protocol/limits.js';
import type { Damage } from '../../protocol/methods/store.js';
import type { Item, Result } from '../../protocol/methods.js';
import { root as rootSchema } from '../../protocol/roots.js';
import { userPrefix } from '../../stores/format.js';
import { type ObjectStore, readJson } from '../../stores/object-store.js';
import { ownerRecord } from '../../stores/ownership.js';
import { Journal } from './journal.js';
import { readPlaces } from './page.js';

const PROGRESS_INTERVAL_MS = 200;

interface VerifyOptions {
  store: ObjectStore;
  /** By default, every User is verified. */
  userId?: string;
  signal: AbortSignal;
  onProgress(checked: Item<'store.verify'>): Promise<void>;
  onDamagedBlob?(userId: string, blob: string): void;
}

/** Verifies the store by reading it afresh, without the daemon's caches. It writes nothing. */
export async function verify(options: VerifyOptions): Promise<Result<'store.verify'>> {
  const { store, userId } = options;
  const prefixes = userId === undefined ? await store.folders('users/') : [userPrefix(userId)];
  const verification = new Verification(options);
  for (const prefix of prefixes) await verification.checkUser(prefix);
  if (userId === undefined || verification.checked.users > 0) return { ...verification.checked, ...verification.found };
  throw new ComputerError('not-found', 'The store has nothing of this User.');
}

class Verification {
  readonly checked = { users: 0, roots: 0, versions: 0, bytes: 0 };
  readonly found: Pick<Result<'store.verify'>, 'damaged' | 'damage'> = { damaged: 0, damage: [] };
  readonly #options: VerifyOptions;
  #reportedAt = 0;

  constructor(options: VerifyOptions) {
    this.#options = options;
  }

  async checkUser(prefix: string): Promise<void> {
    const { store } = this.#options;
    const owner = (await store.list(`${prefix}owners/`)).at(-1);
    const journals = await store.folders(`${prefix}journals/`);
    if (!owner && journals.length === 0) return;
    this.checked.users++;
    const userId = owner && (await this.#attempt({ key: owner.key }, readJson(store, owner.key, ownerRecord)))?.userId;
    const blobs = new Blobs(store, prefix);
    for (const space of [prefix, ...(await store.folders(`${prefix}forks/`))])
      for (const folder of await store.folders(`${space}journals/`))
        await this.#checkRoot(space, folder, blobs, userId);
    await this.#checkCheckpoints(`${prefix}checkpoints/`, userId);
  }

  async #checkCheckpoints(prefix: string, userId: string | undefined): Promise<void> {
    const { store } = this.#options;
    const blobs = new Blobs(store, prefix);
    for (const { key } of await store.list(`${prefix}indexes/`)) {
      const places = await this.#attempt({ userId, key }, readPlaces(store, key));
      for (const [blob, inside] of byBlob(places ?? [])) {
        const [detail] = (await this.#checkBlob(blobs, inside)).values();
        // If the index page is gone, a checkpoint was deleted during the verification, and a missing blob is not
        // damage.
        if (detail && (await store.has(key)))
          this.#report({ userId, key: blobs.prefix + blob, detail: `In a checkpoint: ${detail}` });
      }
    }
  }

  async #checkRoot(prefix: string, folder: string, blobs: Blobs, userId: string | undefined): Promise<void> {
    const { store } = this.#options;
    const key = `${prefix}roots/${folder.split('/').at(-2)}.json`;
    const root = await readJson(store, key, rootSchema).catch(ignoring('provider-failure'));
    const journal = new Journal(store, folder);
    const refresh = () => this.#attempt({ userId, root, key: folder }, journal.refresh());
    await refresh();
    if (journal.catalogue.versions.size === 0 && !root) return;
    if (!root) this.#report({ userId, key, detail: 'The record of this root is damaged or missing.' });
    this.checked.roots++;
    this.checked.versions += journal.catalogue.versions.size;

    const bad = new Map<string, { blob: string; detail: string }>();
    for (const [blob, places] of byBlob(journal.catalogue.places.values())) {
      for (const [hash, detail] of await this.#checkBlob(blobs, places)) bad.set(hash, { blob, detail });
    }
    // A version may have expired or been repacked during the verification. That is not damage, so reread the journal.
    if (bad.size > 0) await refresh();
    for (const { blob } of bad.values()) if (userId !== undefined) this.#options.onDamagedBlob?.(userId, blob);
    const { versions, places } = journal.catalogue;
    for (const { path, generationId, content } of versions.values()) {
      if (!content?.size) continue;
      const [blob, fault] = [places.get(content.hash)?.blob, bad.get(content.hash)];
      const named = { userId, root, path, generationId };
      if (!blob) this.#report({ ...named, key: folder, detail: 'The journal names no place for its bytes.' });
      else if (fault?.blob === blob) this.#report({ ...named, key: blobs.prefix + blob, detail: fault.detail });
    }
  }

  /** Resolves to an error message for each damaged content, by hash. */
  async #checkBlob(blobs: Blobs, places: Place[]): Promise<Map<string, string>> {
    const wrong = new Map<string, string>();
    const small = places.filter(({ size }) => size <= SMALL_BYTES_MAX);
    for (const [hash, bytes] of await blobs.readSmall(small)) {
      if (bytes instanceof Uint8Array) await this.#count(bytes.length);
      else wrong.set(hash, bytes.message);
    }
    for (const place of places.filter(({ size }) => size > SMALL_BYTES_MAX)) {
      try {
        for await (const chunk of blobs.readChecked(place)) await this.#count(chunk.length);
      } catch (error) {
        if (codeOf(error) !== 'provider-failure') throw error;
        wrong.set(place.hash, messageOf(error));
      }
    }
    return wrong;
  }

  async #count(bytes: number): Promise<void> {
    this.#options.signal.throwIfAborted();
    this.checked.bytes += bytes;
    if (performance.now() - this.#reportedAt < PROGRESS_INTERVAL_MS) return;
    this.#reportedAt = performance.now();
    await this.#options.onProgress({ ...this.checked });
  }

  /**
   * Reports a `provider-failure` as damage. Any other error, such as an unreachable store, says nothing about the data,
   * and fails the whole call.
   */
  #attempt<T>(where: Omit<Damage, 'detail'>, work: Promise<T>): Promise<T | undefined> {
    return work.catch((error: unknown) => {
      if (codeOf(error) !== 'provider-failure') throw error;
      return void this.#report({ ...where, detail: messageOf(error) });
    });
  }

  #report(damage: Damage): void {
    if (this.found.damaged++ < DAMAGE_LISTED_MAX) this.found.damage.push(damage);
  }
}
