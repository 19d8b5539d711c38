/** The `file.*` methods: any path that the Computer's user can reach, with links followed as a shell would. */

import { randomUUID } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import {
  access,
  chmod,
  lstat,
  mkdir,
  open,
  readdir,
  readlink,
  realpath,
  rename,
  rm,
  stat,
  symlink,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KiB } from '../../base/units.js';
import { ComputerError, codeOf, ignoring, invalidField } from '../../protocol/errors.js';
import { HOME } from '../../wire/guest.js';
import type { Workplace } from '../../wire/processes.js';
import type { Handlers } from '../server.js';
import { typeOf } from './inspect.js';
import { destinationOf, requireInside, resolveFrom } from './paths.js';
import { STAGING } from './staging.js';

const READ_BYTES = 256 * KiB;

/** Runs `work` on the absolute path, and translates system errors into `ComputerError`s. */
async function at<T>(
  given: Workplace & { path: string },
  work: (path: string) => Promise<T>,
): Promise<T & { path: string }> {
  const path = resolveFrom(given, given.path);
  try {
    return { ...(await work(path)), path };
  } catch (error) {
    const code = codeOf(error) ?? '';
    if (code === 'ENOENT') throw new ComputerError('not-found', `${path} does not exist.`);
    if (['EACCES', 'EPERM', 'EROFS'].includes(code))
      throw new ComputerError('forbidden', `${path}: permission denied.`);
    if (['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code))
      throw new ComputerError('limit-exceeded', `${path}: no space left.`);
    if (['ENOTDIR', 'EEXIST'].includes(code))
      throw invalidField('path', `${path} needs a directory where there is a file`);
    if (/^E[A-Z]+$/.test(code)) throw invalidField('path', `${path} cannot be used (${code})`);
    throw error;
  }
}

/**
 * Accepts only ordinary files. A FIFO or a device could block for ever. And `/proc` leads to a process's memory and to
 * its unlinked files, either of which may hold the pixels of a leased screen.
 */
async function requireFile(path: string, stats: Stats): Promise<Stats> {
  if (!stats.isFile())
    throw invalidField('path', `${path} is ${stats.isDirectory() ? 'a directory' : 'not a regular file'}`);
  if (stats.nlink > 0 && !/^\/proc\/.*\/mem$/.test(await realpath(path))) return stats;
  throw new ComputerError('forbidden', `${path} is the memory of a process, not a file.`);
}

export const readFile: Handlers['file.read'] = (params, { emit, signal }) =>
  at(params, async (path) => {
    const { size, mode } = await requireFile(path, await stat(path));
    const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      // Reads until EOF and not up to `size`, since files in /proc report a size of 0.
      for (let position = params.offset, end = position + (params.length ?? Infinity); position < end; ) {
        signal.throwIfAborted();
        const { buffer, bytesRead } = await file.read({
          buffer: Buffer.allocUnsafe(Math.min(READ_BYTES, end - position)),
          position,
        });
        if (bytesRead === 0) break;
        position += bytesRead;
        await emit(buffer.subarray(0, bytesRead));
      }
      return { size, mode: mode & 0o777 };
    } finally {
      await file.close();
    }
  });

export const writeFile: Handlers['file.write'] = ({ type, replace, offset, mode, ...params }, { upload, signal }) =>
  at(params, async (given) => {
    if (type === 'directory') return makeDirectory(params, given, mode);
    if (params.path.endsWith('/')) throw invalidField('path', 'must not end in a slash');
    if (type === 'symlink') return makeLink(params, given, await buffer(upload));
    const check = (stats: Stats) => (stats.isSymbolicLink() ? undefined : requireFile(given, stats));
    const old = await (replace ? lstat : stat)(given).then(check, ignoring('ENOENT'));
    const path = replace ? unfollowed(given) : destinationOf(given);
    requireInside(params, 'path', path);
    if (!old) await mkdir(dirname(path), { recursive: true });
    else if (!replace) await access(path, constants.W_OK);
    if (offset !== undefined) return fill(path, upload, offset, mode);

    const staged = join(await stagingFor(path), `.${randomUUID()}.part`);
    try {
      const written = await fill(staged, upload, 0, mode ?? (old && old.mode & 0o777));
      signal.throwIfAborted();
      await rename(staged, path);
      return written;
    } finally {
      await rm(staged, { force: true });
    }
  });

/** The path with every link resolved but for its last part. */
const unfollowed = (path: string) => join(destinationOf(dirname(path)), basename(path));

async function makeDirectory(place: Workplace, given: string, mode?: number): Promise<{ size: number }> {
  const path = destinationOf(given);
  requireInside(place, 'path', path);
  await mkdir(path, { recursive: true });
  if (mode !== undefined) await chmod(path, mode);
  return { size: 0 };
}

/** A link at the path is replaced, and not followed. */
async function makeLink(place: Workplace, given: string, target: Buffer): Promise<{ size: number }> {
  if (target.length === 0 || target.includes(0))
    throw invalidField('bytes', "a link's target is not empty, and has no NUL");
  const path = unfollowed(given);
  requireInside(place, 'path', path);
  await mkdir(dirname(path), { recursive: true });
  const staged = join(await stagingFor(path), `.${randomUUID()}.part`);
  await symlink(target, staged);
  await rename(staged, path).finally(() => rm(staged, { force: true }));
  return { size: target.length };
}

/**
 * Staging is outside the roots, so that half a file is never synced. But a rename cannot cross volumes, so a file
 * outside the home directory is staged in its own directory.
 */
async function stagingFor(path: string): Promise<string> {
  await mkdir(STAGING, { recursive: true });
  return `${await realpath(dirname(path))}/`.startsWith(`${HOME}/`) ? STAGING : dirname(path);
}

async function fill(
  path: string,
  upload: AsyncIterable<Uint8Array>,
  offset: number,
  mode?: number,
): Promise<{ size: number }> {
  const file = await open(path, constants.O_WRONLY | constants.O_CREAT);
  try {
    if (mode !== undefined) await file.chmod(mode);
    let position = offset;
    for await (const chunk of upload) {
      for (let done = 0; done < chunk.length; )
        done += (await file.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
      position += chunk.length;
    }
    return { size: (await file.stat()).size };
  } finally {
    await file.close();
  }
}

export const listDirectory: Handlers['file.list'] = ({ offset, length, ...params }) =>
  at(params, async (path) => {
    const names = (await readdir(path, 'buffer')).sort(Buffer.compare);
    const entries = names.slice(offset, offset + length).map(async (name) => {
      const entry = Buffer.concat([Buffer.from(`${path}/`), name]);
      const stats = await lstat(entry).catch(ignoring('ENOENT'));
      if (!stats) return [];
      const type = typeOf(stats) ?? ('other' as const);
      return {
        name: name.toString(),
        type,
        size: stats.size,
        mode: stats.mode & 0o777,
        modifiedAt: stats.mtime.toISOString(),
        target: type === 'symlink' ? await readlink(entry).catch(() => undefined) : undefined,
      };
    });
    return { mode: (await stat(path)).mode & 0o777, total: names.length, entries: (await Promise.all(entries)).flat() };
  });
