/** How DevTools messages are framed in a stream. */
import { ByteQueue } from '../base/byte-queue.js';
import { MiB } from '../base/units.js';

/** A longer DevTools message ends its connection. */
export const DEVTOOLS_MESSAGE_BYTES_MAX = 64 * MiB;

export const MESSAGE_END = Buffer.of(0);

/**
 * Returns a function that splits a DevTools stream, fed in any chunks, into messages. It throws if a message is too
 * long.
 */
export function messageSplitter(
  onMessage: (message: Buffer) => void,
  bytesMax = DEVTOOLS_MESSAGE_BYTES_MAX,
): (chunk: Uint8Array) => void {
  const partial = new ByteQueue();
  return (chunk) => {
    let rest = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    for (let end = rest.indexOf(0); end >= 0; end = rest.indexOf(0)) {
      if (end > 0) partial.push(rest.subarray(0, end));
      rest = rest.subarray(end + 1);
      onMessage(partial.take(partial.length));
    }
    if (rest.length > 0) partial.push(rest);
    if (partial.length > bytesMax) throw new Error(`A DevTools message is longer than ${bytesMax} bytes.`);
  };
}
