import { join } from 'node:path';
import { codeOf } from '../../protocol/errors.js';
import type { FileRange, HashedFile } from '../../wire/chunks.js';
import { cuts, hashAndCut } from './cuts.js';
import { bytesOf, READ_BYTES, statOf, takeTurns, typeOf } from './inspect.js';

type Emit = (bytes: Uint8Array) => Promise<void>;

/** A file that cannot be read ends early. The host finds that out from its hash. */
async function* readable(path: string, size: number, offset?: number): AsyncGenerator<Buffer> {
  try {
    const stats = statOf(path);
    yield* bytesOf(path, stats && typeOf(stats), size, offset);
  } catch (error) {
    if (!/^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
  }
}

/** Sends the ranges back to back. The host finds out from the hashes which of them have changed. */
export async function readFiles(root: string, ranges: FileRange[], emit: Emit): Promise<void> {
  let gathered: Uint8Array[] = [];
  let gatheredBytes = 0;
  const flush = async () => {
    if (gatheredBytes > 0) await emit(Buffer.concat(gathered));
    [gathered, gatheredBytes] = [[], 0];
  };
  for (const { path, offset, size } of ranges) {
    let missing = size;
    for await (const piece of readable(join(root, path), size, offset)) {
      missing -= piece.length;
      gatheredBytes += piece.length;
      // The piece's buffer is reused for the next piece of its range.
      gathered.push(missing > 0 && gatheredBytes < READ_BYTES ? Buffer.from(piece) : piece);
      if (gatheredBytes >= READ_BYTES) await flush();
    }
    gathered.push(new Uint8Array(missing));
    gatheredBytes += missing;
    if (gatheredBytes >= READ_BYTES) await flush();
    await takeTurns();
  }
  await flush();
}

/** The encoded chunks of a large file. Empty if the cut has been dropped, and the file has changed since. */
export async function cutOf(root: string, { path, hash, size }: HashedFile, signal: AbortSignal): Promise<Buffer> {
  if (!cuts.has(hash)) await hashAndCut(readable(join(root, path), size), signal);
  return cuts.get(hash) ?? Buffer.alloc(0);
}

export async function emitInPieces(bytes: Uint8Array, emit: Emit): Promise<void> {
  for (let at = 0; at < bytes.length; at += READ_BYTES) await emit(bytes.subarray(at, at + READ_BYTES));
}
