import { createHash, randomUUID } from 'node:crypto';
import { chmodSync, linkSync, lstatSync, mkdirSync, renameSync, rmdirSync, unlinkSync } from 'node:fs';
import { open, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import { type Content, sameContent } from '../../wire/files.js';
import { contentOf, fingerprintOf, statOf } from './inspect.js';

interface Replacement {
  expected?: Content;
  content?: Content;
  upload: AsyncIterable<Uint8Array>;
  /** On the same volume as the path, and outside every root, so that a half-written file is never seen or synced. */
  stagingDirectory: string;
}

export async function flush(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

/** Puts `content` at `path`, or removes what is there, unless that differs from `expected`. */
export async function replace(
  path: string,
  { expected, content, upload, stagingDirectory }: Replacement,
): Promise<void> {
  const staged = join(stagingDirectory, randomUUID());
  try {
    if (content && content.type !== 'directory') await stage(staged, content, upload);
    if ((await realpath(dirname(path))) !== dirname(path)) throw changed();
    const before = await statOf(path);
    if (!sameContent(before && (await contentOf(path, before)), expected)) throw changed();

    // From the last look to the swap nothing yields, which leaves a writer only microseconds to slip in.
    const now = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    if ((now && fingerprintOf(now)) !== (before && fingerprintOf(before))) throw changed();
    swap(path, staged, expected, content);
    await flush(dirname(path));
  } catch (error) {
    throw ['ENOENT', 'ENOTDIR', 'ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '') ? changed() : error;
  } finally {
    await rm(staged, { force: true });
  }
}

function swap(path: string, staged: string, old: Content | undefined, content: Content | undefined): void {
  const wasDirectory = old?.type === 'directory';
  if (content?.type === 'directory') {
    if (old && !wasDirectory) unlinkSync(path);
    if (!wasDirectory) mkdirSync(path);
    chmodSync(path, content.mode);
  } else if (wasDirectory) {
    rmdirSync(path);
    if (content) linkSync(staged, path);
  } else if (!content) unlinkSync(path);
  else if (old) renameSync(staged, path);
  else linkSync(staged, path);
}

async function stage(staged: string, content: Content, upload: AsyncIterable<Uint8Array>): Promise<void> {
  async function* verified() {
    const hash = createHash('sha256');
    for await (const chunk of upload) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest('hex') !== content.hash) throw new Error('the stored bytes do not match their hash');
  }
  if (content.type === 'symlink') return symlink(await buffer(verified()), staged);
  const file = await open(staged, 'wx', 0o600);
  try {
    await writeFile(file, verified());
    await file.chmod(content.mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

function changed(): ComputerError {
  return new ComputerError('conflict', 'it changed during the sync');
}
