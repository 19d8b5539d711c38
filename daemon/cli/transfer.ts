/** Copying between this machine's files and a durable root. */

import { randomUUID } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { chmod, lstat, mkdir, open, readdir, readlink, rename, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inParallel } from '../../src/base/async.js';
import { type Client, ComputerError, type Params } from '../../src/client/index.js';
import { ignoring } from '../../src/protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX } from '../../src/protocol/limits.js';
import type { Declined, Expired } from '../../src/protocol/methods/workspace.js';
import type { Generation } from '../../src/protocol/roots.js';
import { ancestorsOf, relativePath } from '../../src/wire/files.js';
import { decodeName, onDisk } from '../../src/wire/names.js';
import { pathProblem } from '../../src/workspace/paths.js';
import type { Meter } from './meter.js';

const FILE_WIDTH = 4;

const CODES = {
  'not-found': 'not-found',
  refused: 'forbidden',
  expired: 'not-found',
  conflict: 'conflict',
  unavailable: 'provider-unavailable',
} as const;

export type InRoot = Pick<Params<'workspace.stat'>, 'userId' | 'botId' | 'forkId' | 'root'>;

export interface Transfer {
  client: Client;
  where: InRoot;
  meter: Meter;
}

/** Turns any answer but `ok` into an error. */
export async function ok<Ok extends { status: 'ok' }>(call: Promise<Ok | Declined>): Promise<Ok> {
  const result = await call;
  if (result.status === 'ok') return result;
  throw new ComputerError(CODES[result.status], result.detail.replace(/Use `(partial|force)`/, 'Use --$1'));
}

export interface Listing {
  entries: Generation[];
  expired?: Expired;
}

export async function allPages(
  page: (cursor?: string) => Promise<({ status: 'ok'; cursor?: string } & Listing) | Declined>,
): Promise<Listing> {
  const pages = [await ok(page())];
  for (let cursor = pages[0]?.cursor; cursor !== undefined; cursor = pages.at(-1)?.cursor)
    pages.push(await ok(page(cursor)));
  const paths = pages.flatMap(({ expired }) => expired?.paths ?? []);
  const unnamed = pages.some(({ expired }) => expired?.unnamed);
  return {
    entries: pages.flatMap(({ entries }) => entries),
    expired: unnamed || paths.length > 0 ? { count: paths.length, paths, unnamed } : undefined,
  };
}

/**
 * Stores a local file or folder, or stdin for `-`. If `local` itself is a symbolic link, it is followed. A link inside
 * a folder is stored as a link.
 */
export async function put(
  transfer: Transfer,
  local: string,
  target: Pick<Params<'workspace.write'>, 'path' | 'expectedGenerationId'>,
): Promise<Generation[]> {
  const { client, where, meter } = transfer;
  const write = async (params: Omit<Params<'workspace.write'>, keyof InRoot>, source?: AsyncIterable<Uint8Array>) =>
    (await ok(client.workspace.write({ ...where, ...params }, { upload: source && meter.counting(source) })))
      .generation;
  const contentOf = (file: string) => createReadStream(onDisk(file), { highWaterMark: UPLOAD_CHUNK_BYTES_MAX });
  if (local === '-') return [await write(target, process.stdin)];
  const top = await stat(local);
  if (!top.isDirectory()) {
    meter.totalBytes = top.size;
    return [await write({ ...target, mode: top.isFile() ? top.mode & 0o777 : undefined }, contentOf(local))];
  }

  const found = await walk(local);
  for (const { inside, stats } of found) {
    const isStorable = stats.isFile() || stats.isDirectory() || stats.isSymbolicLink();
    const problem = isStorable ? pathProblem(`${target.path}/${inside}`) : 'is not a file, a directory or a link';
    if (problem) throw new ComputerError('invalid-request', `${join(local, inside)} ${problem}. Nothing was stored.`);
  }
  const written = [await write({ ...target, type: 'directory', mode: top.mode & 0o777 })];
  meter.totalBytes = found.reduce((sum, { stats }) => sum + (stats.isFile() ? stats.size : 0), 0);
  await inParallel(found, FILE_WIDTH, async ({ inside, stats }) => {
    const [file, at] = [join(local, inside), { path: `${target.path}/${inside}`, mode: stats.mode & 0o777 }];
    const writing = async () => {
      if (stats.isDirectory()) return write({ ...at, type: 'directory' });
      if (stats.isSymbolicLink())
        return write({ ...at, type: 'symlink', bytes: await readlink(onDisk(file), 'buffer') });
      return write(at, contentOf(file));
    };
    written.push(await writing().catch(naming(file)));
  });
  return written;
}

function naming(file: string): (error: unknown) => never {
  return (thrown) => {
    const error = ComputerError.from(thrown);
    throw error.with({ message: `${file}: ${error.message} The folder is stored only in part.` });
  };
}

async function walk(top: string, inside = ''): Promise<{ inside: string; stats: Stats }[]> {
  const found = [];
  for (const name of await readdir(onDisk(join(top, inside)), 'buffer')) {
    const child = join(inside, decodeName(name));
    const stats = await lstat(onDisk(join(top, child)));
    found.push([{ inside: child, stats }], stats.isDirectory() ? await walk(top, child) : []);
  }
  return found.flat();
}

/** Downloads `top`, or the whole root if that is undefined. The result appears at `local` only once it is complete. */
export async function get(
  transfer: Transfer,
  top: Generation | undefined,
  local: string,
  { force, at, partial }: { force?: boolean; at?: string; partial?: boolean },
): Promise<Listing> {
  const { client, where, meter } = transfer;
  const isFolder = (top?.type ?? 'directory') === 'directory';
  const existing = await lstat(local).catch(ignoring('ENOENT'));
  if (existing && (!force || isFolder || existing.isDirectory())) {
    const hint =
      isFolder || existing.isDirectory() ? 'Name a path that is free.' : 'Name another path, or add --force.';
    throw new ComputerError('conflict', `${local} exists.`, { hint });
  }
  const prefix = top ? `${top.path}/` : '';
  const { entries: inside, expired }: Listing = isFolder
    ? await allPages((cursor) => client.workspace.list({ ...where, prefix, directories: true, at, partial, cursor }))
    : { entries: [] };
  const entries = top ? [top, ...inside] : inside;
  meter.totalBytes = entries.reduce((sum, { size }) => sum + size, 0);

  const staged = join(dirname(local), `.${randomUUID()}.part`);
  const placeOf = (entry: { path: string }) =>
    onDisk(entry === top ? staged : join(staged, relativePath.parse(entry.path.slice(prefix.length))));
  const ofType = (type: Generation['type']) => entries.filter((entry) => entry.type === type);
  // A directory whose own version has expired is not listed, though what was inside it may be.
  const parents = new Set(expired && inside.flatMap(({ path }) => ancestorsOf(path)));
  const unlisted = (expired?.paths ?? []).filter((path) => parents.has(path)).map((path) => ({ path }));
  const directories = [...ofType('directory'), ...unlisted].sort((a, b) => a.path.length - b.path.length);
  try {
    if (!top) await mkdir(staged);
    for (const directory of directories) await mkdir(placeOf(directory));
    await inParallel(ofType('file'), FILE_WIDTH, (entry) => download(transfer, entry, placeOf(entry)));
    // Link targets come from a Computer and are untrusted. Links are made last, so nothing is ever written through one.
    for (const entry of ofType('symlink')) {
      const { bytes } = await ok(client.workspace.read({ ...where, generationId: entry.generationId }));
      await symlink(Buffer.from(bytes), placeOf(entry));
    }
    for (const entry of ofType('directory').reverse()) await chmod(placeOf(entry), entry.mode);
    await rename(staged, local);
    return { entries, expired };
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}

async function download(
  { client, where, meter }: Transfer,
  { generationId, mode }: Generation,
  path: string | Buffer,
): Promise<void> {
  const file = await open(path, 'wx', mode);
  const onItem = ({ bytes }: { bytes: Uint8Array }) => file.writeFile(meter.count(bytes));
  await ok(client.workspace.read({ ...where, generationId, stream: true }, { onItem })).finally(() => file.close());
}
