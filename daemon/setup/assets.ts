/** Files that ship in the package. This module runs from `dist/daemon/setup/`. */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ArchiveEntry } from '../../src/providers/docker/archive.js';

const PACKAGE = fileURLToPath(new URL('../../..', import.meta.url));

export const VERSION: string = JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8')).version;

export const MAIN = join(PACKAGE, 'dist/daemon/main.js');

export function guestBundle(): Buffer {
  return readFileSync(join(PACKAGE, 'dist/guest.cjs'));
}

export function imageSources(kind: 'computer' | 'firewall' = 'computer'): ArchiveEntry[] {
  const directory = join(PACKAGE, 'images', kind);
  return readdirSync(directory, { recursive: true, encoding: 'utf8' })
    .filter((name) => statSync(join(directory, name)).isFile())
    .sort()
    .map((name) => ({ name, mode: 0o644, body: readFileSync(join(directory, name)) }));
}

/** The image's tag is a hash of its sources, so `setup` can tell whether this version has been built. */
export function defaultImage(kind: 'computer' | 'firewall' = 'computer'): string {
  const hash = createHash('sha256');
  for (const { name, body = '' } of imageSources(kind)) hash.update(`${name}\0`).update(body).update('\0');
  return `computerd-${kind}:${hash.digest('hex').slice(0, 12)}`;
}

/**
 * The web pages' files, by name. All are read up front, so that after an upgrade of the package a running daemon does
 * not serve the new version's pages.
 */
export function pageFiles(): Map<string, Buffer> {
  const directory = join(PACKAGE, 'dist/pages');
  return new Map(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name))]));
}

export function serviceFile(name: string): string {
  return readFileSync(join(PACKAGE, 'systemd', name), 'utf8');
}
