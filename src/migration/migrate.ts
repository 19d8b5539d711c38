/** Converts a store of format 1 to format 2, one User at a time, before the daemon serves. */
import { basename } from 'node:path';
import type { Logger } from 'pino';
import * as z from 'zod';
import { MiB, SECOND_MS } from '../base/units.js';
import { Vault } from '../content/vault.js';
import { ComputerError, codeOf, ignoring } from '../protocol/errors.js';
import { FORMAT_KEY, readFormat, STORE_VERSION } from '../stores/format.js';
import { type ObjectStore, toJson } from '../stores/object-store.js';
import type { SecretKey } from '../stores/secret-key.js';
import { sizeOfAll } from '../wire/chunks.js';
import { isOld } from './format-1.js';
import { LockLost, MigrationLock, type Pulse } from './lock.js';
import { UserConversion } from './user-conversion.js';

/** One object for each User who has an unconverted root. It says what is wrong. */
const UNCONVERTED_PREFIX = 'migration/unconverted/';

const PROGRESS_INTERVAL_MS = 5 * SECOND_MS;

export interface MigrationOptions {
  store: ObjectStore;
  key: SecretKey;
  log: Logger;
  /** This daemon's name in the lock, and its heartbeat under that name. */
  holder: string;
  heartbeat: Pulse;
  /** Waits before the next look at another daemon's lock. */
  pause(): Promise<void>;
  /** Called every few seconds for as long as the migration takes. */
  onBusy?(): void;
}

/** Whether the store has format 1, or is only partly converted. */
export async function isUnmigrated(store: ObjectStore): Promise<boolean> {
  // In this order, since the lock is written before the format.
  return (await readFormat(store))?.version !== STORE_VERSION || MigrationLock.exists(store);
}

/** Resolves once the store has format 2, whichever daemon converts it. */
export async function migrateStore(options: MigrationOptions): Promise<void> {
  const migration = new Migration(options);
  if (await migration.isDue()) await migration.run();
  await migration.warnOfUnconverted();
}

class Migration {
  readonly #options: MigrationOptions;
  readonly #store: ObjectStore;
  readonly #lock: MigrationLock;
  readonly #progress = { usersDone: 0, users: 0 };
  #user?: UserConversion;

  constructor(options: MigrationOptions) {
    this.#options = options;
    this.#store = options.store;
    this.#lock = new MigrationLock(options.store, options.holder, options.heartbeat);
  }

  async isDue(): Promise<boolean> {
    return (await isUnmigrated(this.#store)) || (await this.#mendedUsers()).length > 0;
  }

  async run(): Promise<void> {
    const { log, heartbeat, pause } = this.#options;
    log.info('converting the store to format 2');
    this.#options.onBusy?.();
    const reporting = setInterval(() => this.#report(), PROGRESS_INTERVAL_MS).unref();
    try {
      while (!(await this.#attempt())) {
        await pause();
        if (!(await this.isDue())) break;
      }
      log.info('the store has format 2');
    } finally {
      clearInterval(reporting);
      await heartbeat.stop().catch(() => {});
    }
  }

  async warnOfUnconverted(): Promise<void> {
    for (const { key } of await this.#store.list(UNCONVERTED_PREFIX)) {
      const vault = this.#vaultOf(`users/${basename(key)}/`);
      // A purge has taken the roots.
      if ((await this.#store.list(`${vault.prefix}journals/`)).length === 0) continue;
      const problems = await vault.readJson(key, z.array(z.string())).catch(ignoring('provider-failure'));
      const hint = 'Stop every daemon, put the object back from a backup of format 1, and start again.';
      this.#options.log.warn({ problems, hint }, 'a damaged root is not converted');
    }
  }

  /** False if another daemon has the lock, or takes it. */
  async #attempt(): Promise<boolean> {
    try {
      if (!(await this.#lock.take())) return false;
      await this.#convertAll();
      await this.#lock.release();
      return true;
    } catch (error) {
      if (error instanceof LockLost) return false;
      throw isDiskFull(error) ? await this.#noRoom(error) : error;
    } finally {
      this.#user = undefined;
    }
  }

  async #convertAll(): Promise<void> {
    const format = await readFormat(this.#store);
    const isOldFormat = format?.version !== STORE_VERSION;
    // This comes first, so that no daemon of format 1 starts on a store that is partly converted.
    if (isOldFormat) await this.#store.put(FORMAT_KEY, toJson({ ...format, version: STORE_VERSION }));
    const list = () => (isOldFormat || this.#lock.isInherited ? this.#store.folders('users/') : this.#mendedUsers());
    // A daemon of format 1 that still runs may add a User meanwhile.
    for (const done = new Set<string>(); ; ) {
      const left = (await list()).filter((prefix) => !done.has(prefix));
      if (left.length === 0) return;
      this.#progress.users = done.size + left.length;
      for (const prefix of left) {
        await this.#convert(prefix);
        this.#progress.usersDone = done.add(prefix).size;
      }
    }
  }

  async #convert(prefix: string): Promise<void> {
    const { log } = this.#options;
    const [vault, note] = [this.#vaultOf(prefix), UNCONVERTED_PREFIX + basename(prefix)];
    const user = new UserConversion({
      vault,
      confirm: () => this.#lock.confirm(),
      noteUnconverted: (problems) =>
        problems.length > 0 ? this.#store.put(note, vault.sealJson(problems, note)) : this.#store.delete(note),
    });
    this.#user = user;
    const { computerId } = user;
    if ((await this.#oldBytesOf(prefix)) !== undefined) {
      const isDamaged = await user.run();
      log.info({ computerId, ...this.#progress, writtenBytes: user.writtenBytes }, 'converted a User');
      if (isDamaged) log.warn({ computerId }, 'the User has damaged files; `computerd store verify` names them');
    }
    // No daemon serves while there is a lock, so nothing is writing here.
    await this.#lock.confirm();
    await this.#store.scrub(prefix).catch((err: unknown) => {
      if (ComputerError.from(err).reason !== 'versions_remain') throw err;
      log.warn({ err, computerId }, 'the bucket keeps unencrypted old versions; delete its noncurrent versions');
    });
  }

  /** The Users with an unconverted root for whom an object of format 1 has been put back. */
  async #mendedUsers(): Promise<string[]> {
    const prefixes: string[] = [];
    for (const { key } of await this.#store.list(UNCONVERTED_PREFIX)) {
      const prefix = `users/${basename(key)}/`;
      if ((await this.#oldBytesOf(prefix)) !== undefined) prefixes.push(prefix);
    }
    return prefixes;
  }

  /** Undefined if the User has no object of format 1. */
  async #oldBytesOf(prefix: string): Promise<number | undefined> {
    const old = (await this.#store.list(prefix)).filter(({ key }) => isOld(key));
    return old.length > 0 ? sizeOfAll(old) : undefined;
  }

  /** The new objects are compressed, so they take at most about what the old ones do. */
  async #noRoom(cause: unknown): Promise<ComputerError> {
    let largest = 0;
    for (const prefix of await this.#store.folders('users/'))
      largest = Math.max(largest, (await this.#oldBytesOf(prefix)) ?? 0);
    const needed = Math.ceil(largest / MiB) + 1;
    return new ComputerError(
      'limit-exceeded',
      `The store's disk is too full for the conversion to format 2, which needs up to ${needed} MiB besides the reserve.`,
      {
        reason: 'disk_full',
        hint: 'Free that much, or lower `limits.diskReserveMiB`, and start again. The conversion goes on where it stopped.',
        cause,
      },
    );
  }

  #report(): void {
    const { log, onBusy } = this.#options;
    onBusy?.();
    if (this.#user) {
      const { computerId, writtenBytes, objects } = this.#user;
      const oldBytes = sizeOfAll(objects.inPlace);
      log.info({ computerId, ...this.#progress, writtenBytes, oldBytes }, 'converting a User');
    } else log.info('waiting for another daemon to convert the store');
  }

  #vaultOf(prefix: string): Vault {
    return new Vault(this.#store, this.#options.key, prefix);
  }
}

function isDiskFull(error: unknown): boolean {
  const { reason, cause } = ComputerError.from(error);
  return reason === 'disk_full' || ['ENOSPC', 'EDQUOT'].includes(codeOf(cause) ?? '');
}
