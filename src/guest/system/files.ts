import {
  chmodSync,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { MiB, SECOND_MS } from '../../base/units.js';
import { ignoring } from '../../protocol/errors.js';
import { takeTurns } from '../files/inspect.js';

/** A larger file is copied off the main thread. */
const QUICK_BYTES_MAX = MiB;

const unlessUnreachable = ignoring('ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP', 'EISDIR', 'EINVAL');

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return unlessUnreachable(error);
  }
}

export const entryAt = (path: string) => attempt(() => lstatSync(path, { throwIfNoEntry: false }));
export const textOf = (path: string) => attempt(() => readFileSync(path, 'utf8')) ?? '';
export const targetOf = (link: string) => attempt(() => readlinkSync(link));
export const namesIn = (directory: string) => attempt(() => readdirSync(directory).sort()) ?? [];
export const entriesIn = (directory: string) => attempt(() => readdirSync(directory, { withFileTypes: true }));

/** The first link on the way from `root` to `path`. It may lead anywhere, also to a User's own files. */
export function linkAbove(root: string, path: string): string | undefined {
  const directories = [...path.matchAll(/(?<=.)\//g)].map(({ index }) => root + path.slice(0, index));
  return directories.find((directory) => entryAt(directory)?.isSymbolicLink());
}

/** Undefined also for what can be reached only through a link. */
export const ownEntryAt = (root: string, path: string) => (linkAbove(root, path) ? undefined : entryAt(root + path));

/** Each path below `top`, as if `top` were the root. Parents come first, and links are not followed. */
export function* entriesBelow(top: string, below = ''): Generator<[string, Stats]> {
  for (const name of namesIn(top + below)) {
    const [path, stats] = [`${below}/${name}`, entryAt(`${top}${below}/${name}`)];
    if (stats) yield [path, stats];
    if (stats?.isDirectory()) yield* entriesBelow(top, path);
  }
}

/** Copies a file, a link, or a directory without its entries. Python's caches are valid only if a file keeps its time. */
export async function copyEntry(from: string, to: string, stats: Stats): Promise<void> {
  if (stats.isDirectory()) {
    mkdirSync(to, { recursive: true });
    chmodSync(to, stats.mode | 0o700);
  } else if (stats.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
  else {
    if (stats.size > QUICK_BYTES_MAX) await copyFile(from, to);
    else copyFileSync(from, to);
    utimesSync(to, stats.mtimeMs / SECOND_MS, stats.mtimeMs / SECOND_MS);
  }
  await takeTurns();
}
