import { inBatches, sizeOf } from '../../content/batches.js';
import { LostContent } from '../../content/blob.js';
import { ChunkIndex } from '../../content/chunk-index.js';
import { Reach, type Reference } from '../../content/reach.js';
import { ContentReader } from '../../content/reader.js';
import { openRecordJournal } from '../../content/record-table.js';
import { Vault } from '../../content/vault.js';
import { ComputerError, codeOf, ignoring, messageOf } from '../../protocol/errors.js';
import { DAMAGE_LISTED_MAX } from '../../protocol/limits.js';
import type { Damage } from '../../protocol/methods/store.js';
import type { Item, Result } from '../../protocol/methods.js';
import { userPrefix } from '../../stores/format.js';
import { type ObjectStore, readJson } from '../../stores/object-store.js';
import { ownerRecord } from '../../stores/ownership.js';
import type { SecretKey } from '../../stores/secret-key.js';
import { hashOf } from '../../wire/files.js';
import { openRootJournal } from './journal.js';
import { keysOfRoot, rootRecord } from './registry.js';

const PROGRESS_INTERVAL_MS = 200;

interface VerifyOptions {
  store: ObjectStore;
  key: SecretKey;
  /** By default, every User is verified. */
  userId?: string;
  signal: AbortSignal;
  onProgress(checked: Item<'store.verify'>): Promise<void>;
  onDamagedBlob?(userId: string, key: string): void;
}

type Fault = Pick<Damage, 'key' | 'detail'>;

/** Verifies the store by reading it afresh, without the daemon's caches. It writes nothing. */
export async function verify(options: VerifyOptions): Promise<Result<'store.verify'>> {
  const { store, userId } = options;
  const prefixes = userId === undefined ? await store.folders('users/') : [userPrefix(userId)];
  const verification = new Verification(options);
  for (const prefix of prefixes) await verification.checkUser(prefix);
  if (userId === undefined || verification.checked.users > 0) return { ...verification.checked, ...verification.found };
  throw new ComputerError('not-found', 'The store has nothing of this User.');
}

/** Checks one User's chunks, and reads each only once, however many versions share it. */
class ChunkCheck {
  readonly #index: ChunkIndex;
  readonly #reader: ContentReader;
  /** Undefined for a sound chunk. */
  readonly #faults = new Map<string, Fault | undefined>();

  constructor(
    readonly vault: Vault,
    readonly onRead: (bytes: number) => Promise<void>,
  ) {
    this.#index = new ChunkIndex(vault);
    this.#reader = new ContentReader(vault, this.#index);
  }

  /** Resolves to the first fault in the chunks of these contents, if there is one. */
  async faultIn(references: Iterable<Reference>): Promise<Fault | undefined> {
    const reach = new Reach(this.#reader);
    const unreadable = await reach.add(references).catch((error: unknown) => this.#faultOf(error));
    if (unreadable) return unreadable;
    await this.#index.load();
    const unchecked = [...reach.chunks].filter((hash) => !this.#faults.has(hash));
    const chunks = unchecked.map((hash) => ({ hash, size: this.#index.placesOf(hash)[0]?.size ?? 0 }));
    for (const batch of inBatches(chunks, { sizeOf, isAlone: () => false })) {
      for (const [hash, bytes] of await this.#reader.gather(batch.map((chunk) => chunk.hash))) {
        const isSound = !(bytes instanceof Error) && hashOf(bytes) === hash;
        if (isSound) await this.onRead(bytes.length);
        this.#faults.set(
          hash,
          isSound ? undefined : this.#faultOf(bytes instanceof Error ? bytes : this.#unlike(hash)),
        );
      }
    }
    for (const hash of reach.chunks) if (this.#faults.get(hash)) return this.#faults.get(hash);
    return undefined;
  }

  #unlike(hash: string): LostContent {
    const key = this.#index.placesOf(hash)[0]?.frame.blob.key ?? this.vault.prefix;
    return new LostContent(key, `A chunk in ${key} does not have its hash.`);
  }

  #faultOf(error: unknown): Fault {
    if (error instanceof LostContent) return { key: error.key, detail: error.message };
    throw error;
  }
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
    const { store, key } = this.#options;
    const owner = (await store.list(`${prefix}owners/`)).at(-1);
    const journals = await store.folders(`${prefix}journals/`);
    if (!owner && journals.length === 0) return;
    this.checked.users++;
    const userId = owner && (await this.#attempt({ key: owner.key }, readJson(store, owner.key, ownerRecord)))?.userId;
    const chunks = new ChunkCheck(new Vault(store, key, prefix), (bytes) => this.#count(bytes));
    for (const space of [prefix, ...(await store.folders(`${prefix}forks/`))])
      for (const folder of await store.folders(`${space}journals/`))
        await this.#checkRoot(space, folder, chunks, userId);
    await this.#checkCheckpoints(`${prefix}checkpoints/`, chunks, userId);
  }

  async #checkCheckpoints(key: string, chunks: ChunkCheck, userId: string | undefined): Promise<void> {
    const journal = openRecordJournal(chunks.vault, key);
    const refresh = () => this.#attempt({ userId, key }, journal.refresh());
    await refresh();
    if (!(await chunks.faultIn(journal.catalogue.references()))) return;
    for (const { id, contents } of [...journal.catalogue.records.values()]) {
      const fault = await chunks.faultIn(contents);
      // A checkpoint may have been deleted during the verification. That is not damage, so reread the journal.
      if (fault) await refresh();
      if (fault && journal.catalogue.records.has(id))
        this.#report({ userId, key: fault.key, detail: `In a checkpoint, ${id}: ${fault.detail}` });
    }
  }

  async #checkRoot(space: string, folder: string, chunks: ChunkCheck, userId: string | undefined): Promise<void> {
    const { record } = keysOfRoot(space, folder.split('/').at(-2) ?? '');
    const root = (await chunks.vault.readJson(record, rootRecord).catch(ignoring('provider-failure')))?.root;
    const journal = openRootJournal(chunks.vault, folder);
    const refresh = () => this.#attempt({ userId, root, key: folder }, journal.refresh());
    await refresh();
    if (journal.catalogue.versions.size === 0 && !root) return;
    if (!root) this.#report({ userId, key: record, detail: 'The record of this root is damaged or missing.' });
    this.checked.roots++;
    this.checked.versions += journal.catalogue.versions.size;
    if (!(await chunks.faultIn(journal.catalogue.references()))) return;

    const found: (Damage & { generationId: string })[] = [];
    for (const { path, generationId, content } of [...journal.catalogue.versions.values()]) {
      const fault = content && (await chunks.faultIn([content]));
      if (fault) found.push({ userId, root, path, generationId, ...fault });
    }
    // A version may have expired during the verification. That is not damage, so reread the journal.
    await refresh();
    for (const damage of found) if (journal.catalogue.versions.has(damage.generationId)) this.#report(damage);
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
    if (damage.userId !== undefined) this.#options.onDamagedBlob?.(damage.userId, damage.key);
    if (this.found.damaged++ < DAMAGE_LISTED_MAX) this.found.damage.push(damage);
  }
}
