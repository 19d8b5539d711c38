import * as z from 'zod';
import { Mutex } from '../base/async.js';
import { applied } from '../computers/record.js';
import { placesIn } from '../content/blob.js';
import { Reach } from '../content/reach.js';
import type { ContentReader } from '../content/reader.js';
import type { Added } from '../content/record-table.js';
import { ComputerError } from '../protocol/errors.js';
import { checkpoint } from '../protocol/methods/checkpoint.js';
import { sizeOfAll } from '../wire/chunks.js';
import { treeEntry } from '../wire/trees.js';
import type { UserStore } from '../workspace/stored/user-store.js';
import type { Destination } from './capture.js';

export const storedCheckpoint = checkpoint.extend({
  computerId: z.string(),
  applied: applied.optional(),
  home: treeEntry,
  workspace: treeEntry,
});
export type StoredCheckpoint = z.infer<typeof storedCheckpoint>;

export function factOf(record: StoredCheckpoint): Added {
  return { is: 'added', id: record.checkpointId, contents: [record.home, record.workspace], record };
}

/** One User's checkpoints. Their records are in a journal, and their bytes in the same content as the roots'. */
export class CheckpointStore {
  /**
   * A strong reference. If the `UserStore` were garbage-collected, the User would get a new one, and with it a second
   * `CheckpointStore`.
   */
  readonly user: UserStore;
  readonly #bytesMax: number;
  readonly #writes = new Mutex();

  /** `bytesMax` bounds all of the User's checkpoints together. */
  constructor(user: UserStore, bytesMax: number) {
    this.user = user;
    this.#bytesMax = bytesMax;
  }

  get reader(): ContentReader {
    return this.user.content.reader;
  }

  get isWriting(): boolean {
    return this.#writes.isBusy;
  }

  /** Newest first. It does not claim the User. */
  async list(): Promise<StoredCheckpoint[]> {
    await this.user.checkpoints.refresh();
    return [...this.user.checkpoints.catalogue.records.values()]
      .map(({ record }) => storedCheckpoint.parse(record))
      .reverse();
  }

  async get(checkpointId: string): Promise<StoredCheckpoint> {
    const found = (await this.list()).find((record) => record.checkpointId === checkpointId);
    if (found) return found;
    throw new ComputerError('not-found', 'This User has no such checkpoint.', {
      hint: '`checkpoint.list` shows those there are.',
    });
  }

  /**
   * Adds a checkpoint. `fill` stores its contents, and resolves to its record, or to undefined if no record is wanted.
   * It compares the files with the checkpoint `baseId`, or if that is gone, with the newest.
   */
  add<Filled extends StoredCheckpoint | undefined>(
    baseId: string | undefined,
    fill: (destination: Destination) => Promise<Filled>,
  ): Promise<Filled> {
    const { content, checkpoints } = this.user;
    const add = async () => {
      // What equals the base is not looked at, so a damaged base would pass its damage on.
      const all = content.index.hasDamage ? [] : await this.list();
      const base = all.find(({ checkpointId }) => checkpointId === baseId) ?? all[0];
      return content.uploading(async (upload, writer) => {
        const record = await fill({ upload, reader: content.reader, base, admit: this.#admitter() });
        await upload.flush();
        if (!record) return record;
        await checkpoints.append(writer, ({ records }) => {
          content.requireOpen();
          return records.has(record.checkpointId) ? undefined : [factOf(record)];
        });
        return record;
      });
    };
    // No checkpoint is deleted meanwhile, so the base's contents stay.
    return this.#writes.run(add).catch(async (error: unknown) => {
      // Otherwise the next attempt would find these bytes stored, and so get further past the limit.
      if (ComputerError.from(error).reason === 'quota') await this.user.sweep().catch(() => {});
      throw error;
    });
  }

  /** Their bytes go with the next sweep. */
  delete(records: StoredCheckpoint[]): Promise<void> {
    const { checkpoints, ownerEpoch } = this.user;
    return this.#writes.run(async () => {
      await checkpoints.append(ownerEpoch, () =>
        records.map(({ checkpointId }) => ({ is: 'deleted', id: checkpointId })),
      );
      await checkpoints.compact();
    });
  }

  /** Measuring the checkpoints reads all their listings. That is needless while all of the User's content would fit. */
  #admitter(): Destination['admit'] {
    const { index, reader } = this.user.content;
    const allBytes = sizeOfAll([...index.blobs.values()].flatMap(placesIn));
    const measure = async () => {
      const reach = new Reach(reader);
      await reach.add(this.user.checkpoints.catalogue.references());
      return sizeOfAll([...reach.chunks].flatMap((hash) => index.placesOf(hash).slice(0, 1)));
    };
    let measured: Promise<number> | undefined;
    let admitted = 0;
    return async (bytes) => {
      admitted += bytes;
      if (allBytes + admitted <= this.#bytesMax) return;
      measured ??= measure();
      if ((await measured) + admitted <= this.#bytesMax) return;
      throw new ComputerError(
        'limit-exceeded',
        `The User's checkpoints would take more than ${this.#bytesMax} bytes.`,
        {
          reason: 'quota',
          hint: 'Delete checkpoints or files, or raise `workspace.quotaBytes`.',
        },
      );
    };
  }
}
