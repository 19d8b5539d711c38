import { join } from 'node:path';
import { codeOf } from '../../protocol/errors.js';
import type { CallParams } from '../../wire/calls.js';
import { bytesOf, READ_BYTES, statOf, takeTurns, typeOf } from './inspect.js';

/** Sends the files' bytes back to back. The host finds out from the hashes which of them have changed. */
export async function readFiles(
  root: string,
  files: CallParams<'root.read'>['files'],
  emit: (bytes: Uint8Array) => Promise<void>,
): Promise<void> {
  let gathered: Uint8Array[] = [];
  let gatheredBytes = 0;
  const flush = async () => {
    if (gatheredBytes > 0) await emit(Buffer.concat(gathered));
    [gathered, gatheredBytes] = [[], 0];
  };
  for (const [index, { path, size }] of files.entries()) {
    let missing = size;
    try {
      const stats = statOf(join(root, path));
      for await (const chunk of bytesOf(join(root, path), stats && typeOf(stats), size)) {
        missing -= chunk.length;
        if (files.length === 1) await emit(chunk);
        else gathered.push(Buffer.from(chunk));
      }
    } catch (error) {
      if (!/^E[A-Z]+$/.test(codeOf(error) ?? '')) throw error;
    }
    if (missing > 0 && index < files.length - 1) gathered.push(new Uint8Array(missing));
    if (files.length > 1) gatheredBytes += size;
    if (gatheredBytes >= READ_BYTES) await flush();
    await takeTurns();
  }
  await flush();
}
