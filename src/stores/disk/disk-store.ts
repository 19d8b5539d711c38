import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, rename, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { KiB, MINUTE_MS } from '../../base/units.js';
import { ComputerError, codeOf, ignoring } from '../../protocol/errors.js';
import { freeBytesAt } from '../../state/free-space.js';
import type { ByteRange, ObjectStore, StoredObject } from '../object-store.js';

const KEY = /^[\w-][\w.-]*(\/[\w-][\w.-]*)*\/?$/;
const STAGING = '.staging';
const READ_BYTES = 256 * KiB;

/**
 * A staged file that is untouched for this long was left by a crash. A newer one may be another daemon's write in
 * progress.
 */
const ABANDONED_MS = 60 * MINUTE_MS;

/** An object store in a directory: one file for each key, staged and flushed before it gets its name. */
export class DiskStore implements ObjectStore {
  readonly #directory: string;
  readonly #reserveBytes: number;
  /** The store is there for as long as this is. */
  readonly #landmark: string;

  private constructor(directory: string, reserveBytes: number, landmark = join(directory, STAGING)) {
    this.#landmark = landmark;
    this.#reserveBytes = reserveBytes;
    this.#directory = directory;
  }

  /** There is no room for content once the disk has only `reserveBytes` free. */
  static async open(directory: string, reserveBytes = 0): Promise<DiskStore> {
    await makeDirectory(join(directory, STAGING));
    return new DiskStore(directory, reserveBytes);
  }

  /** Makes nothing, so it suits a read-only disk, and a copy that lacks the staging directory. */
  static forReading(directory: string): DiskStore {
    return new DiskStore(directory, 0, directory);
  }

  async read(key: string, range?: ByteRange): Promise<AsyncIterable<Uint8Array> | undefined> {
    return (await this.has(key)) ? this.#chunks(key, range) : undefined;
  }

  has(key: string): Promise<boolean> {
    return this.#at(key, async (path) => (await stat(path).catch((error) => this.#absent(error))) !== undefined);
  }

  put(key: string, body: Uint8Array): Promise<void> {
    return this.#write(key, body, rename);
  }

  create(key: string, body: Uint8Array): Promise<boolean> {
    // Unlike a rename, a link fails if the name is taken.
    return this.#write(key, body, async (staged, path) => {
      const linked = link(staged, path).then(() => true);
      return (await linked.catch(ignoring('EEXIST'))) ?? false;
    });
  }

  async list(prefix: string, after = ''): Promise<StoredObject[]> {
    const keys = await this.#children(prefix);
    const describe = async (key: string) => {
      const stats = await this.#at(key, (path) => stat(path).catch((error) => this.#absent(error)));
      // A file that was deleted after `readdir` is still listed. Its replacement, such as a journal's snapshot, may be
      // too new for this listing, and the caller would then see neither.
      return { key, size: stats?.size ?? 0 };
    };
    const objects = [await Promise.all(keys.filter((key) => !key.endsWith('/') && key > after).map(describe))];
    const folders = keys.filter((key) => key.endsWith('/'));
    for (const folder of folders) objects.push(await this.list(folder, after));
    // A folder may have been made while the others were being read.
    for (const folder of folders.length > 0 ? await this.folders(prefix) : []) {
      if (!folders.includes(folder)) objects.push(await this.list(folder, after));
    }
    return objects.flat().sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async folders(prefix: string): Promise<string[]> {
    return (await this.#children(prefix)).filter((key) => key.endsWith('/'));
  }

  room(): Promise<number> {
    return this.#at('users/', async () => (await freeBytesAt(this.#directory)) - this.#reserveBytes);
  }

  async sweep(): Promise<void> {
    const staging = join(this.#directory, STAGING);
    for (const name of await readdir(staging)) {
      const stats = await stat(join(staging, name)).catch(ignoring('ENOENT'));
      if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await rm(join(staging, name), { force: true });
    }
  }

  delete(key: string): Promise<void> {
    return this.#at(key, (path) => rm(path, { force: true }));
  }

  /** Removes empty directories, since their names may identify a Bot or a fork. */
  async scrub(prefix: string): Promise<void> {
    for (const folder of await this.folders(prefix)) await this.scrub(folder);
    await this.#at(prefix, (path) => rmdir(path).catch(ignoring('ENOTEMPTY', 'ENOENT')));
  }

  /**
   * The sorted keys directly under `prefix`. A folder ends in a slash. Names that are not valid keys, such as hidden
   * files, are left out.
   */
  #children(prefix: string): Promise<string[]> {
    return this.#at(prefix, async (path) => {
      const entries = await readdir(path, { withFileTypes: true }).catch((error) => this.#absent(error));
      return (entries ?? [])
        .map((entry) => prefix + entry.name + (entry.isDirectory() ? '/' : ''))
        .filter((key) => KEY.test(key))
        .sort();
    });
  }

  /** Opens the file only when it is read, so that a body which is never read holds no descriptor. */
  async *#chunks(key: string, { offset, length }: ByteRange = { offset: 0, length: Infinity }): AsyncGenerator<Buffer> {
    const file = await this.#at(key, (path) => open(path));
    try {
      const end = Math.min(offset + length, (await file.stat()).size);
      for (let position = offset; position < end; ) {
        const chunk = Buffer.allocUnsafe(Math.min(READ_BYTES, end - position));
        const { bytesRead } = await this.#at(key, () => file.read({ buffer: chunk, position }));
        if (bytesRead === 0) return;
        position += bytesRead;
        yield chunk.subarray(0, bytesRead);
      }
    } finally {
      await file.close();
    }
  }

  #write<T>(key: string, body: Uint8Array, publish: (staged: string, path: string) => Promise<T>): Promise<T> {
    return this.#at(key, async (path) => {
      const staged = join(this.#directory, STAGING, randomUUID());
      try {
        await writeFile(staged, body, { mode: 0o600, flush: true });
        await makeDirectory(dirname(path));
        const result = await publish(staged, path);
        await flushDirectory(dirname(path));
        return result;
      } finally {
        await rm(staged, { force: true });
      }
    });
  }

  /** A missing file means "no such object" only while the store is there. An unmounted disk must not look empty. */
  async #absent(error: unknown): Promise<undefined> {
    if (codeOf(error) !== 'ENOENT') throw error;
    await stat(this.#landmark);
    return undefined;
  }

  async #at<T>(key: string, work: (path: string) => Promise<T>): Promise<T> {
    if (!KEY.test(key)) throw new Error(`${JSON.stringify(key)} is not a store key.`);
    try {
      return await work(join(this.#directory, key));
    } catch (cause) {
      if (!(cause instanceof Error && 'syscall' in cause)) throw cause;
      throw new ComputerError('provider-unavailable', `The store failed: ${codeOf(cause)} on ${cause.syscall}.`, {
        hint: "Check that the store's disk is mounted, writable and not full.",
        cause,
      });
    }
  }
}

async function flushDirectory(path: string): Promise<void> {
  const directory = await open(path);
  await directory.sync().finally(() => directory.close());
}

async function makeDirectory(path: string): Promise<void> {
  const first = await mkdir(path, { recursive: true, mode: 0o700 });
  for (let made = path; first && made.length >= first.length; made = dirname(made)) await flushDirectory(dirname(made));
}
