/** Resolves and checks the paths that a Bot passes. */
import { mkdirSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, invalidField } from '../../protocol/errors.js';
import { HOME, WORKSPACE } from '../../wire/guest.js';
import type { Workplace } from '../../wire/processes.js';
import { peek } from './inspect.js';

/**
 * `~` is the home directory, as in a shell. If a Bot has deleted its own directory, that is created again. If it has
 * deleted the checkout that it works in, paths resolve from `/workspace`, unless it is confined to a boundary.
 */
export function resolveFrom({ directory, boundary }: Workplace, path = '.'): string {
  if (directory.startsWith(`${HOME}/`)) mkdirSync(directory, { recursive: true });
  return resolve(boundary || peek(directory) ? directory : WORKSPACE, path.replace(/^~(?=\/|$)/, HOME));
}

/** Where a write to `path` lands, also through a link to something that does not exist yet. */
export function destinationOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
  const own = join(destinationOf(dirname(path)), basename(path));
  return peek(own)?.isSymbolicLink() ? destinationOf(resolve(dirname(own), readlinkSync(own))) : own;
}

export function requireInside({ boundary }: Workplace, field: string, destination: string): void {
  if (boundary === undefined || `${destination}/`.startsWith(`${boundary}/`)) return;
  throw invalidField(field, `${destination} is outside the run's directory, ${boundary}`).with({
    reason: 'outside_run',
  });
}
