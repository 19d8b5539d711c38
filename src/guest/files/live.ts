/** The `file.*` methods: any path that the Computer's user can reach, with links followed as a shell would. */

import { randomUUID } from 'node:crypto';
import { constants, type Stats } from 'node:fs';
import { access, lstat, mkdir, open, readdir, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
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
    const { size } = await requireFile(path, await stat(path));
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
      return { size };
    } finally {
      await file.close();
    }
  });

export const writeFile: Handlers['file.write'] = ({ offset, mode, ...params }, { upload, signal }) =>
  at(params, async (given) => {
    if (params.path.endsWith('/')) throw invalidField('path', 'must not end in a slash');
    const old = await stat(given).then((stats) => requireFile(given, stats), ignoring('ENOENT'));
    const path = destinationOf(given);
    requireInside(params, 'path', path);
    if (old) await access(path, constants.W_OK);
    else await mkdir(dirname(path), { recursive: true });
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
      const stats = await lstat(Buffer.concat([Buffer.from(`${path}/`), name])).catch(ignoring('ENOENT'));
      if (!stats) return [];
      const type = typeOf(stats) ?? ('other' as const);
      return {
        name: name.toString(),
        type,
        size: stats.size,
        mode: stats.mode & 0o777,
        modifiedAt: stats.mtime.toISOString(),
      };
    });
    return { total: names.length, entries: (await Promise.all(entries)).flat() };
  });
