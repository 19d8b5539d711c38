/** Copying between this machine's files and any path on the live Computer. */
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { inParallel } from '../base/async.js';
import type { Client, Params } from '../client/index.js';
import { ComputerError, ignoring } from '../protocol/errors.js';
import { DIRECTORY_PAGE_MAX, ROOT_ENTRIES_MAX, UPLOAD_CHUNK_BYTES_MAX } from '../protocol/limits.js';
import { onDisk } from '../wire/names.js';
import {
  assemble,
  CALL_WIDTH,
  contentOf,
  type Entry,
  naming,
  type Progress,
  piecesOf,
  requireFree,
  sizeOf,
  survey,
} from './local.js';

export interface LiveTransfer {
  client: Pick<Client, 'file'>;
  where: Pick<Params<'file.list'>, 'userId' | 'botId' | 'forkId' | 'runId'>;
  progress?: Progress;
}

/** The owner's right to add to a directory, which one needs until it has been filled. */
const FILLABLE = 0o700;

/** A local file or folder. What is already at `path` and has no counterpart stays. */
export async function upload({ client, where, progress }: LiveTransfer, local: string, path: string): Promise<Entry[]> {
  const top = await stat(local);
  const send = async (entry: Entry, mode = entry.mode) => {
    const params = {
      ...where,
      path: entry.inside ? `${path}/${entry.inside}` : path,
      type: entry.type,
      mode,
      replace: entry.inside !== '',
    };
    const isStreamed = entry.size > UPLOAD_CHUNK_BYTES_MAX || (entry.type === 'file' && !entry.inside);
    if (isStreamed) await client.file.write(params, { upload: piecesOf(join(local, entry.inside), progress) });
    else await client.file.write({ ...params, bytes: await contentOf(local, entry, progress) });
  };
  const isNew = async () => !(await client.file.list({ ...where, path, length: 1 }).catch(ignoring('not-found')));
  const entries: Entry[] = top.isDirectory()
    ? [
        { inside: '', type: 'directory', size: 0, mode: (await isNew()) ? top.mode & 0o777 : undefined },
        ...(await survey(local, problemOf)),
      ]
    : [{ inside: '', type: 'file', size: top.size, mode: top.isFile() ? top.mode & 0o777 : undefined }];
  if (progress) progress.totalBytes = sizeOf(entries);
  const sendNamed = (entry: Entry, mode?: number) =>
    entry.inside ? send(entry, mode).catch(naming(join(local, entry.inside))) : send(entry, mode);
  const directories = entries.filter(({ type }) => type === 'directory');
  await inParallel(directories, CALL_WIDTH, (entry) => sendNamed(entry, entry.mode && entry.mode | FILLABLE));
  await inParallel(
    entries.filter(({ type }) => type !== 'directory'),
    CALL_WIDTH,
    (entry) => sendNamed(entry),
  );
  for (const entry of directories.reverse())
    if (((entry.mode ?? FILLABLE) & FILLABLE) !== FILLABLE) await sendNamed(entry);
  return entries;
}

const problemOf = (inside: string) => (onDisk(inside) === inside ? undefined : 'has a name that is not UTF-8');

type Listed = Entry & { target?: string };

/** A file or a folder. Sockets, FIFOs and devices in a folder are left out. */
export async function download(transfer: LiveTransfer, path: string, local: string, force?: boolean): Promise<Entry[]> {
  const { client, where, progress } = transfer;
  // Reading a directory is an invalid request. If the path has another fault, listing it says so.
  const file = await client.file.read({ ...where, path, length: 0 }).catch(ignoring('invalid-request'));
  await requireFree(local, { isFolder: !file, force });
  const entries: Listed[] = file
    ? [{ inside: '', type: 'file', size: file.size, mode: file.mode }]
    : await listAll(transfer, path);
  const read = async ({ inside, type, target = '' }: Listed, write: (bytes: Uint8Array) => unknown) =>
    type === 'symlink'
      ? write(Buffer.from(target))
      : client.file.read(
          { ...where, path: inside ? `${path}/${inside}` : path, stream: true },
          { onItem: ({ bytes }) => write(bytes) },
        );
  await assemble(local, entries, read, progress);
  return entries;
}

async function listAll({ client, where }: LiveTransfer, top: string): Promise<Listed[]> {
  const all: Listed[] = [{ inside: '', type: 'directory', size: 0 }];
  // This loop also reaches what it appends.
  for (const directory of all)
    for (let offset = 0, total = Number(directory.type === 'directory'); offset < total; offset += DIRECTORY_PAGE_MAX) {
      const above = directory.inside;
      const page = await client.file.list({ ...where, path: `${top}/${above}`, offset, length: DIRECTORY_PAGE_MAX });
      for (const { name, type, ...facts } of page.entries)
        if (type !== 'other') all.push({ ...facts, type, inside: above ? `${above}/${name}` : name });
      const odd = page.entries.find(({ name, target = '' }) => `${name}${target}`.includes('\ufffd'));
      if (odd)
        throw new ComputerError(
          'invalid-request',
          `${page.path}/${odd.name} has a name or a target that is not UTF-8.`,
          { hint: 'Pack the folder with tar, and download that.' },
        );
      [directory.mode, total] = [page.mode, page.total];
      if (Math.max(all.length, total) > ROOT_ENTRIES_MAX)
        throw new ComputerError('limit-exceeded', `${top} has more than ${ROOT_ENTRIES_MAX} files and directories.`);
    }
  return all;
}
