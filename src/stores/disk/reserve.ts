import { MiB } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { freeBytesAt } from '../../state/free-space.js';

const CHECK_EVERY_BYTES = 8 * MiB;

/** Passes a body through, and throws if the directory's disk would have less than `reserveBytes` free. */
export async function* withinReserve(
  body: Uint8Array | AsyncIterable<Uint8Array>,
  directory: string,
  reserveBytes: number,
): AsyncGenerator<Uint8Array> {
  let [size, checkAt] = [0, 0];
  for await (const chunk of body instanceof Uint8Array ? [body] : body) {
    size += chunk.length;
    if (size > checkAt) {
      checkAt = size + CHECK_EVERY_BYTES;
      if ((await freeBytesAt(directory)) - chunk.length < reserveBytes)
        throw new ComputerError('limit-exceeded', "The store's disk is nearly full.", {
          reason: 'disk_full',
          hint: 'Free some space on the host.',
        });
    }
    yield chunk;
  }
}
