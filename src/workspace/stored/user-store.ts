import { basename } from 'node:path';
import { inParallel } from '../../base/async.js';
import { inBatches } from '../../content/batches.js';
import { type ContentOptions, ContentStore } from '../../content/content-store.js';
import type { Writer } from '../../content/journal.js';
import { openRecordJournal, type RecordJournal } from '../../content/record-table.js';
import { Vault } from '../../content/vault.js';
import type { Announce } from '../../events/event-log.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import { FILES_PER_EVENT_MAX } from '../../protocol/limits.js';
import { spacePrefix } from '../../stores/format.js';
import type { ObjectStore } from '../../stores/object-store.js';
import type { OwnerEpoch } from '../../stores/ownership.js';
import type { SecretKey } from '../../stores/secret-key.js';
import type { Layout, RootAddress } from '../layout.js';
import type { Catalogue } from './catalogue.js';
import { type Change, soundChanges, versionsOf } from './changes.js';
import type { Fact, Version } from './facts.js';
import { type Compose, openRootJournal, type RootJournal } from './journal.js';
import { Registry } from './registry.js';
import { StagedUpload } from './staged-upload.js';

const REQUEST_WIDTH = 8;

export interface UserStoreOptions extends Pick<ContentOptions, 'makeRoom'> {
  store: ObjectStore;
  key: SecretKey;
  layout: Layout;
  userId: string;
  ownerEpoch: OwnerEpoch;
  announce: Announce;
  quotaBytes: number;
  entriesPerSnapshot?: number;
  /** For a fork's roots, which have journals of their own and share the User's content. */
  fork?: { id: string; parent: UserStore };
}

/**
 * Returns the changes to write, given the root's current catalogue. It is called again if another writer wins the race.
 */
export type Decide = (catalogue: Catalogue) => {
  changes: Change[];
  resolves?: string;
  touches?: Extract<Fact, { is: 'touched' }>[];
};

/** Writes one journal entry. Once that is durable, resolves to the versions that were accepted. */
export type Commit = (decide: Decide) => Promise<Version[]>;

/**
 * All roots of one User in the store. This object tracks every write in progress, so a daemon must have only one for
 * each User.
 */
export class UserStore {
  readonly ownerEpoch: OwnerEpoch;
  readonly registry: Registry;
  readonly content: ContentStore;
  /** The User's, also in a fork. */
  readonly checkpoints: RecordJournal;
  readonly quotaBytes: number;
  readonly #options: UserStoreOptions;
  readonly #prefix: string;
  readonly #journals = new Map<string, RootJournal>();
  readonly #stagedUploads = new Set<StagedUpload>();
  readonly #forks = new Map<string, UserStore>();
  #loadedUnder?: number;
  #isPurged = false;

  constructor(options: UserStoreOptions) {
    this.#options = options;
    this.#prefix = spacePrefix(options.userId, options.fork?.id);
    this.ownerEpoch = options.ownerEpoch;
    this.quotaBytes = options.quotaBytes;
    const { store, key, ownerEpoch: owner, makeRoom, fork } = options;
    this.content =
      fork?.parent.content ?? new ContentStore({ vault: new Vault(store, key, this.#prefix), owner, makeRoom });
    this.checkpoints = fork?.parent.checkpoints ?? openRecordJournal(this.content.vault, `${this.#prefix}checkpoints/`);
    this.registry = new Registry(this.content.vault, this.#prefix, options.layout);
  }

  /** Counts only the journals that have been read. */
  get usedBytes(): number {
    return [...this.#journals.values()].reduce((sum, { catalogue }) => sum + catalogue.bytes, 0);
  }

  /** This store and the stores of its known forks, all of which share the same content. */
  get family(): UserStore[] {
    return [this, ...this.#forks.values()];
  }

  fork(id: string): UserStore {
    const fork = this.#forks.get(id) ?? new UserStore({ ...this.#options, fork: { id, parent: this } });
    this.#forks.set(id, fork);
    return fork;
  }

  /** Reads every root, the forks' too. */
  async refreshFamily(): Promise<void> {
    await this.#findForks();
    await inParallel(this.family, 1, (member) => member.refresh());
  }

  journal(key: string): RootJournal {
    const journal =
      this.#journals.get(key) ??
      openRootJournal(this.content.vault, this.registry.keysOf(key).journal, this.#options.entriesPerSnapshot);
    this.#journals.set(key, journal);
    return journal;
  }

  /** Reads every root. */
  async refresh(): Promise<void> {
    await this.registry.refresh();
    await inParallel(this.registry.roots.keys(), REQUEST_WIDTH, (key) => this.journal(key).refresh());
  }

  /** Claims the User, and reads what other owners wrote. One root's damage does not stop work on the rest. */
  async claim(): Promise<void> {
    const epoch = await this.ownerEpoch.claim();
    if (this.#loadedUnder === epoch) return;
    await this.registry.refresh();
    await inParallel(this.registry.roots.keys(), REQUEST_WIDTH, (key) =>
      this.journal(key).refresh().catch(ignoring('provider-failure')),
    );
    this.#loadedUnder = epoch;
  }

  requireRoom(bytes: number, ceilingBytes: number): void {
    const taken = [...this.#stagedUploads].reduce((sum, staged) => sum + staged.reservedBytes, this.usedBytes);
    if (taken + bytes <= ceilingBytes) return;
    throw new ComputerError('limit-exceeded', `The User's quota of ${this.quotaBytes} bytes has no room for it.`, {
      reason: 'quota',
      hint: 'Delete files, resolve conflicts, or raise `workspace.quotaBytes`.',
    });
  }

  /** The only way to write files to a root: `work` stages the bytes, and then commits versions that refer to them. */
  async write<T>(address: RootAddress, work: (staged: StagedUpload, commit: Commit) => Promise<T>): Promise<T> {
    await this.claim();
    this.#requireUnpurged();
    // The root is registered before any blob is written, so a collector that finds the blob also finds the root.
    await this.registry.add(address);
    return this.content.uploading((upload, writer) => {
      const staged = new StagedUpload(this, upload);
      this.#stagedUploads.add(staged);
      const commit: Commit = (decide) => upload.flush().then(() => this.#commit(address, decide, writer));
      return work(staged, commit).finally(() => this.#stagedUploads.delete(staged));
    });
  }

  append(key: string, compose: Compose, writer: Writer = this.ownerEpoch): Promise<Fact[] | undefined> {
    return this.journal(key).append(writer, (catalogue, entry) => {
      this.#requireUnpurged();
      return compose(catalogue, entry);
    });
  }

  /** Deletes the chunks that no version and no checkpoint needs. Resolves to the number of blobs that were deleted. */
  sweep(): Promise<number> {
    const roots = () =>
      this.family.flatMap((member) => [...member.registry.roots.keys()].map((key) => ({ member, key })));
    return this.content.sweep({
      refresh: () => this.refreshFamily().then(() => this.checkpoints.refresh()),
      references: () =>
        [this.checkpoints, ...roots().map(({ member, key }) => member.journal(key))].flatMap(({ catalogue }) => [
          ...catalogue.references(),
        ]),
      fence: async (writer) => {
        await this.checkpoints.append(writer, () => []);
        for (const { member, key } of roots()) await member.append(key, () => [], writer);
      },
    });
  }

  /** Deletes the journals before the blobs, so an interrupted purge leaves no version without its bytes. */
  async purge(): Promise<void> {
    const { store, fork } = this.#options;
    this.#isPurged = true;
    if (!fork) await this.content.close();
    await this.#findForks();
    await inParallel(this.#forks.values(), 1, (member) => member.purge());
    await Promise.all([...this.#journals.values()].map((journal) => journal.settled()));
    for (const folder of await store.folders(`${this.#prefix}journals/`))
      await openRootJournal(this.content.vault, folder).erase();
    if (!fork) await this.checkpoints.erase();
    for (const folder of ['roots/', 'content/'])
      await inParallel(await store.list(this.#prefix + folder), REQUEST_WIDTH, ({ key }) => store.delete(key));
    if (fork) fork.parent.#forks.delete(fork.id);
  }

  async #findForks(): Promise<void> {
    for (const folder of await this.#options.store.folders(`${this.#prefix}forks/`)) this.fork(basename(folder));
  }

  async #commit({ key, root }: RootAddress, decide: Decide, writer: Writer): Promise<Version[]> {
    const facts = await this.append(
      key,
      (catalogue, entry) => {
        const { changes, resolves, touches = [] } = decide(catalogue);
        const versions = versionsOf(soundChanges(catalogue, changes), entry, catalogue.latestMs);
        const resolved = resolves
          ? [{ is: 'resolved' as const, generationId: resolves, at: new Date().toISOString() }]
          : [];
        const news = [...versions, ...resolved, ...touches];
        return news.length > 0 ? [...news] : undefined;
      },
      writer,
    );
    const versions = facts?.filter((fact) => fact.is === 'version') ?? [];
    for (const batch of inBatches(versions, { countMax: FILES_PER_EVENT_MAX })) {
      const entries = batch.map(({ path, generationId, content, conflict }) => ({
        path,
        generationId,
        type: content?.type ?? ('tombstone' as const),
        conflict: conflict && ('open' as const),
      }));
      this.#options.announce({ type: 'workspace.stored', root, entries }, root.botId, this.#options.fork?.id);
    }
    return versions;
  }

  #requireUnpurged(): void {
    if (this.#isPurged) throw new ComputerError('provider-unavailable', "The User's files were purged meanwhile.");
  }
}
