/** Copying between this machine's files and a durable root. */
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { inParallel } from '../base/async.js';
import { MiB } from '../base/units.js';
import type { Client, Params } from '../client/index.js';
import { invalidField } from '../protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX, WRITES_PER_CALL_MAX } from '../protocol/limits.js';
import { pathProblem } from '../protocol/paths.js';
import type { Generation } from '../protocol/roots.js';
import { ancestorsOf } from '../wire/files.js';
import { allPages, type Listing, ok } from './answers.js';
import {
  assemble,
  contentOf,
  type Entry,
  naming,
  type Progress,
  piecesOf,
  requireFree,
  sizeOf,
  survey,
} from './local.js';

/** Small files are sent together, up to this size in all. */
const BATCH_BYTES = 4 * MiB;
const BATCH_WIDTH = 4;

export type InRoot = Pick<Params<'workspace.stat'>, 'userId' | 'botId' | 'forkId' | 'root'>;

export interface Transfer {
  client: Pick<Client, 'workspace'>;
  where: InRoot;
  progress?: Progress;
}

const isLarge = ({ size }: Entry) => size > 4 * UPLOAD_CHUNK_BYTES_MAX;

/** A large file is a batch by itself. */
function batchesOf(entries: Entry[]): Entry[][] {
  const batches: Entry[][] = [];
  let room = 0;
  for (const entry of entries.filter((one) => !isLarge(one))) {
    if (entry.size >= room || batches.at(-1)?.length === WRITES_PER_CALL_MAX) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(entry);
    room -= entry.size + entry.inside.length;
  }
  return [...batches, ...entries.filter(isLarge).map((entry) => [entry])];
}

/**
 * Stores a local file or folder, or a stream. If `local` itself is a symbolic link, it is followed. A link inside a folder is
 * stored as a link. A folder's `path` may be `.`, for the top of the root.
 */
export async function put(
  { client, where, progress }: Transfer,
  local: string | AsyncIterable<Uint8Array>,
  target: Pick<Params<'workspace.write'>, 'path' | 'expectedGenerationId'>,
): Promise<Generation[]> {
  const write = async (params: Omit<Params<'workspace.write'>, keyof InRoot>, source?: typeof local) =>
    (
      await ok(
        client.workspace.write({ ...where, ...params }, { upload: source ? piecesOf(source, progress) : undefined }),
      )
    ).generation;
  if (typeof local !== 'string') return [await write(target, local)];
  const top = await stat(local);
  if (!top.isDirectory()) {
    if (progress) progress.totalBytes = top.size;
    return [await write({ ...target, mode: top.isFile() ? top.mode & 0o777 : undefined }, local)];
  }

  const prefix = target.path === '.' ? '' : `${target.path}/`;
  if (!prefix && target.expectedGenerationId !== undefined)
    throw invalidField('path', 'the top of a root has no generation to expect');
  const found = await survey(local, (inside) => pathProblem(prefix + inside));
  const written = prefix ? [await write({ ...target, type: 'directory', mode: top.mode & 0o777 })] : [];
  if (progress) progress.totalBytes = sizeOf(found);
  const store = async (batch: Entry[]) => {
    const [first] = batch;
    if (first && isLarge(first)) {
      const file = join(local, first.inside);
      return [await write({ path: prefix + first.inside, mode: first.mode }, file).catch(naming(file))];
    }
    const entries = [];
    for (const entry of batch) {
      const bytes = await contentOf(local, entry, progress).catch(naming(join(local, entry.inside)));
      entries.push({ path: prefix + entry.inside, type: entry.type, mode: entry.mode, bytes });
    }
    return (await ok(client.workspace.writeMany({ ...where, entries })).catch(naming(local))).generations;
  };
  await inParallel(batchesOf(found), BATCH_WIDTH, async (batch) => void written.push(...(await store(batch))));
  return written;
}

/** Downloads a file or a folder, or the whole root for `.`. */
export async function get(
  { client, where, progress }: Transfer,
  { path, generationId, at, partial }: { path: string; generationId?: string; at?: string; partial?: boolean },
  local: string,
  force?: boolean,
): Promise<Listing> {
  const describe = () => ok(client.workspace.read({ ...where, path, generationId, at, length: 0 }));
  const top = path === '.' ? undefined : (await describe()).generation;
  const isFolder = (top?.type ?? 'directory') === 'directory';
  await requireFree(local, { isFolder, force });
  const prefix = top ? `${top.path}/` : '';
  const { entries: inside, expired }: Listing = isFolder
    ? await allPages((cursor) => client.workspace.list({ ...where, prefix, directories: true, at, partial, cursor }))
    : { entries: [] };
  const entries = top ? [top, ...inside] : inside;
  // A directory whose own version has expired is not listed, though what was inside it may be.
  const parents = new Set(expired && inside.flatMap((entry) => ancestorsOf(entry.path)));
  const unlisted = [...(top ? [] : ['']), ...(expired?.paths ?? []).filter((one) => parents.has(one))];
  const wanted: (Entry & { generationId?: string })[] = [
    ...unlisted.map((one) => ({ inside: one.slice(prefix.length), type: 'directory' as const, size: 0 })),
    ...entries.flatMap(({ type, ...entry }) =>
      type === 'tombstone' ? [] : { ...entry, type, inside: entry.path.slice(prefix.length) },
    ),
  ];
  const read = (entry: { generationId?: string }, write: (bytes: Uint8Array) => unknown) =>
    ok(
      client.workspace.read(
        { ...where, generationId: entry.generationId, stream: true },
        { onItem: ({ bytes }) => write(bytes) },
      ),
    );
  await assemble(local, wanted, read, progress);
  return { entries, expired };
}
