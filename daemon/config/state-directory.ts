import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../../src/base/text.js';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';
import { lockStateDirectory } from '../../src/state/lock.js';

export const STATE_FILES = {
  adminToken: 'admin-token',
  secretKey: 'secret-key',
  instanceId: 'instance-id',
  ownerId: 'owner-id',
  url: 'url',
  database: 'state.db',
  timeline: 'timeline.db',
  results: 'results',
  recentEffects: 'recent-effects',
  sockets: 'sockets',
};

/** Where the service keeps its configuration and its state. */
export const SERVICE_CONFIG = '/etc/computerd/config.json';
export const SERVICE_STATE_DIRECTORY = '/var/lib/computerd';

const SECRET_CHARACTERS_MIN = 32;

export interface StateDirectory {
  adminToken: string;
  secretKey: string;
  /**
   * Distinguishes this daemon's containers from another daemon's. It has its own file, so that it survives the loss of
   * the database.
   */
  instanceId: string;
  /**
   * Distinguishes this daemon's claims in the store from another daemon's. A restored backup gets a new id, since the
   * original daemon may still be running.
   */
  ownerId: string;
  unlock(): void;
}

/** Locks the state directory. On the first start, it also creates the directory and the secrets. */
export function openStateDirectory(directory: string): StateDirectory {
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
  } catch (cause) {
    throw new ComputerError('invalid-request', `stateDir: ${directory} cannot be made (${codeOf(cause)}).`, {
      hint: 'Choose another with --state-dir.',
    });
  }
  const unlock = lockStateDirectory(directory);
  const idIn = (name: string) => ensureRandom(join(directory, name)).slice(0, 12);
  const instanceId = idIn(STATE_FILES.instanceId);
  return {
    adminToken: ensureRandom(join(directory, STATE_FILES.adminToken)),
    secretKey: ensureRandom(join(directory, STATE_FILES.secretKey)),
    instanceId,
    ownerId: existsSync(join(directory, STATE_FILES.ownerId)) ? idIn(STATE_FILES.ownerId) : instanceId,
    unlock,
  };
}

export function ensureRandom(path: string): string {
  if (!existsSync(path)) {
    writeFileSync(`${path}.new`, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
    renameSync(`${path}.new`, path);
  }
  return readSecret(path);
}

export function readSecret(path: string): string {
  const secret = decodeText(readFileSync(path)).trim();
  if (secret.length >= SECRET_CHARACTERS_MIN && /^[\w.-]+$/.test(secret)) return secret;
  throw new ComputerError(
    'invalid-request',
    `${path} must hold at least ${SECRET_CHARACTERS_MIN} letters and digits.`,
    {
      hint: 'Restore it from a backup, or remove it to get a new one.',
    },
  );
}
