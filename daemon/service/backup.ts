/** A host in one file: its secrets, its state and, if that is on disk, its store. */

import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { Records } from '../../src/computers/records.js';
import { ComputerError, messageOf } from '../../src/protocol/errors.js';
import { lockStateDirectory } from '../../src/state/lock.js';
import { copyState, State } from '../../src/state/state.js';
import { FORMAT_KEY } from '../../src/stores/format.js';
import { HEARTBEATS_FOLDER } from '../../src/stores/heartbeat.js';
import { Ownership } from '../../src/stores/ownership.js';
import type { Config } from '../config/config.js';
import { ensureRandom, STATE_FILES } from '../config/state-directory.js';
import { VERSION } from '../setup/assets.js';
import { type Progress, run } from '../setup/system.js';

const BACKUP_VERSION = 1;
const MANIFEST = 'computerd-backup.json';
const STORE = 'store';
const SECRETS = [STATE_FILES.adminToken, STATE_FILES.secretKey, STATE_FILES.instanceId];

const manifest = z.object({ version: z.int(), computerd: z.string(), createdAt: z.string(), hasStore: z.boolean() });
export type Manifest = z.infer<typeof manifest>;

async function inStaging<T>(parent: string, work: (staging: string) => Promise<T>): Promise<T> {
  const staging = mkdtempSync(join(parent, '.staging-'));
  return work(staging).finally(() => rmSync(staging, { recursive: true, force: true }));
}

/**
 * Writes a backup. Nothing may write to a disk store while it is being copied. So if a daemon is running,
 * `requireQuiet` is called before and after the copy, and otherwise the state directory is locked.
 */
export async function backUp(
  { stateDir, store }: Config,
  file: string,
  { withStore, requireQuiet, progress }: { withStore: boolean; requireQuiet(): Promise<void>; progress: Progress },
): Promise<Manifest> {
  if (!existsSync(join(stateDir, STATE_FILES.database)))
    throw new ComputerError('not-found', `No daemon's state can be read in ${stateDir}.`, {
      hint: 'Name it with --state-dir or --config.',
    });
  if (existsSync(file)) throw new ComputerError('conflict', `${file} exists.`, { hint: 'Choose another name.' });
  const storePath = withStore && store.type === 'disk' ? store.path : undefined;
  if (storePath && !existsSync(join(storePath, FORMAT_KEY)))
    throw new ComputerError('not-found', `There is no store in ${storePath}.`, {
      hint: "Name the daemon's configuration with --config.",
    });
  const made = {
    version: BACKUP_VERSION,
    computerd: VERSION,
    createdAt: new Date().toISOString(),
    hasStore: storePath !== undefined,
  };
  const unlock = storePath === undefined ? () => {} : lockUnlessUsed(stateDir);
  if (!unlock) await requireQuiet();
  await inStaging(dirname(resolve(file)), async (staging) => {
    writeFileSync(join(staging, MANIFEST), JSON.stringify(made));
    for (const name of SECRETS) copyFileSync(join(stateDir, name), join(staging, name));
    copyState(join(stateDir, STATE_FILES.database), join(staging, STATE_FILES.database));
    if (storePath) symlinkSync(storePath, join(staging, STORE));
    const [names, archive] = [readdirSync(staging), join(staging, 'archive')];
    writeFileSync(archive, '', { mode: 0o600 });
    await run(
      progress,
      'tar',
      '--create',
      '--gzip',
      '--dereference',
      // Heartbeats are left out, or the restored daemon would see the original as a live owner of its Users.
      `--exclude=${STORE}/${HEARTBEATS_FOLDER}`,
      `--exclude=${STORE}/.staging`,
      '--file',
      archive,
      '--directory',
      staging,
      ...names,
    );
    await run(progress, 'sync', archive);
    if (!unlock) await requireQuiet();
    renameSync(archive, file);
  }).finally(unlock);
  return made;
}

function lockUnlessUsed(stateDir: string): (() => void) | undefined {
  try {
    // A missing lock file is not created: if root owned it, the service's user could not open it.
    return existsSync(join(stateDir, 'lock')) ? lockStateDirectory(stateDir) : () => {};
  } catch (error) {
    if (error instanceof ComputerError) return undefined;
    throw error;
  }
}

/** Restores a backup. The directory must hold no state, so that nothing can be overwritten. */
export async function restore({ stateDir, store }: Config, file: string, progress: Progress): Promise<Manifest> {
  requireEmpty(stateDir, [STATE_FILES.database, STATE_FILES.secretKey]);
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  return inStaging(stateDir, async (staging) => {
    const found = await unpack(file, staging, progress);
    if (found.hasStore && store.type !== 'disk')
      throw new ComputerError('conflict', 'The backup holds a disk store, but the configuration names S3.');
    // Opening the state also rejects one that a newer computerd wrote.
    const state = new State(join(staging, STATE_FILES.database));
    Ownership.forgetAll(state);
    Records.preferCarried(state);
    state.close();
    ensureRandom(join(staging, STATE_FILES.ownerId));
    const directories = [stateDir];
    if (found.hasStore && store.type === 'disk') {
      requireEmpty(store.path, [FORMAT_KEY]);
      mkdirSync(store.path, { recursive: true, mode: 0o700 });
      // The store may be on another file system, where `renameSync` would fail.
      await run(
        progress,
        'mv',
        '--target-directory',
        store.path,
        ...readdirSync(join(staging, STORE)).map((name) => join(staging, STORE, name)),
      );
      directories.push(store.path);
    }
    for (const name of [...SECRETS, STATE_FILES.ownerId]) renameSync(join(staging, name), join(stateDir, name));
    copyState(join(staging, STATE_FILES.database), join(stateDir, STATE_FILES.database));
    const { uid, gid } = statSync(stateDir);
    if (uid !== process.getuid?.()) await run(progress, 'chown', '-R', `${uid}:${gid}`, ...directories);
    await run(progress, 'sync', '--file-system', ...directories);
    return found;
  });
}

async function unpack(file: string, staging: string, progress: Progress): Promise<Manifest> {
  let found: Manifest;
  try {
    await run(
      progress,
      'tar',
      '--extract',
      '--gzip',
      '--no-same-owner',
      '--file',
      resolve(file),
      '--directory',
      staging,
    );
    found = manifest.parse(JSON.parse(readFileSync(join(staging, MANIFEST), 'utf8')));
  } catch (cause) {
    throw new ComputerError('invalid-request', `${file} is not a whole backup of computerd. ${messageOf(cause)}`);
  }
  if (found.version <= BACKUP_VERSION) return found;
  throw new ComputerError('conflict', `The backup is of computerd ${found.computerd}, which is newer than this one.`);
}

function requireEmpty(directory: string, signsOfUse: string[]): void {
  if (signsOfUse.some((name) => existsSync(join(directory, name))))
    throw new ComputerError('conflict', `${directory} is in use.`, {
      hint: 'Stop its daemon and move it aside, or choose another with --state-dir.',
    });
}
