/** This machine's side of a copy. */
import { randomUUID } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { chmod, lstat, mkdir, open, readdir, readFile, readlink, rename, rm, symlink } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { inParallel } from '../base/async.js';
import { ComputerError, ignoring } from '../protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX } from '../protocol/limits.js';
import { relativePath } from '../wire/files.js';
import { decodeName, onDisk } from '../wire/names.js';

/** How many calls one copy makes at once. */
export const CALL_WIDTH = 8;

/** `inside` is the path from the top, with slashes, and is empty for the top itself. */
export interface Entry {
  inside: string;
  type: 'file' | 'directory' | 'symlink';
  size: number;
  mode?: number;
}

/** Told of each piece of content that has passed, and first of how much there is. */
export interface Progress {
  totalBytes?: number;
  count(bytes: Uint8Array): void;
}

export const sizeOf = (entries: { size: number }[]) => entries.reduce((sum, { size }) => sum + size, 0);

/** All that is in a folder, parents first. Throws if anything is in the way, so that a copy never stops half-way for that. */
export async function survey(
  top: string,
  problemOf: (inside: string) => string | undefined,
  above = '',
): Promise<Entry[]> {
  const found: Entry[][] = [];
  for (const name of await readdir(onDisk(join(top, above)), 'buffer')) {
    const inside = above + decodeName(name);
    const stats = await lstat(onDisk(join(top, inside)));
    const type = typeOf(stats);
    const problem = type ? problemOf(inside) : 'is not a file, a directory or a link';
    if (problem || !type)
      throw new ComputerError('invalid-request', `${join(top, inside)} ${problem}. Nothing was stored.`);
    found.push([{ inside, type, size: type === 'file' ? stats.size : 0, mode: stats.mode & 0o777 }]);
    if (type === 'directory') found.push(await survey(top, problemOf, `${inside}/`));
  }
  return found.flat();
}

function typeOf(stats: Stats): Entry['type'] | undefined {
  return stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : undefined;
}

/** A file's bytes, or a link's target. */
export async function contentOf(
  top: string,
  { inside, type }: Entry,
  progress?: Progress,
): Promise<Buffer | undefined> {
  const path = onDisk(join(top, inside));
  if (type !== 'file') return type === 'symlink' ? readlink(path, 'buffer') : undefined;
  const bytes = await readFile(path);
  progress?.count(bytes);
  return bytes;
}

/** The pieces of a file, or of a stream. */
export async function* piecesOf(
  source: string | AsyncIterable<Uint8Array>,
  progress?: Progress,
): AsyncGenerator<Uint8Array> {
  const pieces =
    typeof source === 'string' ? createReadStream(onDisk(source), { highWaterMark: UPLOAD_CHUNK_BYTES_MAX }) : source;
  for await (const piece of pieces) {
    progress?.count(piece);
    yield piece;
  }
}

/** For `.catch`: adds to an error which file it is about, and that others have been copied. */
export function naming(file: string): (error: unknown) => never {
  return (thrown) => {
    const error = ComputerError.from(thrown);
    throw error.with({ message: `${file}: ${error.message} The folder is stored only in part.` });
  };
}

/** Only a file is ever replaced, and only with `force`. */
export async function requireFree(
  local: string,
  { isFolder, force }: { isFolder: boolean; force?: boolean },
): Promise<void> {
  const existing = await lstat(local).catch(ignoring('ENOENT'));
  if (!existing || (force && !isFolder && !existing.isDirectory())) return;
  const hint = isFolder || existing.isDirectory() ? 'Name a path that is free.' : 'Name another path, or add --force.';
  throw new ComputerError('conflict', `${local} exists.`, { hint });
}

/** Gives `write` each piece of a file's bytes, or of a link's target. */
export type Fetch<Given> = (entry: Given, write: (bytes: Uint8Array) => unknown) => Promise<unknown>;

/** Makes the entries, which appear at `local` only once they are complete. They come from a Computer, and are untrusted. */
export async function assemble<Given extends Entry>(
  local: string,
  entries: Given[],
  fetch: Fetch<Given>,
  progress?: Progress,
): Promise<void> {
  const staged = resolve(dirname(local), `.${randomUUID()}.part`);
  const placeOf = ({ inside }: Entry) => {
    // On Windows a backslash would lead somewhere else.
    if (sep !== '/' && inside.includes(sep)) throw new ComputerError('conflict', `${inside} cannot be a name here.`);
    return onDisk(inside === '' ? staged : join(staged, relativePath.parse(inside)));
  };
  const ofType = (type: Entry['type']) => entries.filter((entry) => entry.type === type);
  const directories = ofType('directory').sort((one, other) => one.inside.length - other.inside.length);
  if (progress) progress.totalBytes = sizeOf(ofType('file'));
  try {
    for (const directory of directories) await mkdir(placeOf(directory));
    await inParallel(ofType('file'), CALL_WIDTH, async (entry) => {
      const file = await open(placeOf(entry), 'wx', entry.mode);
      const write = (bytes: Uint8Array) => file.writeFile(bytes).then(() => progress?.count(bytes));
      await fetch(entry, write).finally(() => file.close());
    });
    // Links are made last, and the deepest first, so that nothing is ever written through one.
    for (const entry of ofType('symlink').sort((one, other) => other.inside.length - one.inside.length)) {
      const pieces: Uint8Array[] = [];
      await fetch(entry, (bytes) => pieces.push(bytes));
      await symlink(Buffer.concat(pieces), placeOf(entry));
    }
    for (const entry of directories.reverse()) if (entry.mode !== undefined) await chmod(placeOf(entry), entry.mode);
    await rename(staged, local);
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}
