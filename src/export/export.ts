/** Recovers files with only the store and the key. It writes nothing to the store. */
import { mkdir, readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import { slugOf } from '../computers/ids.js';
import { Vault } from '../content/vault.js';
import { isUnmigrated } from '../migration/migrate.js';
import { ComputerError, codeOf, ignoring } from '../protocol/errors.js';
import { readFormat, requireReadable, userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson } from '../stores/object-store.js';
import { ownerRecord } from '../stores/ownership.js';
import type { SecretKey } from '../stores/secret-key.js';
import { Folder } from './folder.js';
import { ExportReport } from './report.js';
import { UserExport } from './user-export.js';

/** An id of this form names its User's directory as it is. */
const PLAIN_ID = /^[\w@+][\w@+.-]{0,127}$/;
const SLUG_CHARACTERS_MAX = 64;

export interface ExportOptions {
  store: ObjectStore;
  key: SecretKey;
  /** It must be empty, or not exist yet. */
  directory: string;
  /** By default, every User. */
  userId?: string;
  /** Of that User. By default, the newest checkpoint of each User's own Computer. */
  checkpointId?: string;
}

export async function exportStore(options: ExportOptions): Promise<ExportReport> {
  const { store, key, directory, userId, checkpointId } = options;
  await requireExportable(store, key);
  const prefixes = (await store.folders('users/')).filter((one) => userId === undefined || one === userPrefix(userId));
  if (userId !== undefined && prefixes.length === 0)
    throw new ComputerError('not-found', 'The store has nothing of this User.');
  const [target, report] = [await emptyFolder(directory), new ExportReport()];
  for (const prefix of prefixes) {
    const id = userId ?? (await userIdAt(store, prefix));
    const user = new UserExport(new Vault(store, key, prefix), target, nameOf(id, prefix), report);
    const checkpoint = (await user.checkpoints()).findLast((one) =>
      checkpointId === undefined ? isOwn(one.computerId, prefix) : one.checkpointId === checkpointId,
    );
    if (checkpointId !== undefined && !checkpoint && report.damage.length === 0)
      throw new ComputerError('not-found', 'This User has no such checkpoint.');
    const filesBefore = report.files;
    await user.roots();
    if (checkpoint) await user.checkpoint(checkpoint);
    await user.unconverted();
    if (report.files > filesBefore) report.users++;
  }
  await target.seal();
  return report;
}

async function requireExportable(store: ObjectStore, key: SecretKey): Promise<void> {
  const format = await readFormat(store);
  if (!format) throw new ComputerError('not-found', 'There is no store there: it has no format.json.');
  if (format.keyFingerprint !== key.fingerprint)
    throw new ComputerError('conflict', 'The secret key does not match the store.', {
      hint: 'Name the `secret-key` of the daemon that wrote this store with --key.',
    });
  requireReadable(format, key);
  if (await isUnmigrated(store))
    throw new ComputerError('conflict', 'The store has format 1, or is still being converted to format 2.', {
      hint: 'Start `computerd serve` on it, or on a copy, with this key. It has been converted once the daemon serves.',
    });
}

async function emptyFolder(directory: string): Promise<Folder> {
  const names = await mkdir(directory, { recursive: true, mode: 0o700 })
    .then(() => readdir(directory))
    .catch((cause: unknown) => {
      throw new ComputerError('invalid-request', `${directory} cannot be made a directory (${codeOf(cause)}).`);
    });
  if (names.length === 0) return new Folder(Buffer.from(directory));
  throw new ComputerError('conflict', `${directory} is not empty, and an export overwrites nothing.`, {
    hint: 'Name a new directory.',
  });
}

/** From the newest claim that can be read. A purge leaves none. */
async function userIdAt(store: ObjectStore, prefix: string): Promise<string | undefined> {
  for (const { key } of (await store.list(`${prefix}owners/`)).reverse()) {
    const claim = await readJson(store, key, ownerRecord).catch(ignoring('provider-failure'));
    if (claim?.userId !== undefined && userPrefix(claim.userId) === prefix) return claim.userId;
  }
  return undefined;
}

/** No plain id has a tilde, so two Users never get the same name. */
function nameOf(userId: string | undefined, prefix: string): string {
  if (userId !== undefined && PLAIN_ID.test(userId)) return userId;
  return `${slugOf(userId ?? '', SLUG_CHARACTERS_MAX) || 'user'}~${basename(prefix)}`;
}

/** The id of a User's own Computer is the start of the hash that the store names the User by. A fork's is not. */
function isOwn(computerId: string, prefix: string): boolean {
  return basename(prefix).startsWith(computerId);
}
